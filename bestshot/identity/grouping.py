"""Which person a visit belongs to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bestshot.core.arrays import Array
from bestshot.identity.index import Index
from bestshot.identity.threshold import Threshold

LATEST_VISITS = 20
"""Visits are grouped as they end, so one that overlaps a new visit is among this many of its person's latest."""


class Span(NamedTuple):
    """When a visit was."""

    id: str
    clock: str
    """Visits with the same one are from one camera, and their times can be compared."""
    first_seen: float
    last_seen: float

    def overlaps(self, other: Span) -> bool:
        return self.clock == other.clock and self.first_seen <= other.last_seen and other.first_seen <= self.last_seen


def choose_person(
    visit: Span, people: Sequence[str], similarity: Array, threshold: float, spans_of: Callable[[str], Iterable[Span]]
) -> str:
    """The person of the most alike earlier visit, or else the visit's own id. `people` has each earlier visit's."""
    alike = np.argsort(-similarity)[: (similarity >= threshold).sum()]
    for person in dict.fromkeys(people[int(row)] for row in alike):
        if not any(map(visit.overlaps, spans_of(person))):  # faces seen together are two people, however alike
            return person
    return visit.id


class Grouping:
    """People in memory, for a run that stores nothing."""

    def __init__(self, threshold: Threshold) -> None:
        self._threshold, self._index = threshold, Index()
        self._vectors: list[Array] = []
        self._people: list[str] = []
        self._spans: dict[str, list[Span]] = defaultdict(list)

    def add(self, visit: Span, vector: Array) -> str:
        rows = self._index.candidates(vector)
        person = choose_person(
            visit,
            [self._people[row] for row in rows],
            np.array([self._vectors[row] @ vector for row in rows]),
            self._threshold.among(len(self._index)),
            lambda person: self._spans[person][-LATEST_VISITS:],
        )
        self._index.add(np.array([len(self._index)]), vector[None])
        self._vectors.append(vector)
        self._people.append(person)
        self._spans[person].append(visit)
        return person
