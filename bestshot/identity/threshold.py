"""The cosine from which two faces are taken for one person's."""

import math
from dataclasses import dataclass

from bestshot.config.settings import PeopleSettings
from bestshot.inference.manifest import Weights

_FEWEST = 20
"""Faces from one camera are more alike than those that the rates were measured on, so a few count as this many."""
_HIGHEST = 0.9


@dataclass(frozen=True)
class Threshold:
    weights: Weights
    settings: PeopleSettings

    def among(self, count: int) -> float:
        """So that a stranger matches any of `count` faces no more often than `false_match_rate`."""
        known = self.weights.thresholds
        if self.settings.same_person is not None or "same_person" in known:
            return self.settings.same_person or known["same_person"]
        tenfolds = math.log10(max(count, _FEWEST) / self.settings.false_match_rate) - 3
        return min(known["one_in_1000"] + known["tenfold_rarer"] * tenfolds, _HIGHEST)
