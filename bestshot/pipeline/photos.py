"""`bestshot.score` and `bestshot.embed`: the face in one still image."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bestshot.config.settings import ModelSettings
from bestshot.core.arrays import Array, Image
from bestshot.core.pixels import as_grey
from bestshot.pipeline.models import Models, load_models
from bestshot.pipeline.stills import score_image, subject
from bestshot.quality.ranker import Attributes
from bestshot.video.frame import ArrayFrame
from bestshot.video.images import read_image

Photo = str | os.PathLike[str] | Image


@dataclass(frozen=True, eq=False)
class Face:
    quality: float
    attributes: Attributes
    box: tuple[float, float, float, float]
    landmarks: Array = field(repr=False)
    embedding: Array | None = field(repr=False)

    def record(self) -> dict[str, Any]:
        record = {"quality": self.quality, "attributes": self.attributes, "box": np.round(self.box, 1).tolist()}
        return (
            record if self.embedding is None else record | {"embedding": self.embedding.astype(float).round(7).tolist()}
        )


def describe(image: Image, models: Models, cropped: bool, embedding: bool) -> Face | None:
    scored = score_image(models, image, cropped)
    if scored is None:
        return None
    landmarks, assessment = scored.face.landmarks_xy[0], scored.assessment
    vector = models.recogniser.embed(image, landmarks) if embedding else None
    attributes: Attributes = {**assessment.attributes, "eyes_open": models.eyes(as_grey(image), landmarks)}
    return Face(assessment.quality, attributes, tuple(scored.face.box_xywh[0].tolist()), landmarks, vector)


def score(image: Photo, *, cropped: bool = False, **settings: Any) -> Face | None:
    """The largest face in a file, or in a BGR or grey array; None if there is none.

    Args:
        cropped: the image is one face, however tight or poor, and always gets a score.
        settings: those that choose the networks, such as `model`.
    """
    return describe(_pixels(image), load_models(ModelSettings.checked(settings)), cropped, embedding=False)


def embed(image: Photo, *, cropped: bool = False, **settings: Any) -> Array | None:
    """The unit embedding of the face that `score` takes. The dot product of two is their similarity."""
    pixels, models = _pixels(image), load_models(ModelSettings.checked(settings))
    face = subject(models, pixels, cropped)
    return models.recogniser.embed(pixels, face.landmarks_xy[0]) if len(face) else None


def _pixels(image: Photo) -> Image:
    return read_image(Path(image)) if isinstance(image, str | os.PathLike) else ArrayFrame(image).bgr()
