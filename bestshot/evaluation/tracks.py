"""Scores set against a track data set."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bestshot.core.cores import on_every_core
from bestshot.core.errors import SourceError
from bestshot.core.progress import progress
from bestshot.evaluation.dataset import LabelledTrack
from bestshot.evaluation.metrics import BEST, WORST, Estimate, Outcome, judge, summarise
from bestshot.pipeline.models import Models
from bestshot.pipeline.stills import ScoredFace, score_image
from bestshot.video.images import read_image


@dataclass(frozen=True)
class Evaluation:
    tracks: list[LabelledTrack]
    scores: Mapping[Path, float]
    outcomes: list[Outcome]
    metrics: dict[str, Estimate]

    def lacking(self, grade: int) -> list[str]:
        """The tracks with no such frame. The paper divides by all tracks, so they count as wrong."""
        return [track.name for track in self.tracks if grade not in track.grades]

    def record(self) -> dict[str, Any]:
        return {
            "pair_accuracy": None,
            **{name: estimate.value for name, estimate in self.metrics.items()},
            "tracks": len(self.tracks),
            "pairs": sum(outcome.pairs for outcome in self.outcomes),
            "intervals": {name: [estimate.low, estimate.high] for name, estimate in self.metrics.items()},
            "resampled_by": "person" if self.tracks[0].person else "track",
            "tracks_without_best": self.lacking(BEST),
            "tracks_without_worst": self.lacking(WORST),
        }


def evaluate(tracks: list[LabelledTrack], scores: Mapping[Path, float]) -> Evaluation:
    outcomes = [judge(np.array([scores[image] for image in t.images]), t.grades, t.utility) for t in tracks]
    return Evaluation(tracks, scores, outcomes, summarise(outcomes, [t.person or t.name for t in tracks]))


def score_crops(models: Models, images: list[Path]) -> dict[Path, float]:
    """A missing score would bend the figures, so an unreadable image is an error."""

    def scored(path: Path) -> ScoredFace | None:
        return score_image(models, read_image(path), cropped=True)

    results = list(on_every_core(scored, progress(images, "scoring", "image")))
    if failures := [result for result in results if not isinstance(result, ScoredFace)]:
        raise SourceError(f"{failures[0]}" + f"; {len(failures) - 1} more cannot be read" * (len(failures) > 1))
    return {image: r.assessment.quality for image, r in zip(images, results, strict=True) if isinstance(r, ScoredFace)}
