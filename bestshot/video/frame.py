"""Frames that convert their pixels only when asked."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from bestshot.core import limits
from bestshot.core.arrays import Image
from bestshot.core.pixels import as_grey


class Place(NamedTuple):
    """Where a frame lies in a file."""

    key: str
    """The file's, which begins the id of a visit that starts here."""
    path: Path
    frame: int
    time: float
    stream: int | None = None
    """If the file has several cameras' streams."""
    phase: float = 0.0
    """Added to the source's time, it gives one that is the same whatever else was read with this file."""


class Frame(ABC):
    """An upright picture with square pixels. Most frames are never read, and colour is read only for a shot."""

    limited_range = False
    """Whether `grey` runs from 16 to 235, as it does in most video."""
    damaged = False
    """Whether the decoder lacked data for it. Such a frame helps tracking, but is never a shot."""
    preview = False
    """Whether it is a cheap stand-in from an idle source, only good enough to notice a face. See `source.py`."""
    snapshot = False
    """Whether it is a photo that may have been taken at any time after the last."""
    repeated = False
    """Whether it is a preview that shows an earlier frame's pixels again, so that the next one must be scanned."""
    place: Place | None = None
    turn = 0
    """How many degrees clockwise it is from what its metadata says."""

    @property
    @abstractmethod
    def grey(self) -> Image:
        """Brightness as a (height, width) array, which the caller must not change."""

    @abstractmethod
    def bgr(self) -> Image:
        """A new (height, width, 3) array."""

    def sampled(self, step: int) -> Image:
        """A new array with the brightness of every `step`th pixel, in any orientation. It is asked of every frame."""
        return self.grey[::step, ::step].copy()

    def kept(self) -> Frame:
        """A frame with the same pixels that stays valid after the call that it was passed to."""
        return self


class ArrayFrame(Frame):
    def __init__(self, pixels: Image) -> None:
        if not isinstance(pixels, np.ndarray) or pixels.dtype != np.uint8 or pixels.shape[2:] not in ((), (3,)):
            raise ValueError("a frame must be a uint8 array of the shape (height, width, 3) in BGR, or (height, width)")
        if pixels.ndim < 2 or not 0 < pixels.shape[0] * pixels.shape[1] <= limits.FRAME_PIXELS:
            raise ValueError(
                f"a frame must have from 1 to {limits.FRAME_PIXELS:,} pixels, not the shape {pixels.shape}"
            )
        self._pixels = pixels

    @cached_property
    def grey(self) -> Image:
        return as_grey(self._pixels)

    def bgr(self) -> Image:
        return cv2.cvtColor(self._pixels, cv2.COLOR_GRAY2BGR) if self._pixels.ndim == 2 else self._pixels.copy()

    def sampled(self, step: int) -> Image:
        return as_grey(self._pixels[::step, ::step].copy())

    @cached_property
    def _copy(self) -> Frame:
        return ArrayFrame(self._pixels.copy())

    def kept(self) -> Frame:
        return self._copy  # capture loops reuse their buffers
