"""What the ranker is to say of each training face, and how that is checked on the validation people."""

from dataclasses import replace

import numpy as np
from sklearn.isotonic import IsotonicRegression

from bestshot.core.arrays import Array
from bestshot.evaluation.metrics import grades_from_utility, judge, summarise
from bestshot.training.faceset import FaceSet, members, recognition_utility
from models.ranker import critic
from models.ranker.faces import Labelled

SHARES = {
    "chokepoint": 0.18,
    "pointing04": 0.05,
    "yaleb": 0.04,
    "cfp": 0.2,
    "lfw": 0.1,
    "mtfl": 0.13,
    "fairface": 0.15,
    "celebamask": 0.02,
    "wider": 0.09,
    "rmfd": 0.01,
    "other": 0.03,
}
CRITIC_SHARE = 0.7


def with_targets(labelled: Labelled) -> tuple[FaceSet, Array]:
    """The faces with their targets and weights, and the teacher's utility for the validation people's faces."""
    faces, notes = labelled.faces, labelled.notes
    utility, is_face, original = recognition_utility(faces), notes["set"] != "other", notes["original"]
    weight = _weights(faces, notes)
    columns = critic.evidence(labelled.activity, notes["lightqnet"], faces.pose)
    opinion = critic.predict(columns, utility, weight * stress(labelled), faces.group)

    # A person with one photo has no reference. The original's utility is then the critic's guess, and an augmented
    # copy keeps the share of it that other people's copies keep at the same likeness to their originals.
    likeness = likeness_to_original(labelled)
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


def likeness_to_original(labelled: Labelled) -> Array:
    """Each face's cosine to the photo that it was made from, by the teacher."""
    embedding = labelled.faces.embedding
    return np.asarray(np.einsum("ij,ij->i", embedding, embedding[labelled.notes["original"]], dtype=np.float32))


def stress(labelled: Labelled) -> Array:
    """For a regression, which is too stiff to learn them by heart: more weight for the only real tracks."""
    return np.where(labelled.notes["set"] == "chokepoint", np.where(labelled.faces.original, 24, 4), 1)


def _weights(faces: FaceSet, notes: Array) -> Array:
    weight = np.where(faces.original, 1.5, 1.0) * ~notes["validation"]
    for rows in members(faces.group):
        if notes["set"][rows[0]] == "lfw":  # it has hundreds of photos of a few people
            weight[rows] *= min(1, 70 / len(rows))
    for name in np.unique(notes["set"]):
        weight[notes["set"] == name] *= SHARES[name] / weight[notes["set"] == name].sum()
    return np.asarray(weight)


def validate(scores: Array, utility: Array, group: Array) -> dict[str, float]:
    """The metrics on short tracks drawn evenly from the validation people's walks."""
    outcomes = []
    for walk in (rows[aligned::2] for rows in members(group) for aligned in (0, 1)):  # each frame is aligned twice
        stride = max(len(walk) // 8, 1)
        for track in (walk[start::stride] for start in range(stride) if len(walk) >= 5):
            outcomes.append(judge(scores[track], grades_from_utility(utility[track]), utility[track]))
    return {name: round(estimate.value, 4) for name, estimate in summarise(outcomes, [""] * len(outcomes)).items()}
