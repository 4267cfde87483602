"""The paper's evaluation: repeated ten-fold cross-validation, or one set against another."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import rankdata
from sklearn.model_selection import GroupKFold, StratifiedKFold

from bestshot.aesthetics.extractors import ROLES
from bestshot.aesthetics.fitness import standardised
from bestshot.aesthetics.learning import Learner, classes, is_binary
from bestshot.aesthetics.ratings import Rated
from bestshot.core.arrays import Array
from bestshot.core.errors import SourceError
from bestshot.core.files import replacing
from bestshot.core.progress import progress

FOLDS = 10
ALL_FEATURES = tuple(range(len(ROLES)))


@dataclass(frozen=True)
class Method:
    classify: bool
    blocks: tuple[int, ...]
    fitness: str | None
    """None is the SVM alone."""


@dataclass(frozen=True)
class Result:
    method: Method
    truth: Array
    predicted: Array
    """(rounds, images): each prediction comes from a model that never saw the image."""
    features: float
    """How many the models used, on average."""

    def record(self) -> dict[str, Any]:
        method = self.method
        rounds = [metrics(predicted, self.truth, method.classify) for predicted in self.predicted]
        return {
            "task": "classification" if method.classify else "regression",
            "method": "GA" if method.fitness else "SVM" if method.classify else "SVR",
            "fitness": method.fitness,
            "extractors": [ROLES[block] for block in method.blocks],
            "features": round(self.features),
            "images": len(self.truth),
            **{name: float(np.mean([each[name] for each in rounds])) for name in rounds[0]},
            "spread": {name: float(np.std([each[name] for each in rounds])) for name in rounds[0]},
        }


def metrics(predicted: Array, truth: Array, classify: bool) -> dict[str, float]:
    if classify:
        high, wanted = predicted > 0, truth > 0
        return {
            "gcr": float((high == wanted).mean()),
            "f1": float(2 * (high & wanted).sum() / (high.sum() + wanted.sum())),
        }
    pairs = {"plcc": (predicted, truth), "srocc": (rankdata(predicted), rankdata(truth))}
    return {name: float((standardised(x) * standardised(y)).mean()) for name, (x, y) in pairs.items()}


def methods(binary: bool, fitnesses: Sequence[str], ablation: bool) -> list[Method]:
    subsets = [subset for size in (1, 2) for subset in combinations(ALL_FEATURES, size)] * ablation + [ALL_FEATURES]
    chosen = [Method(True, subset, None) for subset in subsets] + [Method(True, ALL_FEATURES, "hinge")]
    if not binary:
        chosen += [Method(False, subset, None) for subset in subsets]
        chosen += [Method(False, ALL_FEATURES, fitness) for fitness in fitnesses]
    return chosen


def folds(rated: Rated, seed: int) -> list[tuple[Array, Array]]:
    """Training and test rows. Where people are named, each person is on one side only."""
    labels = classes(rated.scores)
    if rated.people is None:
        if min((labels > 0).sum(), (labels < 0).sum()) < FOLDS:
            raise SourceError(f"too few ratings for {FOLDS} folds: each of the high and the low class needs {FOLDS}")
        return list(StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(labels, labels))
    if len(set(rated.people)) < FOLDS:
        raise SourceError(f"too few people for {FOLDS} folds; leave out the person column to split by image")
    splits = list(GroupKFold(FOLDS, shuffle=True, random_state=seed).split(labels, groups=rated.people))
    if any(not np.ptp(labels[training]) for training, _ in splits):
        raise SourceError("all the high or all the low ratings belong to the people of one fold")
    return splits


def cross_validate(rated: Rated, chosen: list[Method], rounds: int, seed: int) -> list[Result]:
    return held_out(rated, chosen, [folds(rated, seed + number) for number in range(rounds)], seed)


def held_out(rated: Rated, chosen: list[Method], rounds: list[list[tuple[Array, Array]]], seed: int) -> list[Result]:
    """Each round's test rows cover every image once."""
    splits = [(number, *split) for number, each in enumerate(rounds) for split in each]
    tasks = (
        delayed(_fit_and_predict)(rated, training, [block[test] for block in rated.blocks], chosen, seed + index)
        for index, (_, training, test) in enumerate(splits)
    )
    predicted, used = np.empty((len(chosen), len(rounds), len(rated.scores))), np.zeros(len(chosen))
    outcomes = progress(Parallel(-1, return_as="generator")(tasks), "folds", "fold", len(splits))
    for (number, _, test), (predictions, features) in zip(splits, outcomes, strict=True):
        predicted[:, number, test] = predictions
        used += features / len(splits)
    return [Result(m, _truth(rated, m), predicted[row], used[row]) for row, m in enumerate(chosen)]


def across(training: Rated, test: Rated, chosen: list[Method], seed: int) -> list[Result]:
    chosen = [method for method in chosen if method.classify or not is_binary(test.scores)]
    predicted, used = _fit_and_predict(training, np.arange(len(training.scores)), test.blocks, chosen, seed)
    return [Result(m, _truth(test, m), row[None], count) for m, row, count in zip(chosen, predicted, used, strict=True)]


def _truth(rated: Rated, method: Method) -> Array:
    return classes(rated.scores) if method.classify else rated.scores


def _fit_and_predict(
    rated: Rated, rows: Array, test: list[Array], chosen: list[Method], seed: int
) -> tuple[Array, Array]:
    predictions, used = [], []
    for method in chosen:
        learner = Learner(
            [rated.blocks[block][rows] for block in method.blocks], _truth(rated, method)[rows], method.classify
        )
        model = learner.genetic(method.fitness, seed)[0] if method.fitness else learner.svm()
        predictions.append(model.predict(np.hstack([test[block] for block in method.blocks])))
        used.append(model.mask.sum())
    return np.array(predictions), np.array(used)


def scatter(result: Result, path: Path) -> None:
    from matplotlib.figure import Figure

    truth, predicted = np.tile(result.truth, len(result.predicted)), result.predicted.ravel()
    figure = Figure(figsize=(5, 5), layout="constrained")
    axes = figure.subplots()
    axes.scatter(truth, predicted, s=8, alpha=0.35, linewidths=0)
    ends = np.array([truth.min(), truth.max()])
    axes.plot(ends, np.polyval(np.polyfit(truth, predicted, 1), ends), color="tab:red")
    axes.set(xlabel="Rating", ylabel="Prediction", title=f"GA with {result.method.fitness} fitness")
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=130)
