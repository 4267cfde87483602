"""Tracks whose numbers come from the user's own tracker."""

from collections.abc import Sequence

from bestshot.detection.change import CameraMotion
from bestshot.tracking.observation import Observation
from bestshot.tracking.parameters import Parameters
from bestshot.tracking.track import Track


class GivenTracker:
    """It takes the user's word, so it neither predicts, verifies nor rejoins."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._tracks: dict[int, Track] = {}

    def move(self, motion: CameraMotion) -> None:
        return None

    def skip(self, seconds: float) -> None:
        return None

    def jump(self) -> None:
        return None

    def predict(self, time: float) -> list[Track]:
        return []

    def update(self, observations: Sequence[Observation], time: float) -> list[Track | None]:
        return [self._track(observation, time) for observation in observations]

    def _track(self, observation: Observation, time: float) -> Track | None:
        number = observation.number
        if number is None or number < 0:  # trackers give a negative one to unconfirmed boxes
            return None
        if number not in self._tracks:
            self._tracks[number] = Track(observation, time, self._parameters)
        track = self._tracks[number]
        track.last_seen, track.evidence, track.moved = time, 1, True
        return track

    def rejoin(self, time: float) -> list[tuple[Track, Track]]:
        return []

    def expire(self, time: float) -> list[Track]:
        ended = [number for number, track in self._tracks.items() if time - track.last_seen > self._parameters.max_gap]
        return [self._tracks.pop(number) for number in ended]

    def may_rejoin(self, track: Track, time: float) -> bool:
        return False
