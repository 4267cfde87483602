"""Why a stream could not be read, and what to do about it, in an installer's words."""

import errno
import socket
import ssl
from http.client import HTTPException, IncompleteRead
from typing import Literal, NamedTuple
from urllib.error import HTTPError, URLError

import av

from bestshot.camera import tls
from bestshot.config.addresses import Address
from bestshot.core.errors import BestshotError

Kind = Literal["login", "silence", "transport", "unclear", "other"]
"""What a later try might change: the password; the patience or the transport; the transport; either; or nothing."""

_STATUSES: dict[type[BaseException], int] = {
    av.error.HTTPBadRequestError: 400,
    av.error.HTTPUnauthorizedError: 401,
    av.error.HTTPForbiddenError: 403,
    av.error.HTTPNotFoundError: 404,
    av.error.HTTPOtherClientError: 499,
    av.error.HTTPServerError: 500,
}
_OF_DEVICES = {
    errno.ENOENT: "there is no such device; plug it in, or look under /dev/v4l/by-id",
    errno.EACCES: "this user may not open the device; add them to the group video",
    errno.EBUSY: "another program is using the device; close that one",
}
_CROWDED = "it may be starting up, or have too many viewers, which a relay such as go2rtc cures"


class Failure(NamedTuple):
    """An exception's own text is never shown, as it may hold the URL with its password."""

    words: str
    kind: Kind = "other"


HUNG_UP = Failure(f"the camera hung up; {_CROWDED}", "unclear")


def silence(seconds: float, answered: bool) -> Failure:
    if answered:
        return Failure(f"no video for {seconds:g} s; check the camera's power and network", "silence")
    return Failure(f"no answer for {seconds:g} s; check the address, the camera's power, and any firewall", "silence")


def is_timeout(error: BaseException) -> bool:
    return isinstance(_cause(error), TimeoutError | av.error.ExitError)


def explain(error: BaseException, address: Address | str) -> Failure:
    error = _cause(error)
    number = getattr(error, "errno", None)
    if isinstance(error, BestshotError):
        return Failure(str(error), "unclear")
    if isinstance(address, str):
        return Failure(_OF_DEVICES.get(number or 0, "the device gives no video; try the camera's other /dev/video"))
    if status := error.code if isinstance(error, HTTPError) else _STATUSES.get(type(error)):
        return _answered(status, address)
    protocol, port = address.scheme.removesuffix("s").upper(), address.port_number
    if isinstance(error, ssl.SSLError):
        return Failure(str(tls.refusal(error, address)))
    if isinstance(error, socket.gaierror | UnicodeError):
        return Failure(f"the name {address.host} is unknown; check its spelling, or give the camera's IP address")
    if number == errno.ECONNREFUSED:
        return Failure(f"nothing listens on port {port}; check the port, and that the camera has {protocol} turned on")
    if number in (errno.EHOSTUNREACH, errno.ENETUNREACH, errno.EHOSTDOWN):
        return Failure(f"{address.host} cannot be reached; check the address, and the camera's power and network")
    if number == errno.EPROTONOSUPPORT:
        return Failure("the camera refuses this transport; set transport to the other of tcp and udp", "transport")
    if isinstance(error, ConnectionError | EOFError | IncompleteRead):
        return HUNG_UP
    if isinstance(error, HTTPException) or (isinstance(error, av.FFmpegError) and protocol == "RTSP"):
        usual = f"{address.scheme}:// is usually on {address.usual_port}"
        return Failure(
            f"port {port} gave no usable {protocol} answer; check the port ({usual}) and the path", "unclear"
        )
    if isinstance(error, av.FFmpegError):
        return Failure("it sends none of MJPEG, JPEG, MPEG-TS, FLV, H.264 and H.265; give its RTSP address", "unclear")
    cause = error.strerror if isinstance(error, OSError) else type(error).__name__
    return Failure(f"its stream could not be read ({cause}); see whether a video player can open the address")


def _cause(error: BaseException) -> BaseException:
    return error.reason if isinstance(error, URLError) and isinstance(error.reason, BaseException) else error


def _answered(status: int, address: Address) -> Failure:
    if status == 401 and not (address.user or any(address.passwords)):
        return Failure(f"it wants a login; write the address as {address.scheme}://USER:PASSWORD@…", "login")
    if status == 401:
        return Failure("wrong user name or password; check them in the camera's own page", "login")
    if status == 403:
        return Failure("this user may not watch; check the password, and the user's rights in the camera", "login")
    if status == 404:
        return Failure("it has no stream at that path; check the path, and for a relay, that the camera is online")
    if 300 <= status < 400:
        return Failure(
            "it points to another address, which is not followed; give that one, often the same with https://"
        )
    if status == 400:
        return Failure("it does not understand the address; check the path against the camera's manual", "unclear")
    return Failure(f"it turned the request down; {_CROWDED}", "unclear")
