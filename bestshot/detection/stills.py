"""Faces in still images."""

import cv2
import numpy as np

from bestshot.core.align import typical_landmarks
from bestshot.core.arrays import Image
from bestshot.core.boxes import areas, around, centres, iou, sides
from bestshot.detection.detections import Detections
from bestshot.detection.finder import SNUG, Finder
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
    """The face of an image that is one face. If none is found, it is upright and fills the middle square's height.

    A tight crop gives a detector little to go on. So this is the mean of four looks, at two sizes and mirrored, drawn
    towards that default as far as the looks are unsure.
    """
    pixels, size = _for_detector(finder, image), np.array(image.shape[1::-1], float)
    box = around(size / 2, size.min() * np.array([0.78, 1]))
    default = Detections([box], [0], [typical_landmarks(box)])
    reach, middles = np.array([1.45, 2]) * size.max(), np.array([size / 2] * 2)
    mirrored = [faces.mirrored(size[0]) for faces in finder.look(cv2.flip(pixels, 1), middles, reach)]
    looks = Detections.join(finder.look(pixels, middles, reach) + mirrored)
    looks = looks[sides(looks.box_xywh) > 0.25 * size.min()]
    if not len(looks):
        return default
    surest = looks.box_xywh[[looks.confidence.argmax()]]
    looks = looks[iou(looks.box_xywh, surest)[:, 0] > 0.4]
    if sides(surest)[0] < 0.55 * size.max():  # there is a margin, so an ordinary close look is possible
        closer = finder.look(pixels, centres(surest), SNUG * sides(surest))[0]
        return closer[:1] if len(closer) else looks.averaged(looks.confidence)
    confidence = min(looks.confidence.sum() / 4, 1)
    doubt = np.clip(1.15 - confidence, 0, 1) * (iou(surest, box[None]).item() > 0.4)
    face = Detections.join([looks, default]).averaged(
        np.append(looks.confidence / looks.confidence.sum() * (1 - doubt), doubt)
    )
    return Detections(face.box_xywh, [confidence], face.landmarks_xy)


def _for_detector(finder: Finder, image: Image) -> Image:
    if finder.detector.colour:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
    return as_grey(image)
