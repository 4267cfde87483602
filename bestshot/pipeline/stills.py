"""Scores for still images."""

from dataclasses import dataclass, replace

from bestshot.core.arrays import Array, Image
from bestshot.core.pixels import as_grey
from bestshot.detection.detections import Detections
from bestshot.detection.stills import cropped_face, largest_face
from bestshot.pipeline.models import Models
from bestshot.quality.ranker import Assessment


@dataclass(frozen=True)
class ScoredFace:
    face: Detections
    assessment: Assessment


def subject(models: Models, image: Image, cropped: bool) -> Detections:
    """The largest face, or none. A `cropped` image is always one face."""
    return (cropped_face if cropped else largest_face)(models.finder, image)


def score_image(models: Models, image: Image, cropped: bool) -> ScoredFace | None:
    face = subject(models, image, cropped)
    return ScoredFace(face, assess(models, as_grey(image), face.landmarks_xy[0], cropped)) if len(face) else None


def assess(models: Models, grey: Image, landmarks_xy: Array, cropped: bool) -> Assessment:
    """With the quality that it would have as a shot."""
    (first,) = models.ranker.assess(grey, landmarks_xy[None], cropped)
    return replace(first, quality=models.quality(first, models.verifier.face(grey, landmarks_xy, False)))
