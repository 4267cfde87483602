"""How unlikely it is that two observations show one face, as costs that add like negative log odds."""

import math
from collections.abc import Sequence

import numpy as np

from bestshot.core.arrays import Array
from bestshot.tracking.observation import Observation
from bestshot.tracking.parameters import Parameters
from bestshot.tracking.track import Track


class Costs:
    """Rows are tracks, which have been moved on to now, and columns are observations."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters

    def motion(self, tracks: Sequence[Track], observations: Sequence[Observation]) -> Array:
        """About 0 for a face that is where it should be."""
        p = self._parameters
        expected = np.array([track.motion.position for track in tracks])
        spread = np.array([track.motion.spread for track in tracks])
        positions = np.array([observation.position for observation in observations])
        deviations = (((positions - expected[:, None]) / spread[:, None]) ** 2).sum(axis=2)
        vagueness = np.log(spread[:, 0] * spread[:, 1] / p.usual_spread) - 2 * expected[:, 2]
        return np.asarray(p.motion_weight * np.log1p(deviations / p.motion_tail) + vagueness[:, None])

    def appearance(self, tracks: Sequence[Track], observations: Sequence[Observation], time: float) -> Array:
        """By each track's latest appearance or its mean one.

        A face has a cosine of 0.9 to itself a frame later, but far less while it turns or walks through a patch of sun,
        so it is judged by its own recent self-similarity. The verdict weighs less the poorer either face is, and the
        more time lies between them.
        """
        p = self._parameters
        latest = np.array([track.latest.appearance for track in tracks])
        if not latest.any():
            return np.zeros((len(tracks), len(observations)))
        seen = np.array([observation.appearance for observation in observations]).T
        similarity = np.maximum(latest @ seen, np.array([track.appearance for track in tracks]) @ seen)
        reliability = np.minimum.outer(
            [track.latest.reliability for track in tracks], [observation.reliability for observation in observations]
        )
        fresh = self._freshness(tracks, time)[:, None]
        own = np.array([[track.self_similarity] for track in tracks])
        expected = p.stale_similarity + fresh * (own - p.neutral_self_similarity)
        shortfall = np.maximum(expected - similarity, 0)
        excess = np.maximum(similarity - np.maximum(expected, p.same_appearance), 0)
        weight = p.appearance_weight + p.reliable_appearance_weight * (reliability * fresh) ** 2
        return np.asarray(np.maximum((shortfall - excess) * weight, -p.appearance_bonus))

    def absence(self, lost: Sequence[Track], observation: Observation, time: float) -> Array:
        """For each lost track: that it comes back as this observation."""
        p, fresh = self._parameters, self._freshness(lost, time)
        left = np.array([track.latest.at_edge for track in lost]) * p.edge_cost * (1 - fresh)
        shrunk = np.array([track.latest.position[2] for track in lost]) - observation.position[2]
        receded = p.receding_cost * np.maximum(shrunk - p.receding_allowance, 0)
        moves = self.motion(lost, [observation])[:, 0] + left + receded
        moves = np.where([track.located for track in lost], moves, p.unexplained_move)
        return np.asarray(
            np.minimum(moves + fresh * self.appearance(lost, [observation], time)[:, 0], p.highest_absence_cost)
        )

    def rejoin(self, earlier: Track, later: Track, time: float) -> tuple[float, float]:
        """That `later` continues `earlier`, which is one of its candidates; and the odds to spare."""
        p, absence = self._parameters, later.earlier[earlier]
        span = max(later.last_seen - later.first_seen, absence.seconds)
        glimpse = time - later.last_seen > p.follow_for and span < p.glimpse
        odds = earlier.odds(later.template.mean) if later.template else 0.0
        if absence.cost <= p.match_limit:
            odds = max(odds, earlier.bridging_odds(later.first))
        cost = p.absence_weight * absence.cost - odds - p.glimpse_bonus * glimpse
        return cost, odds - self.needed_odds(earlier, later.most_reliable, absence.seconds)

    def needed_odds(self, track: Track, observation: Observation, gap: float) -> float:
        """Two clear faces need high odds to be one: the recogniser can tell, and a mistake would lose a good shot."""
        p = self._parameters
        reliability = min(track.most_reliable.reliability, observation.reliability)
        needed = p.needed_odds + p.reliable_needed_odds * reliability
        return max(needed, p.lost_needed_odds * math.log1p(gap)) if gap > p.follow_for else needed

    def _freshness(self, tracks: Sequence[Track], time: float) -> Array:
        gap = np.array([track.unseen_for(time) for track in tracks])
        return np.asarray(np.exp(-np.maximum(gap - self._parameters.fresh_for, 0) / self._parameters.freshness_decay))
