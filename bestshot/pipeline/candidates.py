"""What is kept of one track, in constant memory: its best frames, and an even sample of the rest."""

import math
from dataclasses import dataclass

from bestshot.core.arrays import Array
from bestshot.identity.embedding import Face
from bestshot.quality.ranker import Assessment
from bestshot.video.frame import Frame, Place


@dataclass(frozen=True, slots=True)
class Candidate:
    """A face in a frame that may become a shot."""

    id: str
    """That of a visit which began with it."""
    frame: Frame
    place: Place | None
    index: int
    time: float
    box_xywh: Array
    landmarks_xy: Array
    assessment: Assessment
    face: Face
    verified: bool
    """Whether the recogniser has seen it."""
    step: tuple[float, ...]
    """Its row in a footprint."""
    framing_cost: float
    quality: float
    """The ranker's, until it has had the second opinion."""
    eyes_open: float = 100
    """It is measured only for a face that may be kept."""
    rank: float = math.nan
    """Its quality, less its flaws."""


class Best:
    """The best `count` candidates that lie at least `gap` seconds apart, the best first."""

    def __init__(self, count: int, gap: float) -> None:
        self._count, self._gap = count, gap
        self.candidates: list[Candidate] = []

    def wants(self, rank: float, time: float) -> bool:
        better = [other for other in self.candidates if other.rank >= rank]
        return len(better) < self._count and all(abs(other.time - time) >= self._gap for other in better)

    def add(self, candidate: Candidate) -> None:
        if self.wants(candidate.rank, candidate.time):
            apart = [other for other in self.candidates if abs(other.time - candidate.time) >= self._gap]
            self.candidates = sorted([*apart, candidate], key=lambda kept: -kept.rank)[: self._count]


class EvenSample[T]:
    """Up to `count` items spread over a stream of any length, with its first and its last."""

    def __init__(self, count: int) -> None:
        self._count = count
        self.items: list[tuple[float, T]] = []

    def add(self, time: float, item: T) -> None:
        self.items.append((time, item))
        if len(self.items) > 2 * self._count:
            self.items = self.thinned()

    def merge(self, other: EvenSample[T]) -> None:
        self.items = sorted(self.items + other.items, key=lambda timed: timed[0])

    def thinned(self) -> list[tuple[float, T]]:
        items = list(self.items)
        while len(items) > self._count:
            del items[min(range(1, len(items) - 1), key=lambda index: items[index + 1][0] - items[index - 1][0])]
        return items
