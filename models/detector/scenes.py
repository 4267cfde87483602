"""The pictures that the detector learns from, with faces and without."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from sklearn.datasets import load_sample_images

from bestshot.core.arrays import Array, Image
from bestshot.core.boxes import grown, sides
from bestshot.core.pixels import fitted
from bestshot.core.progress import progress
from bestshot.detection.detections import Detections
from models import annotate, sets
from models.detector.label import SIDES

SURE = 0.7
"""Faces below this confidence count neither as faces nor as background."""
_FACE_FREE = ("brick", "grass", "gravel", "coffee", "coins", "rocket", "text", "page", "clock", "moon", "cat")


@dataclass(frozen=True)
class Scene:
    pyramid: list[Image]
    faces: Detections
    subjects: Array
    """Boxes to aim views at: the faces, or things that could be taken for one."""


def _scene(image: Image, faces: Detections, subjects: Array | None = None) -> Scene:
    pyramid = [image]
    while min(pyramid[-1].shape) > 24:
        pyramid.append(cv2.resize(pyramid[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    if subjects is None:
        subjects = faces.box_xywh[(faces.confidence >= SURE) & (faces.box_xywh[:, 2] >= 10)]
    return Scene(pyramid, faces, subjects)


def back_of_head(path: Path) -> Image | None:
    """A portrait whose face is grown over with its own hair, which is how a head looks from behind."""
    image, parts = sets.read(path), sets.celebamask_parts(path)
    depth = cv2.distanceTransform(np.pad(parts["hair"], 1).astype(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    radius = int(depth.max()) - 1
    if radius < 12:
        return None
    patch = cv2.resize(image[y - radius : y + radius, x - radius : x + radius], None, fx=1.5, fy=3)
    hair = np.pad(patch, [(0, side) for side in image.shape], "reflect")[: image.shape[0], : image.shape[1]]
    face = parts["face"].astype(np.float32)
    face[int(np.flatnonzero(face.any(axis=1))[-1]) - 25 :] = 0  # the chin stands in for the nape
    cover = cv2.GaussianBlur(cv2.dilate(face, np.ones((15, 15), np.uint8)), (0, 0), 7)
    return cv2.blendLinear(hair, image, cover, 1 - cover)


def load(work: Path, every: int = 1) -> dict[str, list[Scene]]:
    scenes: dict[str, list[Scene]] = {"backs": []}
    for item in progress(annotate.load(work)[::every], "loading", "image"):
        if not len(item.faces) or (item.set == "chokepoint" and item.path.parent.name in sets.VALIDATION_PEOPLE):
            continue
        image, faces = sets.read(item.path), item.faces
        if item.set == "cfp":  # every image is known to show a face, and the teacher doubts profiles
            faces.confidence[faces.confidence.argmax()] = 1
        shrink = 1.0 if item.set == "wider" else min(1.0, 120 / float(sides(faces.box_xywh).max()))
        faces = faces.placed(shrink)
        pictures = [image, back_of_head(item.path) if item.set == "celebamask" else None]
        front, back = (
            None if picture is None else cv2.resize(picture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
            for picture in pictures
        )
        assert front is not None
        scene = _scene(front, faces)
        if len(scene.subjects):
            scenes.setdefault(item.set, []).append(scene)
        if back is not None and len(faces) == 1:
            scenes["backs"].append(_scene(back, Detections(), grown(faces.box_xywh, 1.1)))
    for item in progress(annotate.load(work, "scenes/*.jsonl")[::every], "loading", "scene"):
        image = sets.read(item.path)
        small = fitted(image, SIDES[item.set])
        scenes.setdefault(item.set, []).append(_scene(small, item.faces.placed(len(small) / len(image))))
    photos = [getattr(skimage.data, name)() for name in _FACE_FREE] + load_sample_images().images
    scenes["empty"] = [
        _scene(photo if photo.ndim == 2 else cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), Detections()) for photo in photos
    ]
    return scenes
