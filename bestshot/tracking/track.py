"""One face followed through time."""

from dataclasses import dataclass

import numpy as np

from bestshot.arrays import Array
from bestshot.tracking.motion import Motion

_LOOK_MEMORY = 0.95
_STILL = np.array([0.12, 0.12, 0.12])
"""A face that stays this near to where it was first seen, in its sides and log size, has not moved."""


@dataclass(frozen=True, slots=True)
class Sighting:
    """One detection, as the tracker sees it."""

    place: Array
    """Centre and log side."""
    look: Array
    """A unit appearance vector, or zeros."""
    clarity: float
    """From 0 to 1: how far `look` can be trusted."""
    evidence: float
    """How much it says that the track is a real face. A track is confirmed at a sum of 1."""
    sure: bool
    """Whether it may start a track."""
    at_edge: bool = False
    hidden: float = 0.0
    """The share of the face that is out of sight."""


class Track:
    def __init__(self, sighting: Sighting, time: float, agility: float) -> None:
        self.first_seen = self.last_seen = time
        self.origin, self.latest = sighting.place, sighting
        self.motion = Motion(sighting.place, time, agility)
        self.evidence = sighting.evidence
        self.clarity = sighting.clarity
        self._looks = sighting.look * sighting.clarity**2
        self.look = sighting.look
        self.moved = False
        self.placed = True
        """False after a cut, when the track's place says nothing of where the face is."""
        self.earlier: dict[Track, float] = {}
        """Lost tracks that this one may continue, each with the cost of the step from its end to this start."""
        self.announced = False
        """Set once others know the track by its name. It can then no longer become part of another."""
        self.part_of: Track | None = None

    @property
    def confirmed(self) -> bool:
        return self.evidence >= 1

    def observe(self, sighting: Sighting, time: float) -> None:
        self.motion.correct(sighting.place, 1 + 6 * sighting.hidden)  # the box of half a face is off its centre
        self.latest, self.last_seen, self.placed = sighting, time, True
        self.evidence += sighting.evidence
        self._remember(sighting.look * sighting.clarity**2, sighting.clarity)
        self.moved = self.moved or (sighting.sure and not same_place(self.origin, self.motion.place))

    def absorb(self, later: "Track") -> None:
        later.part_of = self
        self.motion, self.placed = later.motion, later.placed
        self.latest, self.last_seen = later.latest, later.last_seen
        self.evidence += later.evidence
        self.moved = self.moved or later.moved or not same_place(self.origin, later.origin)
        self._remember(later._looks, later.clarity)

    def _remember(self, looks: Array, clarity: float) -> None:
        self._looks = self._looks * _LOOK_MEMORY + looks
        self.look = self._looks / max(float(np.sqrt(self._looks @ self._looks)), 1e-9)
        self.clarity = max(self.clarity, clarity)


def same_place(first: Array, second: Array) -> bool:
    side = np.exp(first[2])
    return bool((np.abs(second - first) < _STILL * (side, side, 1)).all())
