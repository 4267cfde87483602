"""Cut, augment and model-label the ranker's training faces, one file for each set. Run `models.annotate` first.

    python -m models.ranker.faces SETS WORK [SET...]

The open ranker needs only the set `fairface`, and no annotations.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from bestshot.core.align import warp
from bestshot.core.arrays import Array, unit
from bestshot.core.files import replacing
from bestshot.core.progress import progress
from bestshot.training.augment import as_is, augment
from bestshot.training.faceset import FaceSet, row
from bestshot.training.occluders import Cutout
from models import annotate, sets, teachers
from models.ranker.subjects import Subject, cutouts, false_alarms, subjects
from models.recogniser.network import SIDE, WINDOW

AUGMENTATIONS = {
    "chokepoint": 3,
    "cfp": 3,
    "wider": 2,
    "pointing04": 2,
    "yaleb": 1,
    "celebamask": 3,
    "rmfd": 2,
    "other": 1,
    "lfw": 2,
    "mtfl": 2,
    "fairface": 2,
}
_NOTES = [("set", "U12"), ("original", int), ("lightqnet", float), ("faulty", bool), ("validation", bool)]


class Labelled(NamedTuple):
    faces: FaceSet
    notes: Array
    """For each face: its set, the row of its original, LightQNet's score, and whether it is faulty, or validates."""
    activity: Array
    """The teaching recogniser's insides."""
    larger: Array
    """The face as our recogniser sees it."""


def load(work: Path, names: Iterable[str]) -> Labelled:
    """Several sets as one."""
    columns: dict[str, list[Array]] = defaultdict(list)
    for name in names:
        rows = sum(map(len, columns["notes"]))
        with np.load(work / "ranker" / f"{name}.npz") as saved:
            part = dict(saved)
        for numbers in (part["person"], part["occasion"], part["group"]):
            numbers += 3 * rows  # a face brings at most three new numbers
        part["notes"]["original"] += rows
        for key, values in part.items():
            columns[key].append(values)
    joined = {key: np.concatenate(columns.pop(key)) for key in list(columns)}
    faces = FaceSet(**{field.name: joined[field.name] for field in fields(FaceSet) if field.name in joined})
    return Labelled(faces, joined["notes"], joined["activity"], joined["larger"])


def label(name: str, people: Iterable[Subject], covers: Sequence[Cutout]) -> dict[str, Any]:
    rng, recogniser, lightqnet = np.random.default_rng(0), teachers.MobileFaceNet(), teachers.LightQNet()
    number: dict[Any, int] = defaultdict(count().__next__)
    rows: list[dict[str, Any]] = []
    notes = []

    def opinions(views: list[Array]) -> tuple[Array, Array, float]:
        embeddings, activities = zip(*map(recogniser, views), strict=True)
        activity = np.mean(activities, axis=0).astype(np.float16)
        return unit(np.mean(embeddings, axis=0)), activity, float(np.mean([lightqnet(view) for view in views]))

    for subject in people:
        validation, first, is_face = subject.person in sets.VALIDATION_PEOPLE, len(rows), name != "other"
        originals = [subject.face, *filter(None, [subject.realigned])]
        # Real tracks' labels matter most, so their noise is averaged down.
        steps = (1, -1) if subject.track else (1,)
        clean = opinions([as_is(each).aligned[:, ::step] for each in originals for step in steps])
        for version in [0] * len(originals) + list(range(1, 1 if validation else 1 + AUGMENTATIONS[name])):
            # A track is augmented whole by each camera, which makes another track.
            group = number[(subject.track, version) if subject.track else subject.person]
            camera = np.random.default_rng([1, group]) if subject.track else rng
            face = originals[(len(rows) - first) % len(originals)]
            sample = augment(face, camera, rng, covers) if version else as_is(face)
            embedding, activity, quality = opinions([sample.aligned]) if version else clean
            ids = {"person": number[subject.person], "occasion": number[subject.occasion], "group": group}
            rows.append(
                row(sample, **ids, original=not version, pose=subject.pose, embedding=embedding * is_face, face=is_face)
                | {"activity": activity, "larger": warp(sample.image, sample.matrix, SIDE, WINDOW, extend=True)}
            )
            notes.append((name, first, quality * is_face, subject.faulty, validation))
    return {key: np.array([each[key] for each in rows]) for key in rows[0]} | {"notes": np.array(notes, _NOTES)}


def main(folder: Path, work: Path, names: Sequence[str]) -> None:
    cv2.setNumThreads(1)
    annotated = annotate.load(work)
    covers = cutouts(annotated, np.random.default_rng(0))
    (work / "ranker").mkdir(parents=True, exist_ok=True)
    for name in progress(names or list(AUGMENTATIONS), "labelling", "set"):
        if not (path := work / "ranker" / f"{name}.npz").exists():
            people = false_alarms(annotated) if name == "other" else subjects(name, folder, annotated)
            # The open ranker learns from FairFace, so nothing research-only may cover its faces.
            columns = label(name, people, [] if name == "fairface" else covers)
            with replacing(path) as temporary:
                np.savez(temporary, allow_pickle=False, **columns)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
