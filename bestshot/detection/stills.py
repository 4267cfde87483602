"""Faces in still images."""

import cv2
import numpy as np

from bestshot.core.align import typical_landmarks
from bestshot.core.arrays import Image
from bestshot.core.boxes import areas, around, centres, iou, sides
from bestshot.core.pixels import as_bgr, as_grey
from bestshot.detection.detections import Detections
from bestshot.detection.finder import WINDOW_SIDES, Finder

_SCANNED_SIDES = (320, 1280)


def largest_face(finder: Finder, image: Image) -> Detections:
    """The largest face in a photo, or none."""
    return _by_size(finder, image)[:1]


def faces_in(finder: Finder, image: Image) -> Detections:
    """The faces in a photo, the largest first. It may also be one face that is cropped too tightly for a search."""
    faces = _by_size(finder, image)
    if not len(faces):
        faces = cropped_face(finder, image)
        return faces[faces.confidence >= finder.detector.threshold]
    return faces


def _by_size(finder: Finder, image: Image) -> Detections:
    """A finer search is made only if a coarse one finds nothing."""
    pixels = _for_detector(finder, image)
    for side in _SCANNED_SIDES:
        scale = min(side / max(image.shape[:2]), 1.5)
        faces = finder.verify(pixels, finder.scan(pixels, scale))
        faces = faces[faces.confidence >= 0.8 * finder.detector.threshold]
        if len(faces) or scale == 1.5:
            break
    return faces[np.argsort(-areas(faces.box_xywh))]


def cropped_face(finder: Finder, image: Image) -> Detections:
    """The face of an image that is one face. If none is found, it is upright and fills the middle square's height.

    A tight crop gives a detector little to go on. So this is the mean of four detections, at two sizes and mirrored,
    drawn towards that default as far as their confidence is low.
    """
    pixels, size = _for_detector(finder, image), np.array(image.shape[1::-1], float)
    box = around(size / 2, size.min() * np.array([0.78, 1]))
    default = Detections([box], [0], [typical_landmarks(box)])
    windows, middles = np.array([1.45, 2]) * size.max(), np.array([size / 2] * 2)
    mirrored = [faces.mirrored(size[0]) for faces in finder.in_windows(cv2.flip(pixels, 1), middles, windows)]
    found = Detections.join(finder.in_windows(pixels, middles, windows) + mirrored)
    found = found[sides(found.box_xywh) > 0.25 * size.min()]
    if not len(found):
        return default
    best = found.box_xywh[[found.confidence.argmax()]]
    found = found[iou(found.box_xywh, best)[:, 0] > 0.4]
    if sides(best)[0] < 0.55 * size.max():  # there is a margin, so an ordinary window is possible
        closer = finder.in_windows(pixels, centres(best), WINDOW_SIDES * sides(best))[0]
        return closer[:1] if len(closer) else found.averaged(found.confidence)
    confidence = min(found.confidence.sum() / 4, 1)
    fallback = np.clip(1.15 - confidence, 0, 1) * (iou(best, box[None]).item() > 0.4)
    face = Detections.join([found, default]).averaged(
        np.append(found.confidence / found.confidence.sum() * (1 - fallback), fallback)
    )
    return Detections(face.box_xywh, [confidence], face.landmarks_xy)


def _for_detector(finder: Finder, image: Image) -> Image:
    if finder.detector.colour:
        return as_bgr(image)
    return as_grey(image)
