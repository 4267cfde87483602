"""Delivers stored events to a receiver, at least once, on a thread of its own."""

import logging
import math
import threading
import time
from collections.abc import Callable
from typing import Protocol

from bestshot.core.errors import OutputError
from bestshot.store.records import Record
from bestshot.store.store import Store

_LONGEST_PAUSE = 5.0
_GRACE = 4.0
"""At the end of a run, seconds without a delivery after which the rest is left."""

log = logging.getLogger(__name__)


class Unreachable(Exception):
    """No event can be delivered for now."""


class Deferred(Exception):
    """The receiver turned this event down, but may take it later."""


class Rejected(Exception):
    """The receiver will never take this event."""


class Receiver(Protocol):
    name: str

    def send(self, record: Record, image: Callable[[str], bytes]) -> None:
        """Return once the receiver has the event. `image` reads a path of the record."""

    def close(self) -> None: ...


class Sender:
    """One visit's events go in order. An event that is turned down holds up no other visit."""

    def __init__(self, store: Store, receiver: Receiver) -> None:
        self._store, self.receiver = store, receiver
        self._wake = threading.Event()
        self._closing_since = self._deadline = math.inf
        self._delivered_at = 0.0
        self._trouble: str | None = None
        self._thread = threading.Thread(target=self._run, name=receiver.name, daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._wake.set()

    def close(self, patience: float) -> None:
        """Go on while events get through, for up to `patience` seconds. The rest stays for the next run."""
        self._closing_since, self._deadline = time.monotonic(), time.monotonic() + patience
        self._wake.set()
        self._thread.join(patience)

    def _run(self) -> None:
        failures = 0
        while time.monotonic() < min(self._deadline, max(self._closing_since, self._delivered_at) + _GRACE):
            self._wake.clear()
            closing = self._closing_since < math.inf
            try:
                if not self._deliver_next():
                    if closing and not self._store.outbox.depth(self.receiver.name).waiting:
                        break
                    self._wake.wait(0.2 if closing else 1)
                failures = 0
            except (Unreachable, OutputError) as error:
                self._report(f"{error}; events wait in the outbox")
                resume = time.monotonic() + min(0.25 * 2 ** min(failures, 8), 0.5 if closing else _LONGEST_PAUSE)
                while time.monotonic() < resume and closing == (self._closing_since < math.inf):
                    time.sleep(0.05)
                failures += 1
        self.receiver.close()

    def _deliver_next(self) -> bool:
        outbox = self._store.outbox
        event = outbox.next(self.receiver.name)
        if event is None:
            return False
        try:
            self.receiver.send(event.record, self._image)
        except Deferred as error:
            self._report(f"{error}; will try again")
            outbox.defer(event)
            time.sleep(0.1)
        except Rejected as error:
            log.warning("%s: %s; event %s is set aside", self.receiver.name, error, event.record["id"])
            outbox.reject(event, str(error))
        else:
            self._trouble, self._delivered_at = None, time.monotonic()
            outbox.remove(event)
        return True

    def _image(self, path: str) -> bytes:
        try:
            return (self._store.folder / path).read_bytes()
        except OSError as error:
            raise (Rejected if isinstance(error, FileNotFoundError) else Deferred)(
                f"{path}: {error.strerror}"
            ) from None

    def _report(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("%s: %s", self.receiver.name, trouble)
        self._trouble = trouble
