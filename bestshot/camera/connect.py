"""One try at opening a camera's stream."""

import os
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from urllib.parse import quote

from av.container import InputContainer

from bestshot.camera.tls import Trust
from bestshot.config.addresses import Address
from bestshot.config.settings import Device
from bestshot.core.errors import SourceError
from bestshot.video.decoder import open_container

_LOGIN_BYTES = 127
"""FFmpeg cuts an RTSP login short at this length, without a word."""
_HTTP_FORMATS = "mpjpeg,mjpeg,jpeg_pipe,mpegts,flv,h264,hevc"


@dataclass(frozen=True)
class Attempt:
    password: str
    transport: str
    timeout: float
    probe: float
    """Seconds of video from which to learn what the stream holds."""


@contextmanager
def connected(address: Address | str, attempt: Attempt, trust: Trust, device: Device) -> Iterator[InputContainer]:
    options = {"analyzeduration": str(round(attempt.probe * 1e6)), "fpsprobesize": "0"}
    timeouts = (attempt.timeout, attempt.timeout)
    if isinstance(address, str):
        with open_container(address, device, options, format="v4l2", timeout=timeouts) as container:
            yield container
    elif address.scheme.startswith("http"):
        from bestshot.camera.http import HttpVideo

        context = trust.context(address, attempt.timeout) if address.scheme == "https" else None
        options |= {"format_whitelist": _HTTP_FORMATS, "protocol_whitelist": "none"}
        with (
            closing(HttpVideo(address, attempt.password, context, attempt.timeout)) as video,
            open_container(video, device, options, format=video.format) as container,
        ):
            yield container
    else:
        url = _rtsp_url(address, attempt.password)
        socket.getaddrinfo(address.bare_host, None)  # FFmpeg calls an unknown name an input/output error
        options |= {"rtsp_transport": attempt.transport, "allowed_media_types": "video"}
        options["protocol_whitelist"] = "tcp,tls,udp,rtp"
        if address.scheme == "rtsps":
            options |= trust.options(address, attempt.timeout)
            _exempt_from_proxy(address.bare_host)
        with open_container(url, device, options, timeout=timeouts) as container:
            yield container


def _rtsp_url(address: Address, password: str) -> str:
    """Only what would end the login is percent-encoded, so that a long password still fits."""

    def encoded(text: str, special: str) -> str:
        return "".join(quote(each, safe="") if each in special or not each.isprintable() else each for each in text)

    login = f"{encoded(address.user, '%/?#:')}:{encoded(password, '%/?#')}"
    if len(login.encode()) > _LOGIN_BYTES:
        raise SourceError(
            f"its user name and password are longer than the {_LOGIN_BYTES} bytes that can be sent, where each of "
            "% / ? # counts as three; give the camera a shorter password"
        )
    return f"{address.scheme}://{f'{login}@' * (login != ':')}{address.authority}{address.rest}"


def _exempt_from_proxy(host: str) -> None:
    """FFmpeg would send RTSP over TLS to the environment's proxy, and has no option against it."""
    exempt = os.environ.get("no_proxy", "")
    if "http_proxy" in os.environ and host not in exempt.split(","):
        os.environ["no_proxy"] = ",".join(filter(None, [exempt, host]))
