"""Takes a picture of what a camera sees, at a moment when nobody is in it."""

import math
import time

from bestshot.config.settings import Settings
from bestshot.core.pixels import fitted, jpeg
from bestshot.pipeline.zones import blanked
from bestshot.store.backdrops import Backdrop
from bestshot.video.frame import Frame
from bestshot.video.geometry import Geometry

_SIDE, _QUALITY = 640, 80
_SETTLING = 0.7
"""Seconds for which the view must stay empty after the frame, in which a scan would have found a face in it."""
_RENEWAL = 6 * 3600


class BackdropTaker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._geometry: Geometry | None = None
        self._held: tuple[Frame, float] | None = None
        self._taken_at = -math.inf

    def due(self, frame: Frame | None, geometry: Geometry, idle: bool) -> list[Backdrop]:
        """After each result. The frame's size goes out at once, in case the view is never empty."""
        now = time.monotonic()
        if frame and geometry != self._geometry:
            self._geometry, self._taken_at, self._held = geometry, -math.inf, None
            return [Backdrop(_size(geometry.applied(frame)), None)]
        if not (frame and idle and self._settings.scene) or frame.damaged or now - self._taken_at < _RENEWAL:
            self._held = None
            return []
        held, since = self._held = self._held or (geometry.applied(frame), now)
        if now - since < _SETTLING:
            return []
        self._taken_at = now
        return [Backdrop(_size(held), jpeg(fitted(blanked(self._settings.zones, held.bgr()), _SIDE), _QUALITY))]


def _size(frame: Frame) -> tuple[int, int]:
    return frame.grey.shape[1], frame.grey.shape[0]
