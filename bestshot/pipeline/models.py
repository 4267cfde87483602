"""Loads the networks that settings name, once for all the sources that share them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from bestshot.config.settings import ModelSettings
from bestshot.core.arrays import Array, Image
from bestshot.detection.choose import load_detector
from bestshot.detection.finder import Finder
from bestshot.identity.recogniser import Recogniser
from bestshot.inference.manifest import label_of
from bestshot.quality.ranker import Ranker

Taste = Callable[[Image, Array], float]
"""Scores the face in a box of a BGR frame."""


@dataclass(frozen=True)
class Models:
    """They keep no state between calls, so threads may share them."""

    finder: Finder
    ranker: Ranker
    taste: Taste | None
    recogniser: Recogniser | None
    weights: dict[str, str]
    """The file and the checksum of each, by its role."""


def load_models(settings: ModelSettings) -> Models:
    chosen = {name: getattr(settings, name) for name in ModelSettings.model_fields}
    versions = tuple(file.stat().st_mtime_ns for file in chosen.values() if isinstance(file, Path) and file.exists())
    return _load(ModelSettings(**chosen), versions)


@lru_cache(maxsize=8)
def _load(settings: ModelSettings, _versions: tuple[int, ...]) -> Models:
    detector = load_detector(settings.detector, settings.detector_model, settings.device)
    ranker, taste, recogniser = Ranker(settings.model, settings.device), None, None
    weights = {"detector": detector.weights.label, "ranker": ranker.weights.label}
    if settings.rank_by:
        from bestshot.aesthetics.scorer import Scorer

        taste = Scorer.load(settings.rank_by).for_faces(settings.device)
        weights["taste"] = label_of(settings.rank_by)
    if settings.recogniser:
        recogniser = Recogniser(settings.recogniser, settings.device)
        weights["recogniser"] = recogniser.label
    return Models(Finder(detector), ranker, taste, recogniser, weights)
