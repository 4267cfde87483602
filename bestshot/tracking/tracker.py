"""Groups sightings into tracks, one for each visit."""

from collections.abc import Sequence

import lap
import numpy as np

from bestshot.core.arrays import Array
from bestshot.tracking.costs import ANYWHERE, absence_costs, identity_cost, look_costs, motion_costs
from bestshot.tracking.track import Sighting, Track, distance

FOLLOWED = 0.55
"""Seconds for which a missed face is still looked for, and matched frame by frame. After that it must be rejoined."""
_MATCH_LIMIT = 6.0
_MISSED = 1.5
"""The added cost for a track that was not seen last time. If it fails to match, it can still be rejoined."""
_WEAK_MATCH_LIMIT = 4.0
_REJOIN_LIMIT = 4.0
_REJOIN_LEAD = 1.5
"""A rejoin needs this much of a lead over the next candidate. A wrong merge loses a person."""
_REJOIN_AFTER = 0.15
_GLIMPSE = 0.25
"""A track this brief, just where and when another ended, is that face on its way out, whatever it looks like."""


class Tracker:
    def __init__(self, max_gap: float, agility: float) -> None:
        self._max_gap, self._agility = max_gap, agility
        self.tracks: list[Track] = []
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
            costs = motion_costs(followed, places) + look_costs(followed, sightings, time)
            costs += [[_MISSED * (track.last_seen < self._previous)] for track in followed]
            sure = np.array([sighting.sure for sighting in sightings])
            for stage, limit in ((sure, _MATCH_LIMIT), (~sure, _WEAK_MATCH_LIMIT)):
                if stage.any():
                    columns = lap.lapjv(np.where(stage, costs, 1e3), extend_cost=True, cost_limit=limit)[1]
                    for row in np.flatnonzero(columns >= 0):
                        owners[columns[row]], costs[row] = followed[row], 1e3
                        followed[row].observe(sightings[columns[row]], time)
        for index, sighting in enumerate(sightings):
            if owners[index] is None and sighting.sure and not _other_half(sighting, owners):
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
            costs = absence_costs(lost, sighting, time)
            track.earlier = {
                other: cost for other, cost in zip(lost, costs.tolist(), strict=True) if cost < 2 * ANYWHERE
            }
        self.tracks.append(track)
        return track

    def rejoin(self, time: float) -> list[tuple[Track, Track]]:
        """Merge tracks into the lost ones that they continue. Returns the (earlier, later) pairs."""
        pairs = []
        for track in self.tracks:
            if track.earlier and not track.announced and time - track.first_seen >= _REJOIN_AFTER:
                pairs += [(_rejoin_cost(other, track, time), other, track) for other in track.earlier]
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
            # What could follow only the earlier track was seen beside the later one, and so is someone else.
            track.earlier.pop(earlier, None)
            if later in track.earlier:
                track.earlier[earlier] = track.earlier.pop(later)

    def may_rejoin(self, track: Track, time: float) -> bool:
        """Whether a new track should stay unannounced a little longer, as it may prove to be an earlier one."""
        brief = track.last_seen - track.first_seen < _GLIMPSE
        return bool(track.earlier) and time - track.first_seen < (
            _GLIMPSE + 2 * FOLLOWED if brief else 3 * _REJOIN_AFTER
        )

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

    def move(self, scale: Array, shift: Array) -> None:
        """The camera turned, or the picture changed its size."""
        for track in self.tracks:
            track.motion.move(scale, shift)

    def cut(self) -> None:
        """The picture is suddenly another one."""
        for track in self.tracks:
            track.placed = False


def _other_half(sighting: Sighting, seen: list[Track | None]) -> bool:
    """Whether this may be the rest of a face that shows on both sides of a post."""
    slivers = [track.latest for track in seen if track and track.latest.is_sliver]
    return sighting.is_sliver and any(distance(other.place, sighting.place) < 1.5 for other in slivers)


def _rejoin_cost(earlier: Track, later: Track, time: float) -> float:
    over = time - later.last_seen > FOLLOWED
    glimpse = over and max(later.last_seen - later.first_seen, later.first_seen - earlier.last_seen) < _GLIMPSE
    return later.earlier[earlier] + identity_cost(earlier, later) - 6 * glimpse


def _distinct(first: Track, second: Track) -> bool:
    return first not in second.earlier and second not in first.earlier
