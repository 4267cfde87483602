"""Fit the second opinion to the shipped ranker and recogniser. Run `models.ranker.faces` first.

python -m models.opinion.fit WORK bestshot/weights/opinion.json
"""

import sys
from pathlib import Path

import numpy as np

from bestshot.core.arrays import Array
from bestshot.core.progress import progress
from bestshot.inference.manifest import MANIFEST
from bestshot.inference.runtime import Network
from bestshot.quality.opinion import Regression, evidence
from bestshot.quality.ranker import Ranker
from models.ranker import critic
from models.ranker.faces import Labelled, load
from models.ranker.targets import SHARES, stress, validate, with_targets

_RIDGE, _STRESS = 0.03, 1.5
_BATCH = 32


def columns_of(labelled: Labelled) -> tuple[Array, int]:
    """Each face's evidence, and how many of its columns are not the recogniser's features."""
    ranker, recogniser, rows = Ranker(), Network(MANIFEST["recogniser"].path()), []
    for start in progress(range(0, len(labelled.faces), _BATCH), "evidence", "batch"):
        firsts = ranker.assess_aligned(labelled.faces.pixels[start : start + _BATCH].astype(np.float32))
        seen = recogniser(labelled.larger[start : start + _BATCH, None].astype(np.float32))
        rows.append(np.array(list(map(evidence, firsts, seen["quality"], seen["features"], strict=True)), np.float32))
    return np.concatenate(rows), rows[0].shape[1] - seen["features"].shape[1]


def main(work: Path, output: Path) -> None:
    labelled = load(work, SHARES)
    faces, utility = with_targets(labelled)
    columns, single = columns_of(labelled)
    first = columns[:, 0].copy()
    # The few columns that stand alone are enlarged, or the ridge would hold them down like the rest.
    scale = np.where(np.arange(columns.shape[1]) < single, 8, 1) / (columns.std(axis=0) + 1e-3)
    columns *= scale
    slopes, _ = critic.slopes(columns, faces.utility, faces.weight * stress(labelled) ** _STRESS, faces.group, _RIDGE)
    second, real = columns @ slopes, labelled.notes["set"] != "other"
    gain = first[real].std() / second[real].std()  # so that a quality means the same with it and without
    rows = np.isfinite(utility)
    for name, scores in (("the ranker", first), ("with the second opinion", second)):
        print(f"validation, {name}:", validate(scores[rows], utility[rows], faces.group[rows]))
    regression = Regression(
        fitted_for=[MANIFEST["ranker-int8"].label, MANIFEST["recogniser"].label],
        intercept=first[real].mean(dtype=float) - gain * second[real].mean(dtype=float),
        slopes=[float(f"{slope:.6g}") for slope in slopes * scale * gain],
    )
    output.write_text(regression.model_dump_json() + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
