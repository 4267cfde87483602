"""How much a recogniser gains when the worst images are removed (Lisin et al. 2020, fig. 6)."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bestshot.core.arrays import Array
from bestshot.core.errors import SourceError
from bestshot.core.files import replacing

FALSE_ACCEPT_RATE = 1e-4
REMOVED = np.linspace(0, 0.3, 31)
"""The shares of the images that are removed."""
_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Curve:
    verification_rate: Array
    """With the threshold set again at each step, on all the impostor pairs that remain."""
    area: float
    """The mean false non-match rate over the steps, at the threshold of the whole set. Lower is better."""


class Comparisons:
    """Every genuine pair of a set of faces, and the most alike of all its impostor pairs."""

    def __init__(self, embeddings: Array, people: Array) -> None:
        self._person = np.unique(people, return_inverse=True)[1]
        self.impostor_pairs = self._impostors_among(np.ones(len(people), bool))
        if self.impostor_pairs < 1 / FALSE_ACCEPT_RATE or len(set(people)) == len(people):
            raise SourceError(
                f"a false accept rate of {FALSE_ACCEPT_RATE} needs {1 / FALSE_ACCEPT_RATE:,.0f} pairs of "
                f"different people (there are {self.impostor_pairs:,}), and people with several images"
            )
        # Removal can only lower the number allowed, so this many holds every threshold but for a pathological set.
        wanted = int(200 * FALSE_ACCEPT_RATE * self.impostor_pairs) + 2000
        genuine, impostors = [], np.empty((0, 3))
        for start in range(0, len(people), _ROWS_AT_ONCE):
            cosines = embeddings[start : start + _ROWS_AT_ONCE] @ embeddings[start:].T
            later = np.triu(np.ones(cosines.shape, bool), 1)
            same = self._person[start : start + _ROWS_AT_ONCE, None] == self._person[start:]
            floor = impostors[-1, 2] if len(impostors) == wanted else -np.inf
            same_pairs, other_pairs = (
                np.column_stack([np.argwhere(chosen) + start, cosines[chosen]])
                for chosen in (later & same, later & ~same & (cosines > floor))
            )
            genuine.append(same_pairs)
            impostors = np.concatenate([impostors, other_pairs])
            impostors = impostors[np.argsort(-impostors[:, 2])[:wanted]]
        self._genuine, self._impostors = np.concatenate(genuine), impostors
        self.genuine_pairs = len(self._genuine)

    def curve(self, quality: Array) -> Curve:
        rank = np.argsort(np.argsort(quality, kind="stable"), kind="stable")
        whole = self._threshold(rank >= 0)
        rates, errors = [], []
        for share in REMOVED:
            kept = rank >= round(share * len(rank))
            genuine = _among(self._genuine, kept)
            rates.append((genuine > self._threshold(kept)).sum() / max(len(genuine), 1))
            errors.append((genuine <= whole).sum() / max(len(genuine), 1))
        return Curve(np.array(rates), float(np.trapezoid(errors, REMOVED) / REMOVED[-1]))

    def _threshold(self, kept: Array) -> float:
        cosines, allowed = _among(self._impostors, kept), int(FALSE_ACCEPT_RATE * self._impostors_among(kept))
        return float(cosines[allowed] if allowed < len(cosines) else self._impostors[-1, 2])

    def _impostors_among(self, kept: Array) -> int:
        counts = np.bincount(self._person[kept])
        return int(counts.sum() ** 2 - (counts**2).sum()) // 2


def _among(pairs: Array, kept: Array) -> Array:
    return np.asarray(pairs[kept[pairs[:, :2].astype(int)].all(axis=1), 2])


def plot(curves: Mapping[str, Curve], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        axes.plot(100 * REMOVED, 100 * curve.verification_rate, label=name)
    axes.set(xlabel="Worst images removed, %", ylabel=f"Verification rate at FAR {FALSE_ACCEPT_RATE}, %")
    axes.grid(alpha=0.3)
    axes.legend()
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=130)
