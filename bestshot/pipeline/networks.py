"""Loads the networks that settings name, once for all the sources that share them."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from bestshot.config.settings import Settings
from bestshot.detection.choose import load_detector
from bestshot.detection.finder import Finder
from bestshot.inference.runtime import Device
from bestshot.pipeline.visit import Taste
from bestshot.quality.ranker import Ranker


@dataclass(frozen=True)
class Networks:
    """They keep no state between calls, so threads may share them."""

    finder: Finder
    ranker: Ranker
    taste: Taste | None


def load_networks(settings: Settings) -> Networks:
    files = (settings.detector_model, settings.model, settings.rank_by)
    versions = tuple(file.stat().st_mtime_ns for file in files if file and file.exists())
    return _load(settings.detector, settings.device, *files, versions)


@lru_cache(maxsize=8)
def _load(
    detector: str,
    device: Device,
    detector_model: Path | None,
    model: Path | None,
    rank_by: Path | None,
    _versions: tuple[int, ...],
) -> Networks:
    taste = None
    if rank_by:
        from bestshot.aesthetics.scorer import Scorer

        taste = Scorer.load(rank_by).for_faces(device)
    return Networks(Finder(load_detector(detector, detector_model, device)), Ranker(model, device), taste)
