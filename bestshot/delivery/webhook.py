"""Posts each event as JSON, with the face in base64."""

import base64
import http.client
import json
import re
from collections.abc import Callable
from contextlib import closing

from bestshot.config.addresses import Address, from_environment
from bestshot.config.site import Webhook
from bestshot.core.errors import SettingsError
from bestshot.delivery.sender import Deferred, Rejected, Unreachable
from bestshot.store.records import Record

_TIMEOUT = 30
_NOT_THE_EVENTS_FAULT = {401, 403, 404, 405, 407, 408, 423, 425, 429}
"""A wrong address or login can be put right, and the events must still be there then."""


class WebhookReceiver:
    """It goes straight to the address: through no proxy, and after no redirect."""

    name = "webhook"

    def __init__(self, settings: Webhook) -> None:
        self._address = address = Address.parse(settings.url.get_secret_value(), ("http", "https"))
        self._scene, self.events = settings.scene, settings.events
        self._headers = {name: from_environment(value.get_secret_value()) for name, value in settings.headers.items()}
        for name, value in self._headers.items():
            if not re.fullmatch(r"[\w-]+", name, re.ASCII) or not (value.isascii() and value.isprintable()):
                raise SettingsError(f"webhook.headers: {name!r} must be one line of plain ASCII")
        if address.user:
            login = base64.b64encode(f"{address.user}:{address.passwords[0]}".encode()).decode()
            self._headers["Authorization"] = f"Basic {login}"

    def send(self, record: Record, image: Callable[[str], bytes]) -> None:
        paths = {"face_jpeg": record["face"], "scene_jpeg": record["scene"] if self._scene else None}
        pictures = {name: base64.b64encode(image(path)).decode() for name, path in paths.items() if path}
        headers = {"Content-Type": "application/json", "Idempotency-Key": f"{record['id']}.{record['revision']}"}
        address = self._address
        kind = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
        connection = kind(address.authority, timeout=_TIMEOUT)
        body = json.dumps({**record, **pictures}).encode()
        with closing(connection):
            try:
                connection.connect()
            except OSError as error:
                raise Unreachable(f"{address.authority}: {error.strerror or 'no answer'}") from None
            try:  # from here on, the fault may be this event's alone, as when a server finds it too large
                connection.request("POST", address.target, body, headers | self._headers)
                status = connection.getresponse().status
            except TimeoutError:
                raise Deferred(f"{address.authority} gave no answer in {_TIMEOUT} s") from None
            except OSError, http.client.HTTPException:
                raise Deferred(f"{address.authority} hung up, or gave no HTTP answer") from None
        if not 200 <= status < 300:
            for_good = 400 <= status < 500 and status not in _NOT_THE_EVENTS_FAULT
            raise (Rejected if for_good else Deferred)(f"{address.authority} answered {status}")

    def set_state(self, camera: str, up: bool) -> None:
        """A webhook gets only events."""

    def close(self) -> None:
        """Each event has a connection of its own."""
