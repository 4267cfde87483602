"""From features and ratings to a linear model: the SVM, and the genetic algorithm that starts from it."""

from collections.abc import Sequence

import numpy as np
from sklearn.svm import SVC, SVR

from bestshot.aesthetics.fitness import IGNORE_SCALE
from bestshot.aesthetics.genetic import Chromosome, evolve
from bestshot.core.arrays import Array


def is_binary(scores: Array) -> bool:
    return len(np.unique(scores)) == 2


def classes(scores: Array) -> Array:
    """-1 or 1: binary labels as they are, and other ratings split as near to the median as their ties allow."""
    values, counts = np.unique(scores, return_counts=True)
    split = float(values[np.abs(counts.cumsum()[:-1] - len(scores) / 2).argmin()])
    return np.where(scores > split, 1.0, -1.0)


class Learner:
    """Holds one training set, standardised so that each extractor has an equal say. Its models take raw features."""

    def __init__(self, blocks: Sequence[Array], truth: Array, classify: bool) -> None:
        self._truth = truth
        self._mean = np.concatenate([block.mean(axis=0) for block in blocks])
        # The floor keeps a feature that almost never fires from swamping the rest when it does.
        spreads = [
            (block.std(axis=0) + 0.1 * block.std(axis=0).mean() + 1e-9) * block.shape[1] ** 0.5 for block in blocks
        ]
        self._spread = np.concatenate(spreads) * len(blocks) ** 0.5
        self._features = ((np.hstack(blocks) - self._mean) / self._spread).astype(np.float32)
        centre, scale = (0.0, 1.0) if classify else (truth.mean(), truth.std() or 1.0)
        machine = SVC(kernel="precomputed", C=3) if classify else SVR(kernel="precomputed", C=3)
        machine.fit(self._features @ self._features.T, (truth - centre) / scale)
        weights = machine.dual_coef_[0] @ self._features[machine.support_] * scale
        self._start = Chromosome(
            np.ones(len(weights), bool), weights.astype(np.float32), machine.intercept_[0] * scale + centre
        )

    def svm(self) -> Chromosome:
        return self._for_raw_features(self._start)

    def genetic(self, fitness: str, seed: int) -> tuple[Chromosome, list[float]]:
        best, history = evolve(self._start, self._features, self._truth, fitness, seed)
        predicted = best.predict(self._features)
        if fitness in IGNORE_SCALE and np.ptp(predicted):
            slope, intercept = np.polyfit(predicted.astype(float), self._truth, 1)
            best = Chromosome(best.mask, best.weights * slope, best.bias * slope + intercept)
        return self._for_raw_features(best), history

    def _for_raw_features(self, model: Chromosome) -> Chromosome:
        weights = model.weights.astype(float) / self._spread
        return Chromosome(model.mask, weights, float(model.bias - (model.mask * weights) @ self._mean))
