"""Batches for the siamese network.

A batch is a few bundles of faces. Every labelled pair within a bundle is trained on, so one pass through the network
serves about seven pairs a face; and a bundle is augmented as one, so both faces of a pair are changed alike.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from bestshot.core.arrays import Array
from bestshot.quality.regions import MIRRORED
from bestshot.training import degrade
from bestshot.training.faceset import FaceSet, members

BUNDLE = 16
_FROM_ONE_GROUP = 8
_SHIFT = 1


@dataclass(frozen=True)
class Batch:
    rows: Array
    """(bundles, faces) rows of the face set. The pair arrays are (bundles, faces, faces)."""
    pixels: Array
    pose: Array
    hidden: Array
    better: Array
    sharper: Array
    better_lit: Array
    same_person: Array
    similarity: Array


class Bundles:
    def __init__(self, faces: FaceSet) -> None:
        self._faces = faces
        self._groups = members(faces.group)
        weights = np.array([faces.weight[rows].sum() for rows in self._groups])
        self._bounds = weights.cumsum() / weights.sum()
        self._pair_keys = np.sort(faces.pairs @ (len(faces), 1))

    def draw(self, count: int, rng: np.random.Generator) -> Batch:
        faces = self._faces
        rows = np.array([self._bundle(rng) for _ in range(count)])
        pixels, pose, hidden = faces.pixels[rows], faces.pose[rows], faces.hidden[rows]
        mirrored = rng.random(rows.shape) < 0.5
        pixels[mirrored], hidden[mirrored] = pixels[mirrored, :, ::-1], hidden[mirrored][:, MIRRORED]
        pose[mirrored] *= (-1, 1, -1)
        pixels = np.array([augment(misaligned(bundle, rng), rng) for bundle in pixels])
        same_person = _leads(faces.person[rows]) == 0
        better = _leads(faces.utility[rows]) > np.where(same_person, *faces.least_gap)
        if len(self._pair_keys):
            keys = rows[:, :, None] * len(faces) + rows[:, None, :]
            better |= self._pair_keys[self._pair_keys.searchsorted(keys) % len(self._pair_keys)] == keys
        embedding = faces.embedding[rows].astype(np.float32)
        return Batch(
            rows,
            pixels.reshape(-1, 1, *pixels.shape[2:]),
            pose.reshape(rows.size, -1),
            hidden.reshape(rows.size, -1),
            better,
            sharper=_leads(-np.log(faces.blur[rows])) > 0.35,
            better_lit=_leads(-faces.dimness[rows]) > 0.6,
            same_person=same_person,
            similarity=embedding @ embedding.swapaxes(1, 2),
        )

    def _bundle(self, rng: np.random.Generator) -> list[int]:
        pairs = self._faces.pairs
        rows = pairs[rng.integers(len(pairs), size=BUNDLE * 3 // 8)].ravel().tolist() if len(pairs) else []
        while len(rows) < BUNDLE:
            rows += rng.permutation(self._groups[self._bounds.searchsorted(rng.random())])[:_FROM_ONE_GROUP].tolist()
        return rows[:BUNDLE]


def _leads(values: Array) -> Array:
    return np.asarray(values[:, :, None] - values[:, None, :])


def misaligned(pixels: Array, rng: np.random.Generator) -> Array:
    """Each face as a detector's other, equally good landmarks would have aligned it.

    This error, like mirroring, is drawn for each face: the frames of a track don't share it, and the network can only
    learn to ignore what differs within a pair.
    """
    side = pixels.shape[-1]
    moved = []
    for image, error in zip(
        pixels, rng.normal(size=(len(pixels), 5)) * rng.uniform(0.3, 1.3, (len(pixels), 1)), strict=True
    ):
        linear = np.eye(2) * (1 + 0.06 * error[0]) + np.array(
            [[0.03 * error[1], -0.05 * error[2]], [0.05 * error[2], 0]]
        )
        matrix = np.column_stack([linear, (side / 2 - linear.sum(axis=1) * side / 2) + error[3:5] * (1.3, 1.8)])
        moved.append(
            cv2.warpAffine(image, matrix, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        )
    return np.array(moved)


def augment(pixels: Array, rng: np.random.Generator) -> Array:
    """One random crop, tone, blur and noise for all the (faces, side, side) images."""
    count, side, _ = pixels.shape
    top, left = rng.integers(2 * _SHIFT + 1, size=2)
    margins = ((0, 0), (_SHIFT, _SHIFT), (_SHIFT, _SHIFT))
    strip = np.pad(pixels, margins, "edge").reshape(-1, side + 2 * _SHIFT)
    if rng.random() < 0.1:
        strip = degrade.defocus(strip, rng.uniform(0.3, 0.6))
    strip = degrade.tone(strip, np.exp(rng.normal(0, 0.15)), np.exp(rng.normal(0, 0.2)), rng.uniform(-3, 8))
    cropped = strip.reshape(count, side + 2 * _SHIFT, -1)[:, top : top + side, left : left + side]
    grain = rng.normal(0, rng.uniform(0, 2) * (rng.random() < 0.3), (side, side))
    return np.array([cv2.add(image, grain, dtype=cv2.CV_8U) for image in cropped])
