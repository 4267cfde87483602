"""What the pipeline knows of a recording or a camera."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple, Protocol

from bestshot.video.frame import Frame


class TimedFrame(NamedTuple):
    frame: Frame | None
    """None if time has passed with no frame."""
    time: float
    number: int
    """From 0, in display order. Frames that are left out keep their numbers."""


class Source(Protocol):
    def frames(self) -> Iterator[TimedFrame]:
        """The times of full frames never run backwards."""

    def set_idle(self, idle: bool) -> None:
        """Said after each frame: whether nobody is in view.

        An idle source may save work by giving previews: drafts, a sub-stream's frames, or key frames alone. When it
        is idle no longer, or wakes by itself, it goes on in full from the latest preview's time or from earlier,
        though from after its last full frame. Previews leave the selector's clock alone, so that it can.
        """

    def recorded_at(self, time: float, /) -> datetime | None: ...

    def segment_at(self, time: float) -> tuple[str, float] | None:
        """For joined files: the one that holds that time, and the time within it."""
