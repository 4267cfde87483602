"""Making a picture upright, with square pixels."""

from dataclasses import dataclass
from functools import cached_property

import av
import cv2
import numpy as np

from bestshot.core.arrays import Image
from bestshot.video.frame import Frame

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def turned(pixels: Image, degrees: int) -> Image:
    """Clockwise."""
    return cv2.rotate(pixels, _TURNS[degrees]) if degrees else pixels


def stretched_size(width: int, height: int, pixel_aspect: float) -> tuple[int, int]:
    """A picture is stretched, never squeezed, so that no detail is lost."""
    return (round(width * pixel_aspect), height) if pixel_aspect >= 1 else (width, round(height / pixel_aspect))


def resized(pixels: Image, size: tuple[int, int]) -> Image:
    return pixels if size == pixels.shape[1::-1] else cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC)


def display_matrix(frame: av.VideoFrame) -> tuple[int, bool]:
    """The metadata's clockwise turn, and whether the picture is mirrored after it."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 0, False
    (a, b, _), (c, d, _), _ = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3).tolist()
    mirrored = a * d - b * c < 0
    return round(np.degrees(np.arctan2(b, -a if mirrored else a)) / 90) * 90 % 360, mirrored


@dataclass(frozen=True)
class Geometry:
    """What is done to frames beyond what their metadata asks."""

    aspect: float | None = None
    """The width over the height that they are stretched to."""
    turn: int = 0
    """Then, degrees clockwise."""

    def applied(self, frame: Frame) -> Frame:
        return _Reshaped(frame, self) if self.aspect or self.turn else frame

    def pixels(self, pixels: Image, whole: tuple[int, ...] | None = None) -> Image:
        """`whole` is the frame's shape, if these are a part of it."""
        if self.aspect:
            height, width = (whole or pixels.shape)[:2]
            pixels = resized(pixels, stretched_size(pixels.shape[1], len(pixels), self.aspect * height / width))
        return turned(pixels, self.turn)


class _Reshaped(Frame):
    def __init__(self, frame: Frame, geometry: Geometry) -> None:
        self._frame, self._geometry = frame, geometry
        self.limited_range, self.damaged, self.preview = frame.limited_range, frame.damaged, frame.preview
        self.snapshot, self.repeated, self.place = frame.snapshot, frame.repeated, frame.place
        self.turn = (frame.turn + geometry.turn) % 360

    @cached_property
    def grey(self) -> Image:
        return self._geometry.pixels(self._frame.grey)

    def bgr(self) -> Image:
        return self._geometry.pixels(self._frame.bgr())

    def sampled(self, step: int) -> Image:
        return self._frame.sampled(step)
