"""When and where to look for faces in a stream of frames."""

import math

import numpy as np

from bestshot.core.arrays import Array, Image
from bestshot.detection.change import Thumbnail
from bestshot.detection.detections import NOBODY, Detections
from bestshot.detection.finder import SCANNED_WIDTH, Finder

_SWEEP_RATE = 0.25
"""Whole-frame scans a second, which find the people who stand still."""
_SWEEP_SIDE = 720
"""A sweep sees a small frame at about this size, so that faces too small for a shot are at least counted."""


class Schedule:
    """Due once in each period. The periods are fixed in video time, so results don't depend on where a run began."""

    def __init__(self, rate: float) -> None:
        self._rate, self._period = rate, -math.inf

    def waiting(self, time: float) -> bool:
        return self._period_at(time) != self._period

    def due(self, time: float) -> bool:
        last, self._period = self._period, self._period_at(time)
        return self._period != last

    def _period_at(self, time: float) -> int:
        return math.floor(time * self._rate + 0.02)


class Search:
    def __init__(self, finder: Finder, min_face: int, scan_rate: float) -> None:
        self._finder, self._scale = finder, SCANNED_WIDTH / min_face
        self._scans, self._sweeps = Schedule(scan_rate), Schedule(_SWEEP_RATE)
        self._scanned: Thumbnail | None = None
        self._hurried = False

    def scan_next(self) -> None:
        """Scan at the next look, whatever the schedule says."""
        self._hurried = True

    def waiting(self, time: float) -> bool:
        """Whether a scan or a sweep is due."""
        return self._hurried or self._scans.waiting(time) or self._sweeps.waiting(time)

    def start_afresh(self) -> None:
        self._scanned = None

    def propose(self, image: Image, thumbnail: Thumbnail, time: float) -> Detections:
        """Faces that may be new: from where the picture changed since the last scan, or now and then from all of it."""
        if self._scanned and not self.waiting(time):
            return NOBODY
        before, self._scanned, self._hurried = self._scanned, thumbnail, False
        self._scans.due(time)
        if self._sweeps.due(time) or before is None:
            return self._finder.scan(image, max(self._scale, min(_SWEEP_SIDE / max(image.shape), 1.5)))
        changes: Array = np.rint(thumbnail.changes_since(before))
        return Detections.join([self._finder.scan(image, self._scale, box) for box in changes])
