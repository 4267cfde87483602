"""Table 3 of Lisin et al. on our data: four variants under one short budget, with three seeds each.

    python -m eval.ablation WORK [STEPS]

WORK holds the faces from `models.ranker.faces`. Finished runs are kept there, so the command can be resumed.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from scipy import stats

from bestshot import Settings
from bestshot.core.align import alignment
from bestshot.detection.stills import cropped_face
from bestshot.evaluation.dataset import read_tracks
from bestshot.evaluation.tracks import evaluate
from bestshot.pipeline.models import load_models
from bestshot.quality.ranker import network_input
from bestshot.training.fit import Plan, fit, outputs
from bestshot.training.losses import PAPER_POSE_WEIGHTS
from eval.tables import table
from models import sets
from models.ranker.faces import load
from models.ranker.targets import SHARES, with_targets

VARIANTS = {
    "Baseline": (False, False),
    "With the modified loss": (True, False),
    "With attributes": (False, True),
    "With both": (True, True),
}
SEEDS = (1, 2, 3)


def main(work: Path, steps: int) -> None:
    cv2.setNumThreads(1)
    faces, _ = with_targets(load(work, SHARES))
    tracks, finder = read_tracks(sets.shared() / "data" / "tracks-test"), load_models(Settings.checked({})).finder
    paths = [path for track in tracks for path in track.images]
    images = (sets.read(path) for path in paths)
    pixels = np.array([network_input(i, alignment(cropped_face(finder, i).landmarks_xy[0]), True) for i in images])
    rows = []
    for name, (margin, attributes) in VARIANTS.items():
        runs = []
        for seed in SEEDS:
            plan = Plan(
                steps,
                seed,
                recogniser_margin=margin,
                attributes=attributes,
                extra_heads=False,
                pose_weights=PAPER_POSE_WEIGHTS,
            )
            network = fit(faces, plan, work / f"ablation-{steps}-{margin:d}{attributes:d}-{seed}.npz")
            scores = dict(zip(paths, outputs(network, pixels, "scores")[:, 0], strict=True))
            runs.append([estimate.value for estimate in evaluate(tracks, scores).metrics.values()])
        half_widths = stats.sem(runs) * stats.t.ppf(0.975, len(SEEDS) - 1)
        rows.append(
            [name, *(f"{mean:.3f} ± {half:.3f}" for mean, half in zip(np.mean(runs, 0), half_widths, strict=True))]
        )
    table(
        f"tracks-test after {steps} steps, with 95% intervals over the seeds",
        ["Variant", "Best", "Worst", "Pair", "Regret"],
        rows,
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 600)
