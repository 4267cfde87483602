"""One best face shot per person, from video files and cameras."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bestshot.config.settings import Settings
    from bestshot.core.errors import BestshotError, OutputError, SettingsError, SourceError
    from bestshot.detection.detections import Detections
    from bestshot.pipeline.photos import Face, embed, score
    from bestshot.pipeline.result import Result
    from bestshot.pipeline.select import select
    from bestshot.pipeline.selector import Selector
    from bestshot.pipeline.shot import Picture, Shot
    from bestshot.video.frame import Frame

__all__ = [
    "BestshotError",
    "Detections",
    "Face",
    "Frame",
    "OutputError",
    "Picture",
    "Result",
    "Selector",
    "Settings",
    "SettingsError",
    "Shot",
    "SourceError",
    "embed",
    "score",
    "select",
]

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "embed": "pipeline.photos",
    "score": "pipeline.photos",
    "Face": "pipeline.photos",
    "select": "pipeline.select",
    "Detections": "detection.detections",
    "Frame": "video.frame",
    "Picture": "pipeline.shot",
    "Result": "pipeline.result",
    "Selector": "pipeline.selector",
    "Settings": "config.settings",
    "Shot": "pipeline.shot",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'bestshot' has no attribute {name!r}")
    return getattr(importlib.import_module(f"bestshot.{_HOMES.get(name, 'core.errors')}"), name)
