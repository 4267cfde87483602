"""Groups sightings into tracks, one for each visit.

Motion and appearance are both turned into costs that read as negative log odds of "the same face", and added.
"""

from collections import deque
from collections.abc import Sequence

import lap
import numpy as np

from bestshot.arrays import Array
from bestshot.tracking.track import Sighting, Track, same_place

FOLLOWED = 0.55
"""Seconds for which a missed face is still looked for, and matched frame by frame. After that it must be rejoined."""
_MATCH_LIMIT = 7.0
_WEAK_MATCH_LIMIT = 4.0
_REJOIN_LIMIT = 1.0
_REJOIN_LEAD = 1.5
"""A rejoin needs this much of a lead over the next candidate. A wrong merge loses a person."""
_REJOIN_AFTER = 0.15
_ANYWHERE = 6.0
"""The cost of a move that motion cannot explain, such as one across a cut."""
_FIXTURES = 64


class Tracker:
    def __init__(self, max_gap: float, agility: float) -> None:
        self._max_gap, self._agility = max_gap, agility
        self.tracks: list[Track] = []
        self._fixtures: deque[Track] = deque(maxlen=_FIXTURES)
        self._previous = -np.inf

    def followed(self, time: float) -> list[Track]:
        """Move the tracks on to `time`, and return those whose faces are worth looking for."""
        recent = [track for track in self.tracks if self._is_recent(track, time)]
        for track in recent:
            track.motion.predict(time)
        return recent

    def _is_recent(self, track: Track, time: float) -> bool:
        return track.placed and (time - track.last_seen <= FOLLOWED or track.last_seen == self._previous)

    def update(self, followed: list[Track], sightings: Sequence[Sighting], time: float) -> list[Track | None]:
        """The track of each sighting. Sure ones are matched first; weak ones only keep the tracks left over alive."""
        owners: list[Track | None] = [None] * len(sightings)
        if followed and sightings:
            places = np.array([sighting.place for sighting in sightings])
            costs = _motion_costs(followed, places) + _look_costs(followed, sightings).clip(-2, None)
            sure = np.array([sighting.sure for sighting in sightings])
            for stage, limit in ((sure, _MATCH_LIMIT), (~sure, _WEAK_MATCH_LIMIT)):
                if stage.any():
                    columns = lap.lapjv(np.where(stage, costs, 1e3), extend_cost=True, cost_limit=limit)[1]
                    for row in np.flatnonzero(columns >= 0):
                        owners[columns[row]], costs[row] = followed[row], 1e3
                        followed[row].observe(sightings[columns[row]], time)
        for index, sighting in enumerate(sightings):
            if owners[index] is None and sighting.sure:
                owners[index] = self._start(sighting, time)
        for track in owners:
            if track and track.earlier:  # faces seen at the same time are different people
                track.earlier = {other: cost for other, cost in track.earlier.items() if other.last_seen < time}
        self._previous = time
        return owners

    def _start(self, sighting: Sighting, time: float) -> Track:
        track = Track(sighting, time, self._agility)
        lost = [other for other in self.tracks if 0 < time - other.last_seen <= self._max_gap]
        if lost:
            for other in lost:
                other.motion.predict(time)
            costs = _motion_costs(lost, sighting.place[None])[:, 0]
            track.earlier = {
                other: cost if other.placed else _ANYWHERE
                for other, cost in zip(lost, costs.tolist(), strict=True)
                if cost < 3 * _ANYWHERE or not other.placed
            }
        self.tracks.append(track)
        return track

    def rejoin(self, time: float) -> list[tuple[Track, Track]]:
        """Merge tracks into the lost ones that they continue. Returns the (earlier, later) pairs."""
        pairs = []
        for track in self.tracks:
            if track.earlier and not track.announced and time - track.first_seen >= _REJOIN_AFTER:
                earlier = list(track.earlier)
                costs = np.array(list(track.earlier.values())) + _look_costs(earlier, [track])[:, 0]
                pairs += [(cost, other, track) for cost, other in zip(costs.tolist(), earlier, strict=True)]
        merged = []
        for cost, earlier_track, later in sorted(pairs, key=lambda pair: pair[0]):
            if cost > _REJOIN_LIMIT:
                break
            if earlier_track.part_of or later.part_of or earlier_track not in later.earlier:
                continue
            # A rival is someone who was seen beside one of the two, and fits nearly as well.
            if any(
                other_cost < cost + _REJOIN_LEAD
                and (
                    (second is later and first is not earlier_track and _distinct(first, earlier_track))
                    or (first is earlier_track and second is not later and _distinct(second, later))
                )
                for other_cost, first, second in pairs
            ):
                continue
            self._merge(earlier_track, later)
            merged.append((earlier_track, later))
        return merged

    def _merge(self, earlier: Track, later: Track) -> None:
        earlier.absorb(later)
        earlier.earlier = {other: cost for other, cost in earlier.earlier.items() if other in later.earlier}
        self.tracks.remove(later)
        for track in self.tracks:
            through_later, before = track.earlier.pop(later, None), track.earlier.pop(earlier, None)
            if (through_later is not None and before is not None) or (
                through_later is not None and track.first_seen > later.last_seen
            ):
                track.earlier[earlier] = through_later

    def expire(self, time: float) -> list[Track]:
        """End the tracks that have been out of sight for too long, unless a young track may yet prove to be them."""
        ended = [track for track in self.tracks if time - track.last_seen > self._max_gap]
        if ended:
            young = [t for t in self.tracks if time - t.first_seen < self._max_gap / 2 and not t.announced]
            ended = [track for track in ended if not any(track in other.earlier for other in young)]
            self.tracks = [track for track in self.tracks if track not in ended]
            for track in ended:
                for other in self.tracks:
                    other.earlier.pop(track, None)
                track.earlier = {}
        return ended

    def is_repeat(self, track: Track) -> bool:
        """Whether the track is a picture on the wall, or the like, that was reported before something hid it."""
        return not track.moved and any(
            same_place(fixture.origin, track.origin) and fixture.look @ track.look > 0.8 for fixture in self._fixtures
        )

    def remember(self, track: Track) -> None:
        """Note a track that was reported."""
        if not track.moved and track.last_seen - track.first_seen > FOLLOWED:
            self._fixtures.append(track)

    def move(self, scale: Array, shift: Array) -> None:
        """The camera turned, or the picture changed its size."""
        for track in self.tracks:
            track.motion.move(scale, shift)

    def cut(self) -> None:
        """The picture is suddenly another one."""
        for track in self.tracks:
            track.placed = False


def _distinct(first: Track, second: Track) -> bool:
    return first not in second.earlier and second not in first.earlier


def _motion_costs(tracks: Sequence[Track], places: Array) -> Array:
    expected = np.array([track.motion.place for track in tracks])
    spread = np.array([track.motion.spread for track in tracks])
    distance = (((places - expected[:, None]) / spread[:, None]) ** 2).sum(axis=2)
    vagueness = np.log(spread[:, 0] * spread[:, 1] / 0.04) - 2 * expected[:, 2]
    # Heavier tails than a Gaussian's: people turn and stop.
    return np.asarray(6 * np.log1p(distance / 9) + vagueness[:, None])


def _look_costs(tracks: Sequence[Track], others: Sequence[Track | Sighting]) -> Array:
    """Below 0 for faces that look alike. It counts for less the less clear the poorer of the two is."""
    looks = np.array([track.look for track in tracks])
    if not looks.any():
        return np.zeros((len(tracks), len(others)))
    likeness = looks @ np.array([other.look for other in others]).T
    clarity = np.minimum.outer([track.clarity for track in tracks], [other.clarity for other in others])
    return np.asarray((0.5 - likeness) * (6 + 30 * clarity))
