"""The paper's four fitness functions. Each takes (individuals, images) predictions, and gives a loss for each row."""

from collections.abc import Callable

import numpy as np

from bestshot.core.arrays import Array


def hinge(predicted: Array, truth: Array) -> Array:
    """Eq. 2 for one linear output, with the classes as -1 and 1."""
    return np.asarray(np.maximum(0, 1 - truth * predicted).mean(axis=1))


def smooth_l1(predicted: Array, truth: Array) -> Array:
    """Eq. 3."""
    error = np.abs(predicted - truth)
    return np.asarray(np.where(error < 1, error**2 / 2, error - 0.5).mean(axis=1))


def norm_in_norm(predicted: Array, truth: Array) -> Array:
    """Fig. 7: the L1 distance between the centred vectors at unit length, over 2√N."""
    return np.asarray(np.abs(standardised(predicted) - standardised(truth)).mean(axis=1) / 2)


def ranking(predicted: Array, truth: Array) -> Array:
    """Eq. 4, averaged over the pairs whose ratings differ.

    Predictions are standardised first: as printed, the loss has no margin, and constant predictions would be perfect.
    As max(0, -d) = (|d| - d) / 2, and both terms sum over all pairs from sorted values, no pair is ever formed.
    """
    values = standardised(predicted.astype(float))
    _, level, counts = np.unique(truth, return_inverse=True, return_counts=True)
    below = counts.cumsum() - counts
    total, place = len(truth), np.arange(len(truth))
    distances = np.sort(values, axis=1) @ (2 * place - total + 1)
    if len(counts) < total:  # less the pairs of equal ratings, sorted within each rating
        apart = 4 * np.sqrt(total) * level
        within = np.sort(values + apart, axis=1) - np.sort(apart)
        distances -= within @ (2 * (place - below.repeat(counts)) - counts.repeat(counts) + 1)
    leads = values @ (2 * below + counts - total)[level]
    losses = (distances - leads) / (total**2 - (counts**2).sum())
    return np.asarray(np.where(values.any(axis=1), losses, np.inf))


def standardised(values: Array) -> Array:
    centred = values - values.mean(axis=-1, keepdims=True)
    return np.asarray(centred / np.maximum(centred.std(axis=-1, keepdims=True), 1e-12))


FITNESSES: dict[str, Callable[[Array, Array], Array]] = {
    "hinge": hinge,
    "smooth-l1": smooth_l1,
    "norm-in-norm": norm_in_norm,
    "ranking": ranking,
}
IGNORE_SCALE = ("norm-in-norm", "ranking")
