"""Finds the few vectors that may be alike among very many, from one bit of each number."""

import numpy as np

from bestshot.core.arrays import Array

_CANDIDATES = 256
"""Among 100,000 vectors of 256 numbers, this many nearly always hold one whose cosine is 0.55 or more."""


class Index:
    """Two vectors' signs differ in a share of places that is their angle over π. That takes 1/32 of the memory."""

    def __init__(self) -> None:
        self._ids: Array = np.empty(0, np.int64)
        self._signs: Array = np.empty((0, 0), np.uint64)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, ids: Array, vectors: Array) -> None:
        signs, end = _signs(vectors), self._count + len(ids)
        if end > len(self._ids):
            grown = np.zeros((len(signs), 2 * end), np.uint64)
            grown[: len(self._signs), : self._count] = self._signs[:, : self._count]
            self._ids, self._signs = np.resize(self._ids, 2 * end), grown
        self._ids[self._count : end], self._signs[:, self._count : end], self._count = ids, signs, end

    def candidates(self, vector: Array) -> list[int]:
        """The ids of those that are worth comparing in full."""
        ids = self._ids[: self._count]
        if self._count > _CANDIDATES:
            differing = np.bitwise_count(self._signs[:, : self._count] ^ _signs(vector[None])).sum(0, np.uint16)
            ids = ids[np.argpartition(differing, _CANDIDATES)[:_CANDIDATES]]
        return list(ids.tolist())


def _signs(vectors: Array) -> Array:
    """A column of 64-bit words for each vector."""
    bits = np.pad(vectors > 0, ((0, 0), (0, -vectors.shape[1] % 64)))
    return np.packbits(bits, axis=1).view(np.uint64).T
