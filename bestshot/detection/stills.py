"""Faces in still images."""

import cv2
import numpy as np

from bestshot.align import typical_landmarks
from bestshot.arrays import Array, Image
from bestshot.boxes import areas, centres, sides
from bestshot.detection.detections import Detections
from bestshot.detection.finder import Finder
from bestshot.video.frame import as_grey

_SCANNED_SIDES = (320, 1280)


def largest_face(finder: Finder, image: Image) -> Detections:
    """The largest face in a photo, or none. A finer search is made only if a coarse one finds nothing."""
    pixels = _for_detector(finder, image)
    for side in _SCANNED_SIDES:
        scale = min(side / max(image.shape[:2]), 1.5)
        faces = finder.find(pixels, np.empty((0, 2)), np.empty(0), finder.scan(pixels, scale))
        faces = faces[faces.confidence >= 0.8 * finder.detector.sure]
        if len(faces) or scale == 1.5:
            break
    return faces[np.argsort(-areas(faces.box_xywh))[:1]]


def cropped_face(finder: Finder, image: Image) -> Detections:
    """The face of an image that is one face. If none is found, it is upright and fills the middle square's height."""
    pixels = _for_detector(finder, image)
    size = np.array(image.shape[1::-1], float)
    found = finder.look(pixels, size[None] / 2, np.array([1.45 * size.max()]))[0]
    found = found[sides(found.box_xywh) > 0.25 * size.min()]
    if len(found):
        best = found[[int(found.confidence.argmax())]]
        if sides(best.box_xywh)[0] > 0.55 * size.max():
            return best
        closer = finder.look(pixels, centres(best.box_xywh), 2 * sides(best.box_xywh))[0]
        return closer[:1] if len(closer) else best
    extent = size.min() * np.array([0.78, 1])
    box: Array = np.concatenate([(size - extent) / 2, extent])
    return Detections([box], [0], [typical_landmarks(box)])


def _for_detector(finder: Finder, image: Image) -> Image:
    if finder.detector.colour:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
    return as_grey(image)
