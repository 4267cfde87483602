"""What changed in the picture, judged on a thumbnail: where something moved, how the camera did, and cuts."""

from dataclasses import dataclass

import cv2
import numpy as np

from bestshot.core.arrays import Array, Image

_SAMPLES_IN_FACE = 4
_CUT_CORRELATION = 0.5


@dataclass(frozen=True)
class CameraMotion:
    """How the whole picture changed from one frame to the next."""

    scale_xy: Array
    shift_xy: Array
    cut: bool = False
    """Whether it is another picture altogether."""


class Thumbnail:
    def __init__(self, grey: Image, min_face: int) -> None:
        height, width = grey.shape
        self.size_wh = np.array([width, height])
        self._step = max(min(min_face // _SAMPLES_IN_FACE, min(height, width) // 24), max(height, width) // 320, 1)
        size = (max(width // self._step, 1), max(height // self._step, 1))
        self._pixels = cv2.blur(cv2.resize(grey, size, interpolation=cv2.INTER_NEAREST), (2, 2))

    def changes_since(self, earlier: Thumbnail) -> Array:
        """Boxes in the frame around what differs, with room for a face that is only partly in them."""
        difference = cv2.absdiff(self._pixels, earlier._pixels)
        noise, contrast = float(np.median(difference[::4, ::4])), cv2.meanStdDev(self._pixels)[1].item()
        changed = cv2.threshold(difference, min(2 + 4 * noise + contrast / 8, 14), 1, cv2.THRESH_BINARY)[1]
        changed = cv2.erode(changed, np.ones((2, 2), np.uint8))
        if not cv2.countNonZero(changed):
            return np.empty((0, 4))
        changed = cv2.dilate(changed, np.ones((2 * _SAMPLES_IN_FACE + 1,) * 2, np.uint8))
        outlines = cv2.findContours(changed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        boxes, whole = np.array([cv2.boundingRect(outline) for outline in outlines]), cv2.boundingRect(changed)
        if (boxes[:, 2] * boxes[:, 3] + 100).sum() > whole[2] * whole[3]:  # each call has a cost of its own
            boxes = np.array([whole])
        return np.asarray(boxes * np.tile(self.size_wh / self._pixels.shape[::-1], 2))

    def camera_motion(self, earlier: Thumbnail) -> CameraMotion | None:
        """None if the camera kept still."""
        if (earlier.size_wh != self.size_wh).any():
            return CameraMotion(self.size_wh / earlier.size_wh, np.zeros(2))
        moved = cv2.compare(cv2.absdiff(self._pixels, earlier._pixels), np.array([6.0]), cv2.CMP_GT)
        if cv2.countNonZero(moved) < 0.3 * moved.size or min(moved.shape) < 16:
            return None
        before, after = earlier._pixels.astype(np.float32), self._pixels.astype(np.float32)
        window = cv2.createHanningWindow(before.shape[::-1], cv2.CV_32F)
        (x, y), response = cv2.phaseCorrelate((before - before.mean()) * window, (after - after.mean()) * window)
        if response > 0.15:
            return CameraMotion(np.ones(2), np.array([x * self._step, y * self._step]))
        alike = cv2.matchTemplate(before, after, cv2.TM_CCOEFF_NORMED).item() > _CUT_CORRELATION
        return None if alike else CameraMotion(np.ones(2), np.zeros(2), cut=True)
