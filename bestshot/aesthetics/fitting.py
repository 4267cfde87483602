"""`bestshot aesthetics fit`: from rated features to a scorer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedKFold

from bestshot.aesthetics.extractors import Recorded, Region
from bestshot.aesthetics.learning import Learner, classes, is_binary
from bestshot.aesthetics.protocol import Method, held_out
from bestshot.aesthetics.ratings import Rated
from bestshot.aesthetics.scorer import Scorer

_FOLDS = 3


@dataclass(frozen=True)
class Contest:
    """How the two methods did on ratings that they had not seen."""

    measure: str
    svm: float
    genetic: float

    @property
    def genetic_wins(self) -> bool:
        return self.genetic > self.svm


def fit_scorer(
    rated: Rated, extractors: Sequence[Recorded], region: Region, fitness: str | None, seed: int
) -> tuple[Scorer, Contest | None]:
    """The winner is fitted on all the ratings. Binary ratings get the hinge by default, others norm-in-norm.

    If the ratings are too lopsided to hold any out, there is no contest, and the SVM is kept.
    """
    scores = rated.scores
    fitness = fitness or ("hinge" if is_binary(scores) else "norm-in-norm")
    labels, classify = classes(scores), fitness == "hinge"
    contest, learner = _contest(rated, fitness, seed), Learner(rated.blocks, labels if classify else scores, classify)
    genetic = bool(contest and contest.genetic_wins)
    model = learner.genetic(fitness, seed)[0] if genetic else learner.svm()
    # The hinge's -1 and 1 become the mean ratings of the two classes.
    low, high = (scores[labels < 0].mean(), scores[labels > 0].mean()) if classify else (-1, 1)
    weights, bias = model.mask * model.weights * (high - low) / 2, (model.bias * (high - low) + high + low) / 2
    scorer = Scorer(
        kind="bestshot.aesthetics",
        format=1,
        region=region,
        fitness=fitness if genetic else "svm",
        extractors=list(extractors),
        bias=bias,
        weights=[float(f"{weight:.7g}") for weight in weights],
    )
    return scorer, contest


def _contest(rated: Rated, fitness: str, seed: int) -> Contest | None:
    labels, classify = classes(rated.scores), fitness == "hinge"
    if min((labels > 0).sum(), (labels < 0).sum()) < _FOLDS:
        return None
    by_person = rated.people is not None and len(set(rated.people)) >= _FOLDS
    splitter = (GroupKFold if by_person else StratifiedKFold)(_FOLDS, shuffle=True, random_state=seed)
    splits = list(splitter.split(labels, labels, rated.people if by_person else None))
    if any(not np.ptp(labels[training]) for training, _ in splits):
        return None
    blocks, measure = tuple(range(len(rated.blocks))), "gcr" if classify else "srocc"
    results = held_out(rated, [Method(classify, blocks, None), Method(classify, blocks, fitness)], [splits], seed)
    return Contest(measure.upper(), *(result.record()[measure] for result in results))
