"""Scores for still images."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bestshot.core.arrays import Image
from bestshot.core.errors import SourceError
from bestshot.core.pixels import as_grey
from bestshot.detection.detections import Detections
from bestshot.detection.finder import Finder
from bestshot.detection.stills import cropped_face, largest_face
from bestshot.quality.ranker import Assessment, Ranker
from bestshot.video.images import read_image


@dataclass(frozen=True)
class ScoredFace:
    face: Detections
    assessment: Assessment


def score_image(finder: Finder, ranker: Ranker, image: Image, cropped: bool) -> ScoredFace | None:
    """The largest face, or None. A `cropped` image is one face, and always gets a score."""
    face = cropped_face(finder, image) if cropped else largest_face(finder, image)
    return ScoredFace(face, ranker.assess(as_grey(image), face.landmarks_xy, cropped)[0]) if len(face) else None


def score_files(
    finder: Finder, ranker: Ranker, paths: Iterable[Path], cropped: bool
) -> Iterator[ScoredFace | SourceError | None]:
    for path in paths:
        try:
            yield score_image(finder, ranker, read_image(path), cropped)
        except SourceError as error:
            yield error
