"""What each call of the selector returns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from bestshot.core.arrays import Array
from bestshot.pipeline.footprint import Footprint
from bestshot.pipeline.shot import Shot
from bestshot.tracking.track import Track

Cause = Literal["too_small", "outside_zones", "damaged_frames", "low_quality", "glimpsed", "picture"]
"""Why a visit got no shot."""


@dataclass(frozen=True, slots=True)
class TrackedFace:
    track: Track
    frame: int
    box_xywh: Array
    confidence: float
    quality: float


class Result(list[Shot]):
    """The shots that are ready, with what else the call found."""

    def __init__(self, restarted: bool = False) -> None:
        self.faces: list[TrackedFace] | None = None
        """None if no frame was analysed. Weak detections, which only keep a track alive, are left out."""
        self.passed_over: list[Cause] = []
        """A cause for each visit that ended with no shot."""
        self.idle = False
        """Whether nobody is in view."""
        self.footprints: list[Footprint] = []
        """One for each track that ended, with a shot or without."""
        self.open_since = math.inf
        """When the oldest visit that has not ended began."""
        self.restarted = restarted
        """Whether the recording is now read again from its start, turned or stretched. No shot has come before."""

    def drain(self) -> Iterator[Shot]:
        """Hand the shots over one by one, so that each scene is freed before the next is converted."""
        while self:
            yield self.pop(0)
