"""Lets a request through only with the token, for our own host, and from our own page."""

import ipaddress
import secrets
import socket

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bestshot.core import limits

_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data: blob:; media-src blob:; "
    "base-uri 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",  # a deleted face must not stay in the browser's cache
}


class Guard:
    """No cookie is used: browsers send one to every port of a host, and so to any other server on this machine."""

    def __init__(self, app: ASGIApp, token: str, host: str, expired_page: str) -> None:
        self._app, self._token, self._expired_page = app, token.encode(), expired_page
        self._names = {"localhost", host.lower()}
        self._public = host != "localhost" and not (_is_address(host) and ipaddress.ip_address(host).is_loopback)
        if self._public:
            self._names.add(socket.gethostname().lower())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *((k.encode(), v.encode()) for k, v in _HEADERS.items())]
            await send(message)

        refusal, answer = self._refusal(Request(scope)), self._app
        if refusal and refusal[0] == 401 and scope["path"] == "/":
            answer = HTMLResponse(self._expired_page, 401)
        elif refusal:
            answer = JSONResponse({"detail": refusal[1]}, refusal[0])
        await answer(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        headers = request.headers
        host = headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        # Another site can point a name of its own at us, but not an address.
        if name not in self._names and not (
            _is_address(name) and (self._public or ipaddress.ip_address(name).is_loopback)
        ):
            return 403, "This host name is not the server's."
        embedded = headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and request.scope["path"] != "/"
        if embedded or headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "Requests from other sites are refused."
        token = request.query_params.get("token") or headers.get("authorization", "").partition(" ")[2]
        if request.scope["path"] != "/page.css" and not secrets.compare_digest(token.encode(), self._token):
            return 401, "This address is out of date. Open the one that bestshot review printed when it last started."
        if "transfer-encoding" in headers:
            return 411, "A request must state its length."
        limit = limits.PHOTO_BYTES if request.scope["path"] == "/api/search" else limits.REQUEST_BYTES
        if int(headers.get("content-length", 0)) > limit:
            return 413, f"This request may hold {limit:,} bytes."
        return None


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
