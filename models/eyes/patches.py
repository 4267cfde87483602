"""Cut eyes from FairFace, each as it is and with its lid lowered along MediaPipe's face mesh.

    python -m models.eyes.patches SETS WORK

The mesh finds the lids well, but gives a closed eye the opening of a narrow one. So the label is not that opening, but
the share of it that is left.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from bestshot.core.align import alignment, warp
from bestshot.core.arrays import Array, Image
from bestshot.core.files import replacing
from bestshot.core.pixels import as_grey
from bestshot.core.progress import progress
from models import sets, teachers

CANVAS = 48
_FACES = 14_000
_FAIRFACE_BOX = np.array([25.0, 20, 174, 195])
LIDS = (
    ((33, 246, 161, 160, 159, 158, 157, 173, 133), (33, 7, 163, 144, 145, 153, 154, 155, 133)),
    ((362, 398, 384, 385, 386, 387, 388, 466, 263), (362, 382, 381, 380, 374, 373, 390, 249, 263)),
)
"""For each eye, the mesh's points along its upper and its lower lid, from left to right."""
_NOSE_AND_MOUTH = [1, 61, 291]
_ZOOM = 2


def lowered(patch: Image, upper: Array, lower: Array, share: float) -> Image:
    """With the upper lid drawn down by that share of the way to the lower one."""
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) + 0.5 for side in patch.shape[1::-1]))
    top, bottom = (np.interp(x[0], *lid[lid[:, 0].argsort()].T) for lid in (upper, lower))
    drop = np.maximum(bottom - top, 0) * share
    fold, lashes = top - 0.4 * np.ptp(upper[:, 0]), top - 0.08 * np.ptp(upper[:, 0])
    skin = fold + (y - fold) * (lashes - fold) / (lashes + drop - fold)  # it stretches, and the lashes only move
    source = np.select([y < fold, y < lashes + drop, y < top + drop], [y, skin, y - drop], y)
    return cv2.remap(patch, x - 0.5, source.astype(np.float32) - 0.5, cv2.INTER_LINEAR)


def main(folder: Path, work: Path) -> None:
    cv2.setNumThreads(1)
    mesh, rng, patches, shares = teachers.FaceMesh(), np.random.default_rng(0), [], []
    for path in progress(list(sets.fairface(folder, "train"))[:_FACES], "eyes", "face"):
        colour = sets.read(path, colour=True)
        points = mesh(colour, _FAIRFACE_BOX)
        if points is None:
            continue
        middles = np.array([points[[*upper, *lower]].mean(axis=0) for upper, lower in LIDS])
        matrix = alignment(np.concatenate([middles, points[_NOSE_AND_MOUTH]]))
        aligned = points @ matrix[:, :2].T + matrix[:, 2]
        for lids, corner in zip(LIDS, middles @ matrix[:, :2].T + matrix[:, 2] - CANVAS / 2, strict=True):
            upper, lower = ((aligned[list(lid)] - corner) * _ZOOM for lid in lids)
            width = np.linalg.norm(upper[-1] - upper[0])
            if width < 11 * _ZOOM:  # the far eye of a turned head, which the mesh only guesses
                continue
            patch = warp(as_grey(colour), matrix, _ZOOM * CANVAS, (corner[0], corner[1], CANVAS), extend=True)
            share = float(rng.choice([rng.uniform(0, 0.9), rng.uniform(0.9, 1.15)]))
            for image, left in ((patch, 1), (lowered(patch, upper, lower, share), 1 - share)):
                patches.append(cv2.resize(image, (CANVAS, CANVAS), interpolation=cv2.INTER_AREA))
                shares.append(left)
    with replacing(work / "eyes.npz") as temporary:
        np.savez(temporary, patches=patches, shares=shares)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
