"""Watches a camera's small stream, and says which of the main stream's packets are worth decoding."""

import math
import time

import cv2
import numpy as np

from bestshot.camera.feed import Feed
from bestshot.core.arrays import Array, Image
from bestshot.video.frame import Frame
from bestshot.video.movement import Movement

SKEW = 1.2
"""Seconds by which it may be earlier or later than the main stream."""
_HOLD = SKEW + 0.4
"""For how long after a movement the main stream is read, which gives a scan time to find a face."""
_STALL = 1.5
_INTERVAL = 0.08
"""The least time between two pictures that are compared."""
_DOUBTS = 3
_OTHER_VIEW = "it does not show what the main stream does; give the same camera's small stream, with the whole picture"


class Substream:
    """All moments are those of arrival. It vouches for nothing unless it shows the main stream's view."""

    def __init__(self, feed: Feed, min_face: int) -> None:
        self.feed, self._min_face = feed, min_face
        self._movement: Movement | None = None
        self._moved_at = self._seen_at = -math.inf
        self.latest: Frame | None = None
        self._mismatches = 0
        self._agrees = False

    @property
    def up(self) -> bool:
        return self.feed.link.up and self._agrees

    @property
    def error(self) -> str | None:
        return self.feed.link.error or (_OTHER_VIEW if self._mismatches >= _DOUBTS else None)

    @property
    def still_until(self) -> float:
        """Of the main stream's packets that are not needed now, those from before this never will be."""
        return self._seen_at - SKEW

    def needs(self, arrived_at: float) -> bool:
        return arrived_at <= self._moved_at + _HOLD

    def watch(self, main: Frame | None, nobody: bool) -> None:
        """Look at all that has come. `main` is the main stream's latest frame. A blind spell counts as movement."""
        link = self.feed.link
        while link.waiting:
            arrival, pictures = self.feed.decode_next(late=time.monotonic() - link.waiting[0].at > _STALL)
            for frame, _ in pictures:
                if main and not frame.damaged and not 0 < arrival.at - self._seen_at < _INTERVAL:
                    self._movement = self._movement or Movement(self._min_face / max(main.grey.shape))
                    if self._movement.shows_in(frame.sampled(1), arrival.at, nobody):
                        self._moved_at = arrival.at
                    self.latest, self._seen_at = frame, arrival.at
        if time.monotonic() - self._seen_at > _STALL:
            self._moved_at = time.monotonic()

    def agrees_with(self, main: Frame) -> bool:
        """For a moment without movement. A stream that is cropped, frozen or another camera's would hide people."""
        if self.latest is None or main.damaged:
            self._moved_at = time.monotonic()
            return False
        large, small = _outline(main.sampled(4)), _outline(self.latest.sampled(1))
        self._agrees = bool((large - small).std() < max(0.35 * large.std(), 3))
        self._mismatches = 0 if self._agrees else self._mismatches + 1
        if not self._agrees:
            self._moved_at = time.monotonic()
        return self._agrees


def _outline(grey: Image) -> Array:
    """Without any black bars, which one stream may have and the other not."""
    bright = cv2.threshold(cv2.blur(grey, (3, 3)), 22, 1, cv2.THRESH_BINARY)[1]
    rows, columns = np.flatnonzero(bright.mean(1) > 0.35), np.flatnonzero(bright.mean(0) > 0.35)
    if len(rows) > 0.5 * grey.shape[0] and len(columns) > 0.5 * grey.shape[1]:
        grey = grey[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return cv2.resize(grey, (24, 16), interpolation=cv2.INTER_AREA).astype(float)
