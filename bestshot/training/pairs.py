"""Pair labels: reading them, finding the contradictions, and closing the rest under transitivity."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import csgraph, csr_array

from bestshot.core.arrays import Array
from bestshot.core.tables import read_table
from bestshot.evaluation.dataset import image_path

_IMPLIED_PER_IMAGE = 200
"""A fully ordered set implies a number of pairs that grows with its square, so only the nearest ones are taken."""


@dataclass(frozen=True)
class PairLabels:
    images: list[Path]
    people: list[str | None]
    pairs: Array
    """(P, 2) indices of the better image and the worse."""
    contradictions: list[str]


def read_pairs(table: Path) -> PairLabels:
    """`better,worse`, and optionally `person` where both images show that one person."""
    rows = read_table(table, ("better", "worse"))
    number: dict[Path, int] = {}
    people: dict[int, str] = {}
    pairs = np.empty((len(rows), 2), int)
    for index, row in enumerate(rows):
        pairs[index] = [number.setdefault(image_path(row, column), len(number)) for column in ("better", "worse")]
        if row.cells.get("person"):
            people |= dict.fromkeys(pairs[index].tolist(), row.text("person"))
    clash = contradictory(pairs, len(number))
    named = [
        str(row.fault(f"{row.text('better')} over {row.text('worse')} is contradicted by other pairs"))
        for row, clashes in zip(rows, clash, strict=True)
        if clashes
    ]
    return PairLabels(
        list(number), [people.get(i) for i in range(len(number))], closure(pairs[~clash], len(number)), named
    )


def contradictory(pairs: Array, count: int) -> Array:
    """Whether each pair lies on a cycle, such as a over b, b over c and c over a."""
    if not len(pairs):
        return np.zeros(0, bool)
    graph = csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    component = csgraph.connected_components(graph, connection="strong")[1]
    return np.asarray(component[pairs[:, 0]] == component[pairs[:, 1]])


def closure(pairs: Array, count: int) -> Array:
    """The pairs with those that they imply: a over b and b over c give a over c."""
    beats: list[list[int]] = [[] for _ in range(count)]
    for better, worse in np.unique(pairs, axis=0).tolist():
        beats[better].append(worse)
    closed = []
    for image, direct in enumerate(beats):
        reached, known = list(direct), set(direct)
        for worse in reached:
            if len(reached) >= len(direct) + _IMPLIED_PER_IMAGE:
                break
            reached += [further for further in beats[worse] if further not in known]
            known.update(beats[worse])
        closed.append(np.column_stack([np.full(len(reached), image, int), np.array(reached, int)]))
    return np.concatenate([np.empty((0, 2), int), *closed])
