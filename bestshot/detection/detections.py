"""The faces of one image."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from bestshot.core import limits
from bestshot.core.arrays import Array
from bestshot.core.boxes import nested

MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]


class Detections:
    """Faces as parallel arrays.

    Args:
        box_xywh: (N, 4) boxes in pixels.
        confidence: (N,) from 0 to 1. The default is 1.
        landmarks_xy: (N, 5, 2): the eyes, the nose tip and the mouth's corners, from the image's left to its right.
            NaN where unknown, which is the default.
        track: (N,) integers from your own tracker, which then replaces ours.
    """

    __slots__ = ("box_xywh", "confidence", "landmarks_xy", "track")

    def __init__(
        self,
        box_xywh: ArrayLike = (),
        confidence: ArrayLike | None = None,
        landmarks_xy: ArrayLike | None = None,
        track: ArrayLike | None = None,
    ) -> None:
        self.box_xywh = _column("box_xywh", box_xywh, (len(np.atleast_1d(box_xywh)), 4))
        count = len(self.box_xywh)
        self.confidence = np.ones(count) if confidence is None else _column("confidence", confidence, (count,))
        self.landmarks_xy = (
            np.full((count, 5, 2), np.nan)
            if landmarks_xy is None
            else _column("landmarks_xy", landmarks_xy, (count, 5, 2))
        )
        self.track = None if track is None else _column("track", track, (count,), np.int64)

    def __len__(self) -> int:
        return len(self.box_xywh)

    def __getitem__(self, rows: Array | list[int] | slice) -> Detections:
        track = None if self.track is None else self.track[rows]
        return self.unchecked(self.box_xywh[rows], self.confidence[rows], self.landmarks_xy[rows], track)

    @classmethod
    def unchecked(
        cls, box_xywh: Array, confidence: Array, landmarks_xy: Array, track: Array | None = None
    ) -> Detections:
        """From arrays that are known to fit: this runs several times for every face."""
        faces = cls.__new__(cls)
        faces.box_xywh, faces.confidence, faces.landmarks_xy, faces.track = box_xywh, confidence, landmarks_xy, track
        return faces

    def __repr__(self) -> str:
        return f"Detections({self.box_xywh.round(1).tolist()}, confidence={self.confidence.round(2).tolist()})"

    @staticmethod
    def join(parts: Sequence[Detections]) -> Detections:
        parts = [part for part in parts if len(part)]
        if len(parts) < 2:
            return parts[0] if parts else NO_FACES
        return Detections.unchecked(
            np.concatenate([part.box_xywh for part in parts]),
            np.concatenate([part.confidence for part in parts]),
            np.concatenate([part.landmarks_xy for part in parts]),
        )

    def placed(self, scale: float | Array, origin_xy: Array | tuple[float, float] = (0, 0)) -> Detections:
        """The same faces in a picture where this one's pixels measure `scale` and its corner is at `origin_xy`."""
        box = self.box_xywh.reshape(-1, 2, 2) * scale
        box[:, 0] += origin_xy
        return self.unchecked(box.reshape(-1, 4), self.confidence, self.landmarks_xy * scale + origin_xy, self.track)

    def mirrored(self, width: float) -> Detections:
        """The same faces in the mirror image of a picture of that width."""
        box = self.box_xywh.copy()
        box[:, 0] = width - box[:, 0] - box[:, 2]
        return self.unchecked(box, self.confidence, self.landmarks_xy[:, MIRRORED_LANDMARKS] * (-1, 1) + (width, 0))

    def averaged(self, weights: Array | None = None) -> Detections:
        """One face, from several detections of it."""
        columns = (self.box_xywh, self.confidence, self.landmarks_xy)
        return self.unchecked(*(np.average(column, 0, weights, keepdims=True) for column in columns))

    def distinct(self) -> Detections:
        """One box for each face, the most confident first."""
        if len(self) < 2:
            return self
        boxes = self.box_xywh.tolist()
        rows = list(cv2.dnn.NMSBoxes(boxes, self.confidence.tolist(), 0, 0.35))
        # Overlap misses a part of a face that was taken for a small face, and a box around a more confident face.
        boxes = [boxes[row] for row in rows]
        return self[np.array([row for n, row in enumerate(rows) if not nested(boxes[n], boxes[:n])], int)]


def _column(name: str, values: ArrayLike, shape: tuple[int, ...], dtype: type = np.float64) -> Array:
    array: Array = np.asarray(values, dtype)
    if array.shape != shape and (array.size or shape[0]):
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
    return array.reshape(shape)


def checked(given: Detections, size_wh: Array) -> Detections:
    """The user's own detections, less those outside a frame of that size."""
    if not isinstance(given, Detections):
        raise TypeError("detections must be a bestshot.Detections")
    if len(given) > limits.FACES_IN_FRAME:
        raise ValueError(f"{len(given)} detections in one frame; the limit is {limits.FACES_IN_FRAME}")
    corner, extent = given.box_xywh[:, :2], given.box_xywh[:, 2:]
    if not np.isfinite(given.box_xywh).all() or (extent <= 0).any():
        raise ValueError("every box needs a finite x and y, and a width and a height above 0")
    return given[np.flatnonzero(((corner < size_wh) & (corner + extent > 0)).all(axis=1))]


NO_FACES = Detections()
