"""A camera's video over HTTP, as bytes for the demuxer. A camera that gives only snapshots is polled."""

import re
import ssl
import time
import urllib.request
from collections.abc import Generator, Iterator
from email.message import Message
from http.client import HTTPResponse
from typing import IO, Any
from urllib.error import HTTPError

from bestshot.camera.source import HLS
from bestshot.config.addresses import Address
from bestshot.core.errors import SourceError

_POLL_RATE = 5
_CHUNK, _LARGEST_SNAPSHOT = 1 << 16, 32 << 20
_JPEG = b"\xff\xd8"
_SECOND_JPEG = re.compile(rb"\xff\xd9\s*\xff\xd8")


class _Login(urllib.request.BaseHandler):
    """Answers a challenge once. urllib's own handlers try five times, which gets an account locked."""

    def __init__(self, url: str, user: str, password: str) -> None:
        self._logins = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        self._logins.add_password(None, url, user, password)

    def http_error_401(
        self, request: urllib.request.Request, answer: IO[bytes], code: int, message: str, headers: Message
    ) -> Any:
        if request.has_header("Authorization"):
            return None
        answer.close()
        digests = [each for each in headers.get_all("WWW-Authenticate", []) if each.lower().startswith("digest")]
        if digests:
            digest = urllib.request.HTTPDigestAuthHandler(self._logins)
            digest.add_parent(self.parent)
            return digest.retry_http_digest_auth(request, digests[0])
        basic = urllib.request.HTTPBasicAuthHandler(self._logins)
        basic.add_parent(self.parent)
        return basic.retry_http_basic_auth(request.full_url, request, "")


class HttpVideo:
    """Like a file. It goes straight to the address: through no proxy, and after no redirect."""

    def __init__(self, address: Address, password: str, context: ssl.SSLContext | None, timeout: float) -> None:
        self._url, self._timeout = f"{address.scheme}://{address.authority}{address.target}", timeout
        self._opener = opener = urllib.request.OpenerDirector()
        opener.add_handler(urllib.request.HTTPSHandler(context=context) if context else urllib.request.HTTPHandler())
        opener.add_handler(urllib.request.HTTPErrorProcessor())
        opener.add_handler(urllib.request.HTTPDefaultErrorHandler())
        if address.user or password:
            opener.add_handler(_Login(self._url, address.user, password))
        self.format: str | None = None
        """FFmpeg's name for it, unless that is to be probed."""
        self._chunks = self._video()
        self._rest = next(self._chunks)

    def read(self, size: int) -> bytes:
        chunk = self._rest or next(self._chunks, b"")
        self._rest = chunk[size:]
        return chunk[:size]

    def close(self) -> None:
        self._chunks.close()

    def _get(self) -> HTTPResponse:
        try:
            answer: HTTPResponse = self._opener.open(self._url, timeout=self._timeout)
        except HTTPError as error:
            error.close()
            raise
        return answer

    def _video(self) -> Generator[bytes]:
        with self._get() as answer:
            whole, kind = bool(answer.length), answer.headers.get_content_type()
            head = answer.read(16)
            _refuse_others(head, kind)
            ended = False
            while head.startswith(_JPEG) and not ended and (whole or not _SECOND_JPEG.search(head)):
                chunk = answer.read1(_CHUNK)
                head, ended = _checked(head + chunk), not chunk
            if not ended:
                self.format = "mpjpeg" if kind.startswith("multipart/") else None
                yield head
                while chunk := answer.read1(_CHUNK):
                    yield chunk
                return
        self.format = "mpjpeg"
        yield from self._snapshots(head)

    def _snapshots(self, picture: bytes) -> Iterator[bytes]:
        due = time.monotonic()
        while picture.startswith(_JPEG):
            yield b"--part\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(picture), picture)
            due = max(due + 1 / _POLL_RATE, time.monotonic())
            time.sleep(max(due - time.monotonic(), 0))
            with self._get() as answer:
                picture = _checked(answer.read(_LARGEST_SNAPSHOT + 1))


def _checked(picture: bytes) -> bytes:
    if len(picture) > _LARGEST_SNAPSHOT:
        raise SourceError(f"its snapshot is larger than the limit of {_LARGEST_SNAPSHOT >> 20} MB; lower its size")
    return picture


def _refuse_others(head: bytes, kind: str) -> None:
    text = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    if text.startswith(b"#EXTM3U"):
        raise SourceError(HLS)
    if text.startswith((b"<", b"{", b"[")):
        raise SourceError(
            "it sends a web page or other text, and no video; check the path and the login in the address"
        )
    if kind.startswith("image/") and not head.startswith((_JPEG, b"--")):
        raise SourceError("its snapshots are not JPEG; choose JPEG in the camera, or give its RTSP address")
