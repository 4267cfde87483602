"""Train the shipped ranker from a random start. Run `models.ranker.faces` first.

python -m models.ranker.train WORK bestshot/weights/ranker.onnx
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.isotonic import IsotonicRegression

from bestshot.core.arrays import Array
from bestshot.evaluation.metrics import grades_from_utility, judge, summarise
from bestshot.training.faceset import FaceSet, members, recognition_utility
from bestshot.training.fit import Plan, fit, outputs
from bestshot.training.network import export
from models import recipe
from models.quantise import quantise
from models.ranker import critic

SHARES = {
    "chokepoint": 0.2,
    "pointing04": 0.06,
    "yaleb": 0.05,
    "cfp": 0.24,
    "lfw": 0.12,
    "mtfl": 0.16,
    "celebamask": 0.025,
    "wider": 0.1,
    "rmfd": 0.015,
    "other": 0.03,
}
CRITIC_SHARE = 0.7


def labelled(work: Path) -> tuple[FaceSet, Array]:
    """The faces with their targets and weights, and the teacher's utility for the validation people's faces."""
    faces, notes = FaceSet.load(work / "faces.npz"), np.load(work / "notes.npy")
    utility, is_face, original = recognition_utility(faces), notes["set"] != "other", notes["original"]
    weight = _weights(faces, notes)
    columns = critic.evidence(np.load(work / "activity.npy"), notes["lightqnet"], faces.pose)
    stress = np.where(notes["set"] == "chokepoint", np.where(faces.original, 24, 4), 1)  # the only real tracks
    opinion = critic.predict(columns, utility, weight * stress, faces.group)

    # A person with one photo has no reference. The original's utility is then the critic's guess, and an augmented
    # copy keeps the share of it that other people's copies keep at the same likeness to their originals.
    likeness = np.einsum("ij,ij->i", faces.embedding, faces.embedding[original], dtype=np.float32)
    known = (utility[original] > 0.3) & ~notes["validation"]
    kept = IsotonicRegression(out_of_bounds="clip").fit(likeness[known], utility[known] / utility[original][known])
    measured = np.where(np.isfinite(utility), utility, opinion[original] * kept.predict(likeness))
    target = (1 - CRITIC_SHARE) * measured + CRITIC_SHARE * opinion
    target = np.where(notes["faulty"], 0.7 * target, target * is_face)
    faces = replace(
        faces,
        utility=target,
        weight=weight,
        face=np.where(is_face & (likeness < 0.25), np.nan, faces.face).astype(np.float32),  # nothing of it is left
        # A set of a few people would teach it that everyone on such a camera is one of them.
        recognisable=is_face & ~np.isin(notes["set"], ["chokepoint", "pointing04", "yaleb"]) & (likeness > 0.35),
    )
    return faces, np.where(notes["validation"], utility, np.nan)


def _weights(faces: FaceSet, notes: Array) -> Array:
    weight = np.where(faces.original, 1.5, 1.0) * ~notes["validation"]
    for rows in members(faces.group):
        if notes["set"][rows[0]] == "lfw":  # it has hundreds of photos of a few people
            weight[rows] *= min(1, 70 / len(rows))
    for name, share in SHARES.items():
        weight[notes["set"] == name] *= share / weight[notes["set"] == name].sum()
    return np.asarray(weight)


def validate(scores: Array, utility: Array, group: Array) -> dict[str, float]:
    """The metrics on short tracks drawn evenly from the validation people's walks."""
    outcomes = []
    for walk in (rows[aligned::2] for rows in members(group) for aligned in (0, 1)):  # each frame is aligned twice
        stride = max(len(walk) // 8, 1)
        for track in (walk[start::stride] for start in range(stride) if len(walk) >= 5):
            outcomes.append(judge(scores[track], grades_from_utility(utility[track]), utility[track]))
    return {name: round(estimate.value, 4) for name, estimate in summarise(outcomes, [""] * len(outcomes)).items()}


def write_quantised(model: Path, faces: FaceSet) -> None:
    """The first layer has one channel, and is no quicker in integers."""
    rows = np.random.default_rng(0).choice(len(faces), (20, 100), p=faces.weight / faces.weight.sum())
    quantise(model, model.with_stem(f"{model.stem}-int8"), faces.pixels[rows][:, :, None], first_convolution=1)


def main() -> None:
    options = recipe.start(__doc__, steps=27_000)
    faces, utility = labelled(options.work)
    plan = Plan(options.steps, device=options.device, head_start=True)
    network = fit(faces, plan, options.work / f"ranker-{options.steps}.npz")
    rows = np.isfinite(utility)
    print(
        "validation:", validate(outputs(network, faces.pixels[rows], "scores")[:, 0], utility[rows], faces.group[rows])
    )
    export(network, options.output, face=True, appearance=True)
    write_quantised(options.output, faces)


if __name__ == "__main__":
    main()
