"""Notices where one frame does not flow into the next, as in a time-lapse."""

from typing import NamedTuple

import cv2
import numpy as np

from bestshot.core.arrays import Image
from bestshot.video.frame import Frame

_CHANGE = 24
_SAMPLES_IN_FACE = 3
_PATCH = np.ones((_SAMPLES_IN_FACE + 1,) * 2, np.uint8)
_SOLID, _SOLID_PER_SECOND = 0.15, 3
"""The share of a change that movement may leave in solid patches: the first, plus the second times the interval."""
_RATE = 0.4
_PLAINLY = 0.17
"""The mean share must pass that by this much for jumps to begin, as someone who comes very close gives a few too."""


class Step(NamedTuple):
    """From one frame to the next."""

    sudden: bool
    """Something has appeared at once, so this frame must be searched."""
    jump: bool
    """Such steps are the rule here, so more time has passed than the timestamps say."""


class Jumps:
    """Movement changes thin bands along edges. A jump changes solid patches, larger than the smallest face."""

    def __init__(self, min_face: int) -> None:
        self._step = max(min_face // _SAMPLES_IN_FACE, 8)
        self._latest: Image | None = None
        self._mean_share, self._jumping = 0.0, False

    def step(self, frame: Frame, interval: float) -> Step:
        if frame.snapshot:
            return Step(True, True)
        before, self._latest = self._latest, frame.sampled(self._step)
        if before is None or before.shape != self._latest.shape:
            return Step(False, False)
        changed = cv2.threshold(cv2.absdiff(before, self._latest), _CHANGE, 1, cv2.THRESH_BINARY)[1]
        count = cv2.countNonZero(changed)
        if count < _PATCH.size:
            return Step(False, False)
        share = cv2.countNonZero(cv2.morphologyEx(changed, cv2.MORPH_OPEN, _PATCH, borderValue=(0,))) / count
        self._mean_share += _RATE * (share - self._mean_share)
        usual = _SOLID + _SOLID_PER_SECOND * interval
        self._jumping = self._mean_share > usual + (0 if self._jumping else _PLAINLY)
        return Step(max(share, self._mean_share) > usual, self._jumping)
