"""One of a camera's streams: a thread that connects for ever, and the packets that it has brought."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import av
from av.container import InputContainer

from bestshot.camera import failures
from bestshot.camera.connect import connected
from bestshot.camera.failures import Failure
from bestshot.camera.tactics import Tactics
from bestshot.camera.tls import Trust
from bestshot.config.addresses import Address
from bestshot.config.settings import Settings
from bestshot.video.decoder import Decoder, video_streams
from bestshot.video.facts import StreamFacts

_MOST_PACKETS, _MOST_BYTES = 600, 96 << 20


@dataclass(frozen=True, slots=True)
class Arrival:
    decoder: Decoder
    """That of its connection."""
    packet: av.Packet[Any]
    at: float
    number: int
    is_entry: bool
    """Whether decoding can begin here."""
    has_times: bool
    """False where FFmpeg makes the timestamps up."""


class Link:
    def __init__(
        self, name: str, address: Address | str, settings: Settings, stop: threading.Event, arrived: Callable[[], None]
    ) -> None:
        self._address, self._settings, self._stop, self._arrived = address, settings, stop, arrived
        self._trust = Trust(settings)
        self._thread = threading.Thread(target=self._receive, name=f"receive {name}", daemon=True)
        self.waiting: deque[Arrival] = deque()
        """The thread appends. Take from the left with `take`. What finds it full is lost, and keeps its number."""
        self._bytes_in = self._bytes_out = 0
        self._restart: Failure | None = None
        self._up_since: float | None = None
        self.error: str | None = None
        self.hopeless = False
        """Whether the error is one that no other way of trying can cure."""
        self.packets = self.reconnections = 0
        self.facts: StreamFacts | None = None
        self.transport: str = settings.transport

    @property
    def up(self) -> bool:
        return self._up_since is not None

    @property
    def waiting_bytes(self) -> int:
        return self._bytes_in - self._bytes_out

    def start(self) -> None:
        self._thread.start()

    def take(self) -> Arrival:
        arrival = self.waiting.popleft()
        self._bytes_out += arrival.packet.size
        return arrival

    def reconnect(self, cause: str) -> None:
        self._restart = Failure(cause)

    def _receive(self) -> None:
        tactics = Tactics(self._address, self._settings)
        while not self._stop.is_set():
            attempt, began, opened = tactics.attempt, time.monotonic(), False
            try:
                with connected(self._address, attempt, self._trust, self._settings.device) as container:
                    self.transport, opened = attempt.transport, True
                    failure = self._read(container)
            except Exception as error:  # whatever a camera sends, this thread must live on
                # RTSP reports a timeout as bad data.
                overdue = (
                    isinstance(error, av.FFmpegError) and not opened and time.monotonic() - began >= attempt.timeout
                )
                silent = overdue or failures.is_timeout(error)
                failure = (
                    failures.silence(attempt.timeout, opened) if silent else failures.explain(error, self._address)
                )
            if self._up_since is not None:
                tactics.worked(self._up_since - began, time.monotonic() - self._up_since)
            pause, telling = tactics.failed(failure.kind)
            self._up_since = None
            if telling and not self._stop.is_set():
                self.error = failure.words + f". The next try is in {pause // 60:.0f} min" * (pause >= 60)
                self.hopeless = failure.kind in ("login", "other")
            self._stop.wait(pause)

    def _read(self, container: InputContainer) -> Failure:
        decoder = Decoder(video_streams(container)[0], live=True, as_stored=self._settings.rotate is not None)
        flags, tick = av.format.Flags(container.format.flags), float(decoder.stream.time_base or 0)
        has_times = not (flags & av.format.Flags.no_timestamps or "jpeg" in container.format.name)
        self.facts = facts = StreamFacts(decoder)
        self._restart = None
        for packet in container.demux(decoder.stream):
            if self._stop.is_set() or self._restart or not packet.size:
                break
            now = time.monotonic()
            if self._up_since is None:
                self.reconnections += self.packets > 0
                self._up_since, self.error, self.hopeless = now, None, False
            is_entry = facts.add(packet, (packet.dts or 0) * tick if has_times else now)
            if len(self.waiting) < _MOST_PACKETS and self.waiting_bytes < _MOST_BYTES:
                self._bytes_in += packet.size
                self.waiting.append(Arrival(decoder, packet, now, self.packets, is_entry, has_times))
            self.packets += 1
            self._arrived()
        return self._restart or failures.HUNG_UP
