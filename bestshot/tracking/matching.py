"""Our own tracker: matches faces to tracks by motion and appearance, and rejoins broken tracks."""

from collections.abc import Sequence

import lap
import numpy as np

from bestshot.detection.change import CameraMotion
from bestshot.tracking.costs import Costs
from bestshot.tracking.motion import distance
from bestshot.tracking.observation import Observation
from bestshot.tracking.parameters import Parameters
from bestshot.tracking.track import Track

_FORBIDDEN = 1e3


class MatchingTracker:
    def __init__(self, parameters: Parameters) -> None:
        self._parameters, self._costs = parameters, Costs(parameters)
        self.tracks: list[Track] = []
        self._previous = -np.inf

    def move(self, motion: CameraMotion) -> None:
        for track in self.tracks:
            if motion.cut:
                track.located = False
            else:
                track.motion.move(motion.scale_xy, motion.shift_xy)

    def predict(self, time: float) -> list[Track]:
        followed = [
            track
            for track in self.tracks
            if track.located
            and (time - track.last_seen <= self._parameters.follow_for or track.last_seen == self._previous)
        ]
        for track in followed:
            track.motion.predict(time)
        return followed

    def update(self, observations: Sequence[Observation], time: float) -> list[Track | None]:
        owners = self._match(self.predict(time), observations, time)
        for index, observation in enumerate(observations):
            if owners[index] is None and observation.confident and not self._is_other_half(observation, owners):
                owners[index] = self._start(observation, time)
        for track in owners:
            if track and track.earlier:  # faces seen at the same time are different people
                track.earlier = {other: cost for other, cost in track.earlier.items() if other.last_seen < time}
        self._previous = time
        return owners

    def _match(self, tracks: list[Track], observations: Sequence[Observation], time: float) -> list[Track | None]:
        """Confident faces are matched first. Weak ones only keep the tracks that are left over alive."""
        p = self._parameters
        owners: list[Track | None] = [None] * len(observations)
        if not (tracks and observations):
            return owners
        costs = self._costs.motion(tracks, observations) + self._costs.appearance(tracks, observations, time)
        costs += [[p.missed_cost * (track.last_seen < self._previous)] for track in tracks]
        confident = np.array([observation.confident for observation in observations])
        for stage, limit in ((confident, p.match_limit), (~confident, p.weak_match_limit)):
            if stage.any():
                columns = lap.lapjv(np.where(stage, costs, _FORBIDDEN), extend_cost=True, cost_limit=limit)[1]
                for row in np.flatnonzero(columns >= 0):
                    owners[columns[row]], costs[row] = tracks[row], _FORBIDDEN
                    tracks[row].observe(observations[columns[row]], time)
        return owners

    def _is_other_half(self, observation: Observation, seen: list[Track | None]) -> bool:
        """Whether this may be the rest of a face that shows on both sides of a post."""
        return observation.fragment and any(
            distance(track.latest.position, observation.position) < self._parameters.fragment_reach
            for track in seen
            if track and track.latest.fragment
        )

    def _start(self, observation: Observation, time: float) -> Track:
        track = Track(observation, time, self._parameters)
        lost = [other for other in self.tracks if 0 < time - other.last_seen <= self._parameters.max_gap]
        if lost:
            for other in lost:
                other.motion.predict(time)
            costs = zip(lost, self._costs.absence(lost, observation, time).tolist(), strict=True)
            track.earlier = {other: cost for other, cost in costs if cost < self._parameters.candidate_limit}
        self.tracks.append(track)
        return track

    def rejoin(self, time: float) -> list[tuple[Track, Track]]:
        p = self._parameters
        pairs = [
            (self._costs.rejoin(other, track, time), other, track)
            for track in self.tracks
            if not track.announced and time - track.first_seen >= p.rejoin_after
            for other in track.earlier
        ]
        merged = []
        for cost, earlier, later in sorted(pairs, key=lambda pair: pair[0]):
            if cost > p.rejoin_limit:
                break
            if earlier.part_of or later.part_of or earlier not in later.earlier:
                continue
            # A rival is someone who was seen beside one of the two, and fits nearly as well.
            if any(
                other_cost < cost + p.rejoin_lead
                and (
                    (second is later and first is not earlier and _distinct(first, earlier))
                    or (first is earlier and second is not later and _distinct(second, later))
                )
                for other_cost, first, second in pairs
            ):
                continue
            self._merge(earlier, later)
            merged.append((earlier, later))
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
        p = self._parameters
        brief = track.last_seen - track.first_seen < p.glimpse
        wait = p.glimpse + 2 * p.follow_for if brief else p.rejoin_wait
        return bool(track.earlier) and time - track.first_seen < wait

    def expire(self, time: float) -> list[Track]:
        """A track lives on while a young one may yet prove to continue it."""
        max_gap = self._parameters.max_gap
        ended = [track for track in self.tracks if time - track.last_seen > max_gap]
        if ended:
            young = [track for track in self.tracks if time - track.first_seen < max_gap / 2 and not track.announced]
            ended = [track for track in ended if not any(track in other.earlier for other in young)]
            self.tracks = [track for track in self.tracks if track not in ended]
            for track in ended:
                for other in self.tracks:
                    other.earlier.pop(track, None)
                track.earlier = {}
        return ended


def _distinct(first: Track, second: Track) -> bool:
    return first not in second.earlier and second not in first.earlier
