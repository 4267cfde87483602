"""Tracks whose numbers come from the user's own tracker."""

from collections.abc import Sequence

from bestshot.tracking.track import Sighting, Track


class GivenTracks:
    def __init__(self, max_gap: float) -> None:
        self._max_gap = max_gap
        self._tracks: dict[int, Track] = {}

    def update(self, numbers: Sequence[int], sightings: Sequence[Sighting], time: float) -> list[Track | None]:
        """The track of each sighting. A negative number, which trackers give to unconfirmed boxes, has none."""
        for number, sighting in zip(numbers, sightings, strict=True):
            if number >= 0:
                if number not in self._tracks:
                    self._tracks[number] = Track(sighting, time, 1)
                self._tracks[number].last_seen, self._tracks[number].evidence = time, 1
                self._tracks[number].moved = True
        return [self._tracks.get(number) for number in numbers]

    def expire(self, time: float) -> list[Track]:
        ended = [number for number, track in self._tracks.items() if time - track.last_seen > self._max_gap]
        return [self._tracks.pop(number) for number in ended]
