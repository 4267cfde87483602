"""Our own tracker: matches faces to tracks by motion, appearance and identity, and rejoins broken tracks."""

from collections.abc import Sequence

import lap
import numpy as np

from bestshot.core.arrays import Array
from bestshot.detection.change import CameraMotion
from bestshot.tracking.costs import Costs
from bestshot.tracking.motion import distance
from bestshot.tracking.observation import Observation
from bestshot.tracking.parameters import Parameters
from bestshot.tracking.track import Absence, Track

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

    def skip(self, seconds: float) -> None:
        for track in self.tracks:
            track.skipped = min(track.skipped + seconds, self._parameters.longest_break)

    def jump(self) -> None:
        for track in self.tracks:
            track.jumped += self._parameters.jump
            track.motion.delay(self._parameters.jump)

    def predict(self, time: float) -> list[Track]:
        p = self._parameters
        # A face in the last frame is looked for in this one, however slow the video, unless there was a long break.
        previous = self._previous if time - self._previous <= max(p.longest_break, p.max_gap) else None
        followed = [
            track
            for track in self.tracks
            if track.located and (track.unseen_for(time) <= p.follow_for or track.last_seen == previous)
        ]
        for track in followed:
            track.motion.predict(time)
        return followed

    def update(self, observations: Sequence[Observation], time: float) -> list[Track | None]:
        owners, embedded = self._match(self.predict(time), observations, time)
        for track, observation in zip(owners, observations, strict=True):
            if track:
                track.in_doubt = self._is_in_doubt(track, time)
                track.observe(observation, time)
        for index, observation in enumerate(observations):
            if owners[index] is None and observation.confident and not self._is_other_half(observation, owners):
                owners[index] = self._start(observation, time)
                embedded.add(index)
        for index, track in enumerate(owners):
            if track and index in embedded:
                track.verify(time)
            if track and track.earlier:  # faces seen at the same time are different people
                track.earlier = {other: step for other, step in track.earlier.items() if other.last_seen < time}
        self._previous = time
        return owners

    def _match(
        self, tracks: list[Track], observations: Sequence[Observation], time: float
    ) -> tuple[list[Track | None], set[int]]:
        """Each observation's track, and those that the recogniser was asked about.

        Confident faces are matched first, again and again until the recogniser has seen all the doubtful matches. Weak
        ones only keep the tracks that are left over alive.
        """
        p = self._parameters
        owners: list[Track | None] = [None] * len(observations)
        embedded: set[int] = set()
        if not (tracks and observations):
            return owners, embedded
        costs = self._costs.motion(tracks, observations) + self._costs.appearance(tracks, observations, time)
        costs += [[p.missed_cost * (track.last_seen < self._previous)] for track in tracks]
        confident = np.array([observation.confident for observation in observations])
        while True:
            pairs = _assign(costs, confident, p.match_limit)
            doubted = [
                column
                for row, column in pairs
                if column not in embedded and self._wants_embedding(tracks[row], observations[column], time)
            ]
            if not doubted:
                break
            for column in doubted:
                embedded.add(column)
                for row in np.flatnonzero(costs[:, column] < p.match_limit + p.identity_bonus).tolist():
                    costs[row, column] += self._identity_cost(tracks[row], observations[column], time)
        costs[[row for row, _ in pairs]] = _FORBIDDEN
        for row, column in pairs + _assign(costs, ~confident, p.weak_match_limit):
            owners[column] = tracks[row]
        return owners, embedded

    def _is_in_doubt(self, track: Track, time: float) -> bool:
        return track.in_doubt or track.unseen_for(time) > self._parameters.verify_after_gap

    def _wants_embedding(self, track: Track, observation: Observation, time: float) -> bool:
        p = self._parameters
        steady = min(track.latest.reliability, observation.reliability) >= p.steady_reliability
        drop = track.self_similarity - float(track.latest.appearance @ observation.appearance)
        return (
            self._is_in_doubt(track, time)
            or (steady and drop > p.verify_after_drop and bool(observation.appearance.any()))
            or observation.reliability > track.verified_reliability + p.verify_gain
            or time - track.verified_at > p.verify_every
        )

    def _identity_cost(self, track: Track, observation: Observation, time: float) -> float:
        """What the recogniser adds to a match's cost. When it is unsure of a track in doubt, both are kept."""
        p, odds = self._parameters, track.odds(observation.face.embedding)
        spare = p.spare_in_doubt if self._is_in_doubt(track, time) else p.spare_to_continue
        needed = self._costs.needed_odds(track, observation, track.unseen_for(time)) + spare
        if odds < needed:
            odds = track.bridging_odds(observation)
        return -min(max(odds, 0), p.identity_bonus) if odds >= needed else _FORBIDDEN

    def _is_other_half(self, observation: Observation, seen: list[Track | None]) -> bool:
        """Whether this may be the rest of a face that shows on both sides of a post."""
        return observation.fragment and any(
            distance(track.latest.position, observation.position) < self._parameters.fragment_reach
            for track in seen
            if track and track.latest.fragment
        )

    def _start(self, observation: Observation, time: float) -> Track:
        track = Track(observation, time, self._parameters)
        lost = [o for o in self.tracks if o.last_seen < time and o.absent_for(time) <= self._parameters.max_gap]
        if lost:
            for other in lost:
                other.motion.predict(time)
            costs = zip(lost, self._costs.absence(lost, observation, time).tolist(), strict=True)
            track.earlier = {other: Absence(cost, other.unseen_for(time)) for other, cost in costs}
        self.tracks.append(track)
        return track

    def rejoin(self, time: float) -> list[tuple[Track, Track]]:
        p = self._parameters
        pairs = [
            (*self._costs.rejoin(other, track, time), other, track)
            for track in self.tracks
            if not track.announced
            for other in track.earlier
        ]
        merged = []
        for cost, spare, earlier, later in sorted(pairs, key=lambda pair: pair[0]):
            if cost > p.rejoin_limit:
                break
            if spare < (p.spare_to_rejoin_young if self._is_young(later, time) else 0):
                continue
            if earlier.part_of or later.part_of or earlier not in later.earlier:
                continue
            # A rival is someone who was seen beside one of the two, and fits nearly as well.
            if any(
                other_cost < cost + p.rejoin_lead
                and (
                    (second is later and first is not earlier and _distinct(first, earlier))
                    or (first is earlier and second is not later and _distinct(second, later))
                )
                for other_cost, _, first, second in pairs
            ):
                continue
            self._merge(earlier, later)
            merged.append((earlier, later))
        return merged

    def _merge(self, earlier: Track, later: Track) -> None:
        earlier.absorb(later)
        earlier.earlier = {other: step for other, step in earlier.earlier.items() if other in later.earlier}
        self.tracks.remove(later)
        for track in self.tracks:
            # What could follow only the earlier track was seen beside the later one, and so is someone else.
            track.earlier.pop(earlier, None)
            if later in track.earlier:
                track.earlier[earlier] = track.earlier.pop(later)

    def _is_young(self, track: Track, time: float) -> bool:
        """Whether a better face may yet say who it is."""
        p = self._parameters
        return time - track.first_seen < p.rejoin_wait and time - track.last_seen <= p.follow_for

    def may_rejoin(self, track: Track, time: float) -> bool:
        p = self._parameters
        brief = track.last_seen - track.first_seen < p.glimpse
        if time - track.first_seen >= max(p.rejoin_wait, brief * (p.glimpse + 2 * p.follow_for)):
            return False
        return any(self._costs.rejoin(other, track, time)[1] >= p.spare_to_continue for other in track.earlier)

    def expire(self, time: float) -> list[Track]:
        """A track lives on while a young one may yet prove to continue it."""
        max_gap = self._parameters.max_gap
        ended = [track for track in self.tracks if track.absent_for(time) > max_gap]
        if ended:
            young = [track for track in self.tracks if time - track.first_seen < max_gap / 2 and not track.announced]
            ended = [track for track in ended if not any(track in other.earlier for other in young)]
            self.tracks = [track for track in self.tracks if track not in ended]
            for track in ended:
                for other in self.tracks:
                    other.earlier.pop(track, None)
                track.earlier = {}
        return ended


def _assign(costs: Array, wanted: Array, limit: float) -> list[tuple[int, int]]:
    """The cheapest pairs of a row and one of the wanted columns."""
    if not wanted.any():
        return []
    columns = lap.lapjv(np.where(wanted, costs, _FORBIDDEN), extend_cost=True, cost_limit=limit)[1]
    return [(row, column) for row, column in enumerate(columns.tolist()) if column >= 0]


def _distinct(first: Track, second: Track) -> bool:
    return first not in second.earlier and second not in first.earlier
