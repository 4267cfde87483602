"""Delivers stored events to a receiver, at least once, on a thread of its own."""

import json
import logging
import math
import threading
import time
from collections.abc import Callable
from typing import Protocol

from bestshot.core.errors import OutputError
from bestshot.output.store import Record, Store

_LONGEST_PAUSE = 5.0
_GRACE = 4.0
"""At the end of a run, seconds without a delivery after which the rest is left."""
_LONGEST_DEFERRAL = 30.0
_NEXT = """SELECT seq, record, attempts FROM outbox AS event
    WHERE receiver = :receiver AND rejected IS NULL AND due NOT BETWEEN :now AND :now + 2 * :longest AND NOT EXISTS (
        SELECT 1 FROM outbox INDEXED BY outbox_by_shot
        WHERE shot_id = event.shot_id AND receiver = :receiver AND rejected IS NULL AND seq < event.seq
    ) ORDER BY seq LIMIT 1"""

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


def depth(store: Store, receiver: str) -> tuple[int, int]:
    """How many events are waiting, and how many were set aside."""
    everything, rejected = store.rows("SELECT count(*), count(rejected) FROM outbox WHERE receiver = ?", [receiver])[0]
    return everything - rejected, rejected


class Courier:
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
                    if closing and not depth(self._store, self.receiver.name)[0]:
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
        store = self._store
        rows = store.rows(_NEXT, {"receiver": self.receiver.name, "now": time.time(), "longest": _LONGEST_DEFERRAL})
        if not rows:
            return False
        seq, record, attempts = rows[0]
        try:
            self.receiver.send(json.loads(record), self._image)
        except Deferred as error:
            self._report(f"{error}; will try again")
            due = time.time() + min(2 ** min(attempts, 8), _LONGEST_DEFERRAL)
            store.rows("UPDATE outbox SET attempts = attempts + 1, due = ? WHERE seq = ?", [due, seq])
            time.sleep(0.1)
        except Rejected as error:
            log.warning("%s: %s; event %s is set aside", self.receiver.name, error, json.loads(record)["id"])
            store.rows("UPDATE outbox SET rejected = ? WHERE seq = ?", [str(error), seq])
        else:
            self._trouble, self._delivered_at = None, time.monotonic()
            store.rows("DELETE FROM outbox WHERE seq = ?", [seq])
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
