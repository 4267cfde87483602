"""Which stored visits a track is, where footage is read again or next to what was read before."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bestshot.archive.layout import Layout
from bestshot.archive.plan import Pass, Stretch
from bestshot.core.arrays import Array
from bestshot.core.boxes import iou
from bestshot.service.jobs import Ended
from bestshot.store.footprints import Moment, Step, StoredFootprint
from bestshot.store.store import Store

_SAME_FACE, _NEXT_FRAME = 0.4, 0.25
"""The overlap of two boxes of one face: at one moment, and on the two sides of a join."""
_SAME_MOMENT, _UNBROKEN = 0.15, 0.3
"""Seconds: between steps that can be compared, and between a visit's two halves where no frame is in both."""
_PLAINLY_ALIKE, _STRANGERS = 4.0, -1.5
"""Log odds. From the first, two shots are one visit with no frame to show it. Below the second, both are kept."""


@dataclass(frozen=True, eq=False)
class Earlier:
    """A stored visit in the layout's time. What lies outside the layout is infinitely far."""

    footprint: StoredFootprint
    first: float
    last: float
    chosen: float | None
    path: Array
    """With the chosen step last, if there is one."""

    @property
    def id(self) -> str:
        return self.footprint.id


class EarlierVisits:
    """The visits that were stored before this run, looked up by time."""

    def __init__(self, store: Store, layout: Layout, max_gap: float) -> None:
        self._store, self._layout, self._max_gap = store, layout, max_gap
        self._loaded: set[str] = set()
        self._visits: dict[str, Earlier] = {}
        self._spans = np.empty((0, 2))
        self._listed: list[Earlier] = []

    def load(self, since: float, until: float) -> None:
        """Before anything is stored for that time."""
        margin = 2 * self._max_gap + 60  # an earlier format keeps a visit with the part that has its shot
        keys = [
            part.key for part in self._layout.between(since - margin, until + margin) if part.key not in self._loaded
        ]
        self._loaded.update(keys)
        if found := [each for each in self._store.footprints.in_parts(keys) if each.id not in self._visits]:
            self._visits |= {each.id: self.placed(each) for each in found}
            self._listed = list(self._visits.values())
            self._spans = np.array([(visit.first, visit.last) for visit in self._listed])

    def between(self, since: float, until: float) -> list[Earlier]:
        rows = np.flatnonzero((self._spans[:, 0] <= until) & (self._spans[:, 1] >= since))
        return sorted((self._listed[row] for row in rows), key=lambda visit: visit.first)

    def stretches(self, since: float, until: float) -> list[Stretch]:
        self.load(since, until)
        return [Stretch(visit.first, visit.last) for visit in self.between(since, until)]

    def time_of(self, moment: Moment | Step, outside: float) -> float:
        part = self._layout.by_key.get(moment[0])
        return part.at + moment[1] * part.pace if part else outside

    def placed(self, stored: StoredFootprint) -> Earlier:
        first, last = self.time_of(stored.first, -math.inf), self.time_of(stored.last, math.inf)
        outside = -math.inf if first == -math.inf else math.inf
        path = np.array([(self.time_of(s, outside), *s[2:]) for s in (*stored.path, stored.chosen) if s]).reshape(-1, 5)
        return Earlier(stored, first, last, float(path[-1, 0]) if stored.chosen else None, path)


class Joins:
    """For one pass. `odds` are the log odds that a stored shot and a new one show one person."""

    def __init__(
        self, store: Store, earlier: EarlierVisits, each: Pass, max_gap: float, odds: Callable[[str, Ended], float]
    ) -> None:
        self._store, self._earlier, self._pass, self._max_gap, self._odds = store, earlier, each, max_gap, odds
        self._until = each.reach.until
        self.taken: set[str] = set()

    def match(self, ended: Ended) -> list[Earlier] | None:
        """The stored visits that the track is. None if it was seen only as a neighbour of the new footage."""
        path = ended.footprint.path
        first, last = path[0, 0], path[-1, 0]
        whole = self._earlier.between(first - self._max_gap, last + self._max_gap)
        near = [self._as_far_as_it_holds(visit) for visit in whole]
        has_shot = [visit for visit in near if visit.chosen is not None and _meetings(visit.path, path)[-1] > 0]
        reopened = any(visit.id in self.taken for visit in has_shot) or any(
            part is not visit and _shares(visit, path) for part, visit in zip(near, whole, strict=True)
        )
        if not (reopened or self._pass.touches_new(first, last)):
            return None
        # Where one stored visit turns out to be two, it goes to the track that has its shot.
        free = [visit for visit in near if visit.id not in self.taken]
        matches = [
            visit
            for visit in near
            if (visit in has_shot and visit in free)
            or ((visit in has_shot or _shares(visit, path)) and self._is_deleted(visit))
            or (visit in free and not self._was_read(visit, ended) and _shares(visit, path))
        ]
        matches += self._across(ended, [v for v in free if first - self._max_gap <= v.last < ended.began], -1)
        matches += self._across(ended, [v for v in free if self._until <= v.first <= last + self._max_gap], 0)
        matches = [v for v in dict.fromkeys(matches) if v in has_shot or self._odds(v.id, ended) > _STRANGERS]
        matches = _one_person(sorted(matches, key=lambda visit: visit not in has_shot))
        self.taken.update(visit.id for visit in matches)
        return matches

    def _as_far_as_it_holds(self, visit: Earlier) -> Earlier:
        """Where new footage has come into its middle, it may have passed to someone else. Its shot's side is left."""
        for since, until in self._pass.new:
            if visit.first < since and until <= visit.last and visit.chosen is not None and not self._is_deleted(visit):
                stored, times = visit.footprint, visit.path[:, 0]
                kept = times < until if visit.chosen < until else times >= until
                steps = [step for step, wanted in zip(stored.path, kept, strict=False) if wanted]
                ends: Sequence[Moment | Step] = steps or [stored.chosen or stored.first]
                if visit.chosen < until:
                    return self._earlier.placed(replace(stored, path=steps, last=ends[-1][:2]))
                return self._earlier.placed(replace(stored, path=steps, first=ends[0][:2]))
        return visit

    def _is_deleted(self, visit: Earlier) -> bool:
        return visit.chosen is not None and self._store.shots.get(visit.id) is None

    def _was_read(self, visit: Earlier, ended: Ended) -> bool:
        """Whether this pass has had its shot's frame."""
        return visit.chosen is not None and ended.began <= visit.chosen < self._until

    def _across(self, ended: Ended, free: list[Earlier], end: int) -> list[Earlier]:
        """Which visit goes on in this track over a join whose other side is gone. `end` is the visits' near end."""
        step = ended.footprint.path[-1 - end]
        overlaps = {
            visit: float(iou(own[None, 1:], step[None, 1:])[0, 0])
            for visit in free
            if visit.footprint.path
            and abs((own := visit.path[: len(visit.footprint.path)][end])[0] - step[0]) <= _UNBROKEN
        }
        if overlaps and max(overlaps.values()) >= _NEXT_FRAME:
            return [max(overlaps, key=overlaps.__getitem__)]
        alike = [visit for visit in free if visit.chosen is not None and self._odds(visit.id, ended) >= _PLAINLY_ALIKE]
        return alike if len(alike) == 1 else []


def _one_person(visits: list[Earlier]) -> list[Earlier]:
    """Faces that were seen together are two people. Of such visits, the first in the list is kept."""
    kept: list[Earlier] = []
    for visit in visits:
        rivals = [other for other in kept if other.chosen is not None and visit.chosen is not None]
        if not any(other.first <= visit.last and visit.first <= other.last for other in rivals):
            kept.append(visit)
    return sorted(kept, key=lambda visit: visit.first)


def _shares(visit: Earlier, path: Array) -> bool:
    meetings = _meetings(visit.path, path)
    return bool(meetings.sum() >= 0 < meetings.max(initial=0))


def _meetings(steps: Array, path: Array) -> Array:
    """For each step: 1 if the path has that face then, -1 if it is elsewhere then, and 0 if it has no step then."""
    times = path[:, 0]
    there = np.column_stack([np.interp(steps[:, 0], times, column) for column in path[:, 1:].T])
    nearest = times[np.rint(np.interp(steps[:, 0], times, np.arange(len(times)))).astype(int)]
    # The middle of a long path is thinned, but who stays that long also keeps their place.
    reach = _SAME_MOMENT + (times[-1] - times[0]) / 100 * ((times[0] < steps[:, 0]) & (steps[:, 0] < times[-1]))
    same = iou(steps[:, 1:], there).diagonal() >= _SAME_FACE
    return np.asarray(np.where(same, 1, -1) * (abs(nearest - steps[:, 0]) <= reach))
