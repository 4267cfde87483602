"""What the open ranker is to say of FairFace's faces. Nobody there has a second photo to be recognised by."""

from dataclasses import replace

import numpy as np

from bestshot.core.arrays import Array
from bestshot.training.faceset import FaceSet
from models.ranker import critic
from models.ranker.faces import Labelled
from models.ranker.targets import CRITIC_SHARE, likeness_to_original

_COSINE_BY_LIGHTQNET = 1.35
"""It puts a good portrait at about 0.8, as a recogniser's cosine to the person's other photos would."""
_TURNED_EVERY = 16


def with_open_targets(labelled: Labelled) -> FaceSet:
    """A photo is worth LightQNet's score, less for its pose. A copy keeps the share that the teacher finds alike."""
    faces, notes = labelled.faces, labelled.notes
    yaw, pitch, _ = np.radians(faces.pose).T
    worth = _COSINE_BY_LIGHTQNET * notes["lightqnet"] * np.sqrt((np.cos(yaw) * np.cos(pitch)).clip(0))
    likeness = likeness_to_original(labelled)
    estimate, weight = worth[notes["original"]] * likeness, np.where(faces.original, 1.5, 1.0)
    columns = critic.evidence(labelled.activity, notes["lightqnet"], faces.pose)
    target = (1 - CRITIC_SHARE) * estimate + CRITIC_SHARE * critic.predict(columns, estimate, weight, faces.group)
    faces = replace(faces, utility=target, weight=weight, recognisable=likeness > 0.35)
    _turn(faces, np.flatnonzero(~faces.original)[::_TURNED_EVERY])
    return faces


def _turn(faces: FaceSet, rows: Array) -> None:
    """Faces on their sides or upside down are worth nothing, which is how a camera that lies so is noticed."""
    for number, row in enumerate(rows):
        faces.pixels[row] = np.rot90(faces.pixels[row], 1 + number % 3)
    faces.utility[rows] = faces.face[rows] = faces.recognisable[rows] = 0
    faces.blur[rows] = faces.dimness[rows] = faces.hidden[rows] = faces.pose[rows] = np.nan
