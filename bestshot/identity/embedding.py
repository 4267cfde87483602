"""The tracker's embeddings, which know how far they can be trusted."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bestshot.core.arrays import Array, unit

_LATEST = 4


@dataclass(frozen=True, slots=True)
class Embedding:
    vector: Array
    """Of unit length."""
    quality: float
    """From 0 to 1: the network's forecast of how recognisable the face is."""
    calibration: Mapping[str, float]
    """The thresholds of the weights that made it."""
    features: Array = field(default_factory=lambda: np.empty(0))
    """The mean and the spread of each channel of some inner layers, for the second opinion of the face's quality."""

    def odds(self, other: Embedding) -> float:
        """The log odds that the two show one person, within a few seconds. The poorer face sets how much they say."""
        cosine, fitted = float(self.vector @ other.vector), self.calibration
        quality = max(min(self.quality, other.quality), fitted["least_quality"])
        slope = fitted["odds_by_cosine"] + fitted["odds_by_both"] * quality
        return fitted["odds"] + fitted["odds_by_quality"] * quality + slope * cosine


class Face:
    """A face that is embedded only if someone asks, as the recogniser is slow."""

    def __init__(self, embed: Callable[[], Embedding]) -> None:
        self._embed = embed

    @cached_property
    def embedding(self) -> Embedding:
        return self._embed()


class Template:
    """What is known of one track's person: the mean of its embeddings, and the latest few, for other poses."""

    def __init__(self, embedding: Embedding) -> None:
        self._sum = embedding.vector * embedding.quality**4  # the good ones count for far more
        self.mean = embedding
        """With the quality of the best."""
        self.latest = [embedding]

    def merge(self, later: Template) -> None:
        self._sum = self._sum + later._sum
        self.mean = replace(self.mean, vector=unit(self._sum), quality=max(self.mean.quality, later.mean.quality))
        self.latest = (self.latest + later.latest)[-_LATEST:]
