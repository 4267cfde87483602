"""One face followed through time."""

import math
from dataclasses import dataclass

import numpy as np

from bestshot.core.arrays import Array
from bestshot.tracking.motion import Motion

_LOOK_MEMORY = 0.95
_STILL = 0.4
"""A face that stays this near to where it was first seen has not moved. Half hiding it shifts its box nearly as far."""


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

    @property
    def is_sliver(self) -> bool:
        return is_sliver(self.hidden, self.clarity)


def is_sliver(hidden: float, clarity: float) -> bool:
    return hidden > 0.25 and clarity < 0.2


class Track:
    def __init__(self, sighting: Sighting, time: float, agility: float) -> None:
        self.first_seen = self.last_seen = time
        self.origin, self.latest = sighting.place, sighting
        self.motion = Motion(sighting.place, time, agility)
        self.evidence = sighting.evidence
        self.clearest = sighting
        self._looks = sighting.look * sighting.clarity**2
        self.look = sighting.look
        self.steadiness = 0.75
        """How like itself the face has lately been from one sighting to the next."""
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
        self.steadiness += (float(self.latest.look @ sighting.look) - self.steadiness) / 2
        self.latest, self.last_seen, self.placed = sighting, time, True
        self.evidence += sighting.evidence
        self._remember(sighting.look * sighting.clarity**2, sighting)
        self.moved = self.moved or (sighting.sure and distance(self.origin, self.motion.place) > _STILL)

    def absorb(self, later: "Track") -> None:
        later.part_of = self
        self.motion, self.placed = later.motion, later.placed
        self.latest, self.last_seen = later.latest, later.last_seen
        self.evidence += later.evidence
        self.moved = self.moved or later.moved or distance(self.origin, later.origin) > _STILL
        self._remember(later._looks, later.clearest)

    def _remember(self, looks: Array, sighting: Sighting) -> None:
        self._looks = self._looks * _LOOK_MEMORY + looks
        self.look = self._looks / max(float(np.sqrt(self._looks @ self._looks)), 1e-9)
        if sighting.clarity > self.clearest.clarity:
            self.clearest = sighting


def distance(first: Array, second: Array) -> float:
    """Between two places: the largest difference, in sides of the face or in log size."""
    x, y, size = np.abs(second - first).tolist()
    return float(max(max(x, y) / math.exp(first[2]), size))
