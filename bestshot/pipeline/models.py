"""Loads the networks that settings name, once for all the sources that share them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from bestshot.config.settings import ModelSettings, Settings
from bestshot.core.arrays import Array, Image
from bestshot.detection.choose import load_detector
from bestshot.detection.finder import Finder
from bestshot.identity.embedding import Face
from bestshot.identity.grouping import Grouping
from bestshot.identity.known import KnownPeople
from bestshot.identity.recogniser import ArcFace, BundledRecogniser, Recogniser
from bestshot.identity.threshold import Threshold
from bestshot.inference.manifest import label_of
from bestshot.quality.eyes import Eyes
from bestshot.quality.opinion import SecondOpinion
from bestshot.quality.ranker import Assessment, Ranker

Taste = Callable[[Image, Array], float]
"""Scores the face in a box of a BGR frame."""


@dataclass(frozen=True)
class Models:
    """They keep no state between calls, so threads may share them."""

    finder: Finder
    ranker: Ranker
    opinion: SecondOpinion | None
    """It is fitted to the default ranker and recogniser, so it is None with any other."""
    eyes: Eyes
    taste: Taste | None
    verifier: BundledRecogniser
    """The tracker's recogniser."""
    recogniser: Recogniser
    """That for people, names and search."""
    known: KnownPeople | None
    weights: dict[str, str]
    """The file and the checksum of each, by its role."""

    def quality(self, assessment: Assessment, face: Face) -> float:
        """That which records and scores give."""
        if self.opinion is None:
            return assessment.quality
        return self.opinion(assessment, face.embedding.quality, face.embedding.features)


def load_models(settings: ModelSettings) -> Models:
    chosen = {name: getattr(settings, name) for name in ModelSettings.model_fields}
    chosen["detector"] = settings.detector_in_use
    paths = [path for path in chosen.values() if isinstance(path, Path)]
    # A photo that is added or removed changes its folder's time.
    paths += settings.known.glob("*") if settings.known else []
    return _load(ModelSettings(**chosen), tuple(path.stat().st_mtime_ns for path in paths if path.exists()))


def threshold_for(settings: Settings) -> Threshold:
    return Threshold(load_models(settings).recogniser.weights, settings)


def grouping_for(settings: Settings) -> Grouping | None:
    return Grouping(threshold_for(settings)) if settings.groups_people else None


@lru_cache(maxsize=8)
def _load(settings: ModelSettings, _versions: tuple[int, ...]) -> Models:
    finder = Finder(load_detector(settings.detector, settings.detector_model, settings.device))
    ranker, taste = Ranker(settings.model, settings.device, settings.weights), None
    verifier = BundledRecogniser(settings.device, settings.weights)
    recogniser = ArcFace(settings.recogniser, settings.device) if settings.recogniser else verifier
    opinion = None if settings.model or settings.weights == "open" else SecondOpinion()
    eyes = Eyes(settings.device)
    weights = {
        "detector": finder.detector.weights.label,
        "ranker": ranker.weights.label,
        "eyes": eyes.weights.label,
        "recogniser": verifier.weights.label,
    }
    if opinion:
        weights["opinion"] = opinion.weights.label
    if settings.recogniser:
        weights["people"] = recogniser.weights.label
    if settings.rank_by:
        from bestshot.aesthetics.scorer import Scorer

        taste = Scorer.load(settings.rank_by).for_faces(settings.device, settings.weights)
        weights["taste"] = label_of(settings.rank_by)
    known = KnownPeople(settings.known, finder, recogniser) if settings.known else None
    return Models(finder, ranker, opinion, eyes, taste, verifier, recogniser, known, weights)
