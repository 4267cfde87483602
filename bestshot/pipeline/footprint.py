"""Where and when a visit was, with no image or embedding. It is how a visit is known when it is read again."""

from dataclasses import dataclass

import numpy as np

from bestshot.core.arrays import Array
from bestshot.video.frame import Frame

_POINTS = 1000


@dataclass(frozen=True)
class Footprint:
    """Each row has a time, and a box as fractions of the frame, turned as its metadata says."""

    id: str
    path: Array
    chosen: Array | None
    """The row of the shot, if there is one."""
    cause: str | None
    """Why there is none, if it counts as a face."""


def footstep(frame: Frame, time: float, box_xywh: Array) -> tuple[float, ...]:
    rows, columns = frame.grey.shape
    x, y, width, height = box_xywh.tolist()
    x, y, width, height = x / columns, y / rows, width / columns, height / rows
    for _ in range(frame.turn // 90):
        x, y, width, height = y, 1 - x - width, height, width
    return time, x, y, width, height


class Trail:
    """A visit's footsteps in bounded memory. The middle of a long one is thinned."""

    def __init__(self) -> None:
        self._steps: list[tuple[float, ...]] = []

    def add(self, step: tuple[float, ...]) -> None:
        self._steps.append(step)
        if len(self._steps) > _POINTS:
            del self._steps[_POINTS // 4 : -_POINTS // 4 : 2]

    def merge(self, other: Trail) -> None:
        self._steps = sorted(self._steps + other._steps)

    def path(self) -> Array:
        return np.array(self._steps)
