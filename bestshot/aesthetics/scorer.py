"""A fitted scorer: eq. 1 of the paper, and the one file that holds it."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, PrivateAttr, ValidationError

from bestshot.aesthetics.extractors import Extractor, Recorded, Region
from bestshot.config.settings import Device, WeightSet
from bestshot.core import limits
from bestshot.core.arrays import Array, Image
from bestshot.core.errors import SettingsError
from bestshot.core.files import read_text, replacing


class Scorer(BaseModel, allow_inf_nan=False):
    kind: Literal["bestshot.aesthetics"]
    format: Literal[1]
    region: Region
    fitness: str
    extractors: list[Recorded] = Field(min_length=1)
    bias: float
    weights: list[float]
    """One for each raw feature, and 0 where the mask dropped it."""
    _folder: Path = PrivateAttr(Path())

    @classmethod
    def load(cls, path: Path) -> Scorer:
        try:
            scorer = cls.model_validate_json(read_text(path, limits.TABLE_BYTES, SettingsError))
        except ValidationError as error:
            newer = [fault["loc"] for fault in error.errors()][:1] == [("format",)]
            cause = (
                "made by a newer bestshot; upgrade to use it" if newer else "not a scorer from bestshot aesthetics fit"
            )
            raise SettingsError(f"{path}: {cause}") from None
        scorer._folder = path.parent
        return scorer

    def save(self, path: Path) -> None:
        with replacing(path) as temporary:
            temporary.write_text(self.model_dump_json() + "\n", "utf-8")

    def for_faces(
        self, device: Device = "cpu", weight_set: WeightSet = "default"
    ) -> Callable[[Image, Array | None], float]:
        """A function from an image and the box of a face in it to a score on the ratings' scale."""
        for recorded in self.extractors:
            recorded.check_terms(weight_set)
        extractors, weights = (
            [Extractor(recorded, device, self._folder) for recorded in self.extractors],
            np.array(self.weights),
        )

        def features(image: Image, box_xywh: Array | None) -> Array:
            return np.concatenate([extract(image, box_xywh, self.region) for extract in extractors])

        if len(features(np.zeros((8, 8), np.uint8), None)) != len(weights):
            raise SettingsError("the scorer's weights do not fit its extractors")
        return lambda image, box_xywh: float(features(image, box_xywh) @ weights + self.bias)
