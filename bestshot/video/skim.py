"""Finds the stretches of a file in which nothing moves, from its key frames."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from bestshot.video.decoder import Decoder
from bestshot.video.movement import Movement
from bestshot.video.packets import Packet

CODECS = ("h264", "hevc")
LONGEST_GAP = 4.0
"""Seconds between two pictures that are compared."""
_SHORTEST_GOP, _MOST_PACKETS = 0.9, 3000
"""Key frames within that many seconds of the last are not looked at."""


@dataclass
class Gop:
    """The packets from one key frame up to another."""

    packets: list[Packet]
    is_entry: bool
    following: Packet | None = None
    """The next one's key frame."""
    interval: float = 0.0
    still: bool | None = None
    """None until it is needed."""

    @property
    def gap_frames(self) -> int:
        return min(max(round(LONGEST_GAP / self.interval), 1), len(self.packets))


class Skim:
    """For one source, so that what it has learnt of a burnt-in clock outlasts each file."""

    def __init__(self, min_face: int) -> None:
        self._min_face = min_face
        self._movement: Movement | None = None
        self._seen: Packet | None = None
        """The key frame that was compared last."""
        self._time = 0.0
        self.longest_gap = 0.0

    def may_skip(self, decoder: Decoder, before: Gop | None, gop: Gop, after: Gop | None) -> bool:
        """Its neighbours must be still too, which gives every movement a margin. A file's ends are always read."""
        if not (before and after):
            return False
        if not all(self._is_still(decoder, each) for each in (before, gop, after) if each is gop or each.following):
            return False
        self.longest_gap = max(self.longest_gap, gop.gap_frames * gop.interval)
        return True

    def _is_still(self, decoder: Decoder, gop: Gop) -> bool:
        if gop.still is None:
            gop.still = gop.is_entry and gop.interval > 0 and gop.following is not None and self._compare(decoder, gop)
        return gop.still

    def _compare(self, decoder: Decoder, gop: Gop) -> bool:
        """Where key frames are far apart, all but the last few seconds between them must be decoded."""
        assert gop.following
        gap, seen, self._seen = gop.gap_frames, self._seen, None
        head = len(gop.packets) - gap
        if seen is not gop.packets[0]:
            self._moves(decoder, gop.packets[:1], {0}, gap * gop.interval)
        if head and self._moves(decoder, gop.packets[: head + 1], range(head, 0, -gap), gap * gop.interval):
            return False
        self._seen = gop.following
        return not self._moves(decoder, [gop.following], {0}, gap * gop.interval)

    def _moves(self, decoder: Decoder, packets: list[Packet], wanted: Iterable[int], seconds: float) -> bool:
        """In the pictures of those numbers. One that is faulty or does not come counts as movement."""
        waiting = set(wanted)
        for number, frame in enumerate(decoder.roughly(packets)):
            if frame is None or frame.garbled:
                return True
            if number in waiting:
                waiting.remove(number)
                self._movement = self._movement or Movement(self._min_face / max(frame.grey.shape))
                self._time += seconds
                if self._movement.shows_in(frame.grey, self._time, nobody=True):
                    return True
        return bool(waiting)


def gops(
    packets: Iterable[Packet],
    is_entry: Callable[[Packet], bool],
    seconds: Callable[[Packet], float | None],
    interval: float,
) -> Iterator[tuple[Gop | None, Gop, Gop | None]]:
    """Each between its neighbours. `interval` serves where packets have no times."""

    def grouped() -> Iterator[Gop | None]:
        gop = None
        for packet in packets:
            if gop is None:
                gop = Gop([], is_entry(packet))
            elif len(gop.packets) * interval >= _SHORTEST_GOP and is_entry(packet):
                first, last = seconds(gop.packets[0]), seconds(packet)
                gop.following = packet
                gop.interval = interval if first is None or last is None else (last - first) / len(gop.packets)
                yield gop
                gop = Gop([], True)
            elif len(gop.packets) >= _MOST_PACKETS:
                yield gop
                gop = Gop([], False)
            gop.packets.append(packet)
        yield from (gop, None)

    before = None
    for gop, after in pairwise(grouped()):
        if gop:
            yield before, gop, after
        before = gop
