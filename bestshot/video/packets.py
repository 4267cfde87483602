"""A file's packets: past holes in it, and without stray timestamps."""

import errno
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import av
from av.container import InputContainer

Packet = av.Packet[Any]

_WINDOW = 24
"""More packets than any stream reorders."""
_HOLE_BYTES, _HOLE_SECONDS = 128 << 10, 0.2
_FIRST_PAUSE = 60
"""Seconds by which a first frame may lie before all the others."""
_RETRIES = 100_000
"""MPEG-TS gives up after each 64 kB of rubbish, and goes on if it is asked again."""


def timestamp_of(packet: Packet) -> int | None:
    return packet.dts if packet.pts is None else packet.pts


class Packets:
    """Those of one stream. Where they end early, `error` says why."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream, self._tick = container, stream, float(stream.time_base or 0)
        self.error: av.FFmpegError | OSError | None = None
        self.holes: list[tuple[float, float]] = []
        """Timestamps in seconds, between which the file holds bytes and no packets."""
        self.others_end = 0.0
        """In seconds: where the other streams end, such as sound."""
        self.had_strays = False

    def __iter__(self) -> Iterator[Packet]:
        return self._without_strays(self._own())

    def _own(self) -> Iterator[Packet]:
        reached, skipped, latest = 0, 0, None
        for packet in self._all():
            if packet.pos is not None:
                skipped, reached = max(skipped, packet.pos - reached), max(reached, packet.pos + packet.size)
            if packet.stream is not self._stream:
                if packet.pts is not None and packet.time_base:
                    end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    self.others_end = max(self.others_end, end)
            elif packet.size:
                if (stamp := packet.pts if packet.dts is None else packet.dts) is not None:
                    time = stamp * self._tick
                    usual = max(_HOLE_SECONDS, 2 * (packet.duration or 0) * self._tick)
                    if latest is not None and skipped > _HOLE_BYTES + packet.size and time - latest > usual:
                        self.holes.append((latest, time))
                    latest, skipped = time, 0
                yield packet

    def _all(self) -> Iterator[Packet]:
        for _ in range(_RETRIES):
            try:
                yield from self._container.demux()
                self.error = None
                return
            except (av.FFmpegError, OSError) as error:
                self.error = error
                if error.errno != errno.EAGAIN:
                    return

    def _without_strays(self, packets: Iterable[Packet]) -> Iterator[Packet]:
        """A stray timestamp lies outside those well before and after it, which themselves run on. It is removed."""
        ahead: deque[Packet] = deque()
        behind: deque[int] = deque(maxlen=_WINDOW)

        def checked(margin: float) -> Packet:
            packet = ahead.popleft()
            stamp, later = timestamp_of(packet), timestamp_of(ahead[-1]) if ahead else None
            if stamp is None:
                return packet
            if behind:
                earlier = behind[0] - (len(behind) < _WINDOW) * 2 / self._tick
            elif later is not None and (second := timestamp_of(ahead[0])) is not None and second < later:
                earlier = second - max(10 * (later - second), _FIRST_PAUSE / self._tick)
            else:
                earlier = stamp
            if later is None or earlier <= stamp <= later + margin or later <= max(behind, default=later - 1):
                behind.append(stamp)
            else:
                self.had_strays = True
                packet.pts = packet.dts = None
            return packet

        for packet in packets:
            ahead.append(packet)
            if len(ahead) > _WINDOW:
                yield checked(0)
        while ahead:
            yield checked(2 / self._tick)
