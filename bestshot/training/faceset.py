"""Training faces with their labels, as parallel arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bestshot.core.arrays import Array, unit
from bestshot.training.augment import Sample


@dataclass(frozen=True)
class FaceSet:
    """One row a face. NaN is an unknown label, which teaches nothing."""

    pixels: Array
    blur: Array
    dimness: Array
    hidden: Array
    pose: Array
    person: Array
    """Faces of one person share a number."""
    occasion: Array
    """A person's faces from one photo or one walk share a number."""
    group: Array
    """Faces that are most worth comparing, such as a track's, share a number."""
    original: Array
    """False for an augmentation."""
    embedding: Array
    """A recogniser's unit vector; no columns if there is no recogniser."""
    utility: Array
    """Higher is better. It orders two faces when they differ by more than the least gap."""
    face: Array
    """0 for something that a detector could take for a face, otherwise 1."""
    weight: Array
    """How often the face is drawn."""
    recognisable: Array
    """Whether the face teaches the appearance head."""
    pairs: Array = field(default_factory=lambda: np.empty((0, 2), int))
    """Rows of a better face and a worse one, labelled directly."""
    least_gap: Array = field(default_factory=lambda: np.array([0.025, 0.08]))
    """For two faces of one person, and of different people."""

    def __len__(self) -> int:
        return len(self.pixels)

    @classmethod
    def stack(cls, rows: Sequence[dict[str, Any]]) -> FaceSet:
        return cls(**{name: np.array([row[name] for row in rows]) for name in rows[0]})


def row(
    sample: Sample,
    *,
    person: int,
    occasion: int,
    group: int,
    original: bool,
    pose: Array,
    embedding: Array | None = None,
    utility: float = np.nan,
    face: bool = True,
) -> dict[str, Any]:
    return {
        "pixels": sample.pixels,
        "blur": np.float32(sample.blur),
        "dimness": np.float32(sample.dimness),
        "hidden": sample.hidden.astype(np.float32),
        "pose": pose.astype(np.float32),
        "person": person,
        "occasion": occasion,
        "group": group,
        "original": original,
        "embedding": np.empty(0, np.float16) if embedding is None else embedding.astype(np.float16),
        "utility": utility,
        "face": np.float32(face),
        "weight": 1.0,
        "recognisable": face and embedding is not None,
    }


def members(labels: Array) -> list[Array]:
    """The rows that share each label, in the labels' order."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def recognition_utility(faces: FaceSet) -> Array:
    """Each face's cosine to its person's mean embedding from other occasions; NaN where there is none.

    The mean favours the originals that agree with the rest, as an enrolled portrait would.
    """
    utility = np.full(len(faces), np.nan)
    for rows in members(faces.person):
        embedding, original = faces.embedding[rows].astype(np.float32), faces.original[rows]
        occasions, occasion = np.unique(faces.occasion[rows], return_inverse=True)
        if len(occasions) > 1:
            trust = original * np.maximum(embedding @ unit(embedding[original].sum(axis=0)), 0.01) ** 4
            sums = np.zeros((len(occasions), embedding.shape[1]))
            np.add.at(sums, occasion, embedding * trust[:, None])
            utility[rows] = (embedding * unit(sums.sum(axis=0) - sums)[occasion]).sum(axis=1)
    return utility
