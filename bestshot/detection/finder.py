"""Scan and follow: a coarse search proposes faces, and a small window around each gives its exact place."""

import cv2
import numpy as np

from bestshot.core import limits
from bestshot.core.align import shrunk, typical_landmarks, warp
from bestshot.core.arrays import Array, Image
from bestshot.core.boxes import centres, iou, sides
from bestshot.detection.detections import NO_FACES, Detections
from bestshot.detection.detector import Detector

SCANNED_WIDTH = 16
"""The width at which a scan sees the smallest wanted face."""
WINDOW_SIDES = 2.0
"""The side of a window around a face whose place is known, in sides of the face."""
_WINDOW = 96
_TILE = 1536
_AS_IT_IS = np.eye(2, 3)


class Finder:
    """Images are grey or BGR, as `detector.colour` says."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self._floor = detector.threshold / 2

    def scan(self, image: Image, scale: float, box_xywh: Array | None = None) -> Detections:
        """Roughly, the faces in a part of the image, looked at `scale` times its size."""
        x, y, width, height = (0, 0, *image.shape[1::-1]) if box_xywh is None else box_xywh.astype(int).tolist()
        if max(width, height) * scale > _TILE:
            return self._scan_halves(image, scale, np.array([x, y, width, height]))
        part = image[y : y + height, x : x + width]
        if min(part.shape[:2]) * scale < 8:
            return NO_FACES
        step = scale
        while step < 0.4:  # halving has a fast path, and keeps the last step from skipping pixels
            part, step = shrunk(part, 2), step * 2
        small = cv2.resize(part, None, fx=step, fy=step)
        return self.detector.detect(small[None], self._floor)[0].placed(1 / scale, (x, y))

    def _scan_halves(self, image: Image, scale: float, box_xywh: Array) -> Detections:
        """In overlapping parts, to bound the memory. A face too large for the overlap shows in a smaller copy."""
        axis = int(box_xywh[3] > box_xywh[2])
        first, second = box_xywh.copy(), box_xywh.copy()
        first[2 + axis] = second[2 + axis] = box_xywh[2 + axis] // 2 + 48 / scale
        second[axis] += box_xywh[2 + axis] - second[2 + axis]
        parts = [self.scan(image, scale, first), self.scan(image, scale, second), self.scan(image, scale / 5, box_xywh)]
        return Detections.join(parts).distinct()

    def in_windows(self, image: Image, centre_xy: Array, side: Array) -> list[Detections]:
        """The faces near the middle of each square window."""
        if not len(side):
            return []
        squares = list(zip(centre_xy - side[:, None] / 2, side.tolist(), strict=True))
        windows = [warp(image, _AS_IT_IS, _WINDOW, (*corner.tolist(), side), rough=True) for corner, side in squares]
        found = self.detector.detect(np.array(windows), self._floor)
        return [
            _central(faces).placed(side / _WINDOW, corner) for faces, (corner, side) in zip(found, squares, strict=True)
        ]

    def follow(self, image: Image, centre_xy: Array, side: Array) -> Detections:
        """The faces in the windows of known tracks."""
        return Detections.join(self.in_windows(image, centre_xy, side)).distinct()

    def verify(self, image: Image, proposed: Detections, known: Detections = NO_FACES) -> Detections:
        """The `known` faces, and those of a scan's proposals that are found again in a window of their own."""
        if not len(proposed):
            return known
        new = proposed.box_xywh[iou(proposed.box_xywh, known.box_xywh).max(axis=1, initial=0) < 0.3]
        new = new[: max(limits.FACES_IN_FRAME - len(known), 0)]
        return Detections.join([known, *self.in_windows(image, centres(new), WINDOW_SIDES * sides(new))]).distinct()

    def with_landmarks(self, image: Image, faces: Detections) -> Detections:
        """Someone else's boxes, with our landmarks where they have none, or else those of a typical face."""
        landmarks = faces.landmarks_xy.copy()
        spread = np.ptp(landmarks, axis=1).max(axis=1)
        lacking = np.flatnonzero(~(spread > 0.05 * sides(faces.box_xywh)))
        boxes = faces.box_xywh[lacking]
        for row, box, near in zip(
            lacking, boxes, self.in_windows(image, centres(boxes), WINDOW_SIDES * sides(boxes)), strict=True
        ):
            overlap = iou(near.box_xywh, box[None])[:, 0]
            landmarks[row] = near.landmarks_xy[overlap.argmax()] if (overlap > 0.25).any() else typical_landmarks(box)
        return Detections(faces.box_xywh, faces.confidence, landmarks, faces.track)


def _central(faces: Detections) -> Detections:
    offsets = [max(abs(2 * x + w - _WINDOW), abs(2 * y + h - _WINDOW)) / 2 for x, y, w, h in faces.box_xywh.tolist()]
    rows = [row for row, offset in enumerate(offsets) if offset < 0.33 * _WINDOW]
    return faces if len(rows) == len(faces) else faces[rows]
