"""Best Shot, Worst Shot and Pair Accuracy (Lisin et al. 2020, section 6), and regret."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bestshot.core.arrays import Array

GRADES = {"worst": 0, "normal": 1, "best": 2}
BEST, WORST = GRADES["best"], GRADES["worst"]
_NAMES = ("best_shot_accuracy", "worst_shot_accuracy", "pair_accuracy", "regret")
_RESAMPLES = 2000


@dataclass(frozen=True)
class Outcome:
    """How the scores did on one track. A tie between a right frame and a wrong one counts as wrong."""

    best: bool
    worst: bool
    right_pairs: int
    pairs: int
    regret: float
    """The highest utility less the chosen frame's; NaN without utilities."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    """`low` to `high` is the 95% bootstrap interval."""


def judge(scores: Array, grades: Array, utility: Array | None = None) -> Outcome:
    top, bottom = scores == scores.max(), scores == scores.min()
    better = grades[:, None] > grades[None]
    return Outcome(
        best=bool((grades[top] == BEST).all()),
        worst=bool((grades[bottom] == WORST).all()),
        right_pairs=int((better & (scores[:, None] > scores[None])).sum()),
        pairs=int(better.sum()),
        regret=np.nan if utility is None else float(utility.max() - utility[top].min()),
    )


def summarise(outcomes: Sequence[Outcome], clusters: Sequence[str]) -> dict[str, Estimate]:
    """The metrics over all tracks. Tracks of one cluster, such as a person, are resampled together."""
    names, cluster = np.unique(clusters, return_inverse=True)
    sums = np.zeros((len(names), 6))
    np.add.at(sums, cluster, [(o.best, o.worst, o.right_pairs, o.regret, o.pairs, 1) for o in outcomes])

    def metrics(totals: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return np.asarray(totals[..., :4] / totals[..., [5, 5, 4, 5]])

    rng = np.random.default_rng(0)
    counts = (np.bincount(rng.integers(len(sums), size=len(sums)), minlength=len(sums)) for _ in range(_RESAMPLES))
    resampled = metrics(np.array([drawn @ sums for drawn in counts]))
    return {
        name: Estimate(float(value), *np.nanpercentile(draws, [2.5, 97.5]).tolist())
        for name, value, draws in zip(_NAMES, metrics(sums.sum(axis=0)), resampled.T, strict=True)
        if np.isfinite(value)
    }


def grades_from_utility(utility: Array) -> Array:
    """Best and worst are the frames within a tenth of the track's range from its top and its bottom."""
    near = np.ptp(utility) / 10
    return np.select([utility >= utility.max() - near, utility <= utility.min() + near], [BEST, WORST], 1)
