"""What the pipeline asks of a tracker."""

from collections.abc import Sequence
from typing import Protocol

from bestshot.detection.change import CameraMotion
from bestshot.tracking.observation import Observation
from bestshot.tracking.track import Track


class Tracker(Protocol):
    """Groups observations into tracks, one for each visit. Times never run backwards."""

    def move(self, motion: CameraMotion) -> None:
        """The whole picture has moved since the last update."""

    def skip(self, seconds: float) -> None:
        """Frames that lasted this long were never seen, so they are no sign that anyone has gone."""

    def jump(self) -> None:
        """The next frame is not continuous with the last, whatever its time says."""

    def predict(self, time: float) -> list[Track]:
        """The tracks whose faces are worth looking for, moved on to `time`."""

    def update(self, observations: Sequence[Observation], time: float) -> list[Track | None]:
        """The track of each face in one frame."""

    def rejoin(self, time: float) -> list[tuple[Track, Track]]:
        """Merge tracks into the lost ones that they continue, and return the (earlier, later) pairs."""

    def expire(self, time: float) -> list[Track]:
        """End the tracks that have been out of sight for too long."""

    def may_rejoin(self, track: Track, time: float) -> bool:
        """Whether a new track should stay unannounced a little longer, as it may prove to be an earlier one."""
