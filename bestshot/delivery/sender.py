"""Delivers stored events to a receiver, at least once, on a thread of its own."""

import logging
import math
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future, wait
from typing import Protocol

from bestshot.core.errors import OutputError
from bestshot.store.outbox import Pending
from bestshot.store.records import Record
from bestshot.store.store import Store

_LONGEST_PAUSE = 5.0
_GRACE = 4.0
"""At the end of a run, seconds without a delivery after which the rest is left."""
_LONGEST_DRAIN, _LAST_CHANCE = 600, 2
"""Seconds that delivery may go on after a run, and after a request to stop."""
_HEAD_START, _AT_ONCE = 1.0, 3
"""An event with no answer after this many seconds is overtaken by other visits', up to this many at once."""

log = logging.getLogger(__name__)


class Unreachable(Exception):
    """No event can be delivered for now."""


class Deferred(Exception):
    """The receiver turned this event down, but may take it later."""


class Rejected(Exception):
    """The receiver will never take this event."""


class Receiver(Protocol):
    name: str

    @property
    def events(self) -> Collection[str]:
        """The kinds that it wants."""

    def send(self, record: Record, image: Callable[[str], bytes]) -> None:
        """Return once the receiver has the event. `image` reads a path of the record. Calls may overlap."""

    def set_state(self, camera: str, up: bool) -> None:
        """It must not block."""

    def close(self) -> None: ...


class Sender:
    """One visit's events go in order. An event that is turned down, or gets no answer, holds up no other visit."""

    def __init__(self, store: Store, receiver: Receiver) -> None:
        self._store, self.receiver = store, receiver
        self._wake = threading.Event()
        self._closing_since = self._deadline = math.inf
        self._progress_at = 0.0
        self._trouble: str | None = None
        self._under_way: list[tuple[Pending, Future[None]]] = []
        self._thread = threading.Thread(target=self._run, name=receiver.name, daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._wake.set()

    def finish(self) -> None:
        """Go on only while events get through. The rest stays for the next run."""
        self._closing_since, self._deadline = time.monotonic(), time.monotonic() + _LONGEST_DRAIN
        self._wake.set()

    def wait(self, stop: threading.Event) -> None:
        """After `finish`. It ends soon once `stop` is set."""
        while self._thread.is_alive() and time.monotonic() < self._deadline + 1:
            if stop.is_set():
                self._deadline = min(self._deadline, time.monotonic() + _LAST_CHANCE)
            self._thread.join(0.1)

    def _run(self) -> None:
        failures = 0
        while time.monotonic() < min(self._deadline, max(self._closing_since, self._progress_at) + _GRACE):
            self._wake.clear()
            closing = self._closing_since < math.inf
            try:
                self._settle()
                if not self._start_next():
                    if closing and not self._store.outbox.depth(self.receiver.name).waiting:
                        break
                    self._wake.wait(0.2 if closing else 1)
                self._settle()
                failures = 0
            except (Unreachable, OutputError) as error:
                self._report(f"{error}; events wait in the outbox")
                resume = time.monotonic() + min(0.25 * 2 ** min(failures, 8), 0.5 if closing else _LONGEST_PAUSE)
                while time.monotonic() < resume and closing == (self._closing_since < math.inf):
                    time.sleep(0.05)
                failures += 1
        self.receiver.close()

    def _start_next(self) -> bool:
        busy = [event.seq for event, _ in self._under_way]
        retrying = any(event.attempts for event, _ in self._under_way)  # second tries must leave room for first ones
        event = self._store.outbox.next(self.receiver.name, busy, retrying) if len(busy) < _AT_ONCE else None
        if event:
            answer = Future[None]()
            self._under_way.append((event, answer))
            # A pool's threads would hold up the exit.
            threading.Thread(target=self._send, args=(event, answer), name=self.receiver.name, daemon=True).start()
            wait([answer], _HEAD_START)
        return event is not None

    def _send(self, event: Pending, answer: Future[None]) -> None:
        try:
            self.receiver.send(event.record, self._image)
            answer.set_result(None)
        except Exception as error:
            answer.set_exception(error)
        self._wake.set()

    def _settle(self) -> None:
        outbox = self._store.outbox
        for event, answer in [each for each in self._under_way if each[1].done()]:
            self._under_way.remove((event, answer))
            match answer.exception():
                case None:
                    self._trouble, self._progress_at = None, time.monotonic()
                    outbox.remove(event)
                case Rejected() as error:
                    log.warning("%s: %s; event %s is set aside", self.receiver.name, error, event.record["id"])
                    self._progress_at = time.monotonic()
                    outbox.reject(event, str(error))
                case Unreachable() as error:
                    raise error
                case error:
                    self._report(f"{error if isinstance(error, Deferred) else type(error).__name__}; will try again")
                    outbox.defer(event)
                    time.sleep(0.1)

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
