"""Whether anything has moved, judged on small pictures. Noise and a burnt-in clock do not count."""

import math

import cv2
import numpy as np

from bestshot.core.arrays import Array, Image

_CELLS_IN_FACE = 4
_MOST_CELLS = 480
"""Along the longer side."""
_LEAST_CHANGE, _NOISE_FACTOR, _MOST_CHANGE = 4, 5, 14
"""A cell has changed past the first plus the second times the median change, and always past the third."""
_CLOCK_MARGIN, _CLOCK_HEIGHT = 0.15, 0.08
"""A clock lies this near to the top or the bottom, and is at most this high, in heights of the frame."""
_TICKS = 3
_PATCH = np.ones((2, 2), np.uint8)


class Movement:
    """Each picture is compared with the last that showed movement, so that slow changes add up."""

    def __init__(self, face_share: float) -> None:
        """`face_share` is the width of the smallest wanted face over the frame's longer side."""
        self._cells = min(_CELLS_IN_FACE / face_share, _MOST_CELLS)
        self._reference: Image | None = None
        self._clocks = _Clocks()

    def shows_in(self, grey: Image, time: float, nobody: bool) -> bool:
        """Clocks are learnt only while `nobody` is in view."""
        # A whole step has a fast path, and averaging over at least four pixels calms the noise.
        step = max(round(max(grey.shape) / self._cells), 2)
        height, width = (max(side // step, 1) for side in grey.shape)
        small = cv2.resize(grey[: height * step, : width * step], (width, height), interpolation=cv2.INTER_AREA)
        if self._reference is None or self._reference.shape != small.shape:
            self._reference, self._clocks = small, _Clocks()
            return True
        self._clocks.learn(small, time, nobody)
        changed = _changed(small, self._reference)
        for part in self._clocks.parts:
            changed[part] = 0
            self._reference[part] = small[part]
        moved = bool(cv2.countNonZero(cv2.erode(changed, _PATCH)))
        if moved:
            self._reference = small
        return moved


class _Clocks:
    """A clock's last digit is a small spot near an edge that changes second after second."""

    def __init__(self) -> None:
        self.parts: list[tuple[slice, slice]] = []
        """Each holds the hours, minutes and seconds of one."""
        self._earlier: Image | None = None
        self._earlier_at = -math.inf
        self._ticks: Array = np.zeros((1, 1), np.uint8)

    def learn(self, small: Image, time: float, nobody: bool) -> None:
        if 0 <= time - self._earlier_at < 1.1:
            return
        earlier, self._earlier, self._earlier_at = self._earlier, small.copy(), time
        if earlier is None or not nobody:
            return
        ticking, height = np.zeros(small.shape, bool), len(small)
        for x, y, wide, high in _spots(cv2.dilate(_changed(small, earlier), np.ones((3, 3), np.uint8))):
            near_an_edge = y + high <= _CLOCK_MARGIN * height or y >= (1 - _CLOCK_MARGIN) * height
            ticking[y : y + high, x : x + wide] |= near_an_edge and high <= _CLOCK_HEIGHT * height + 2
        # Two digits may differ too little to be seen, so one miss is forgiven.
        self._ticks = np.where(ticking, np.minimum(self._ticks + 1, _TICKS + 2), np.maximum(self._ticks, 1) - 1)
        self.parts = [
            (slice(max(y - 1, 0), y + high + 1), slice(max(x - 6 * high, 0), x + wide + high))
            for x, y, wide, high in _spots((self._ticks >= _TICKS).astype(np.uint8))
        ]


def _changed(now: Image, before: Image) -> Image:
    difference = cv2.absdiff(now, before)
    sample = difference[::4, ::4].ravel()
    noise = np.partition(sample, len(sample) // 2)[len(sample) // 2]
    limit = min(_LEAST_CHANGE + _NOISE_FACTOR * int(noise), _MOST_CHANGE)
    return cv2.threshold(difference, limit, 1, cv2.THRESH_BINARY)[1]


def _spots(mask: Image) -> list[list[int]]:
    spots: list[list[int]] = cv2.connectedComponentsWithStats(mask)[2][1:, :4].tolist()
    return spots
