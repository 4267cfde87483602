"""From a user's data to training faces: pair labels, labelled tracks, folders of people, or footage."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from bestshot.archive.whole import readers
from bestshot.config.settings import Settings
from bestshot.core.align import TEMPLATE, alignment
from bestshot.core.arrays import Array, Image
from bestshot.core.errors import SourceError
from bestshot.core.pixels import as_grey
from bestshot.core.progress import progress
from bestshot.detection.stills import cropped_face, largest_face
from bestshot.evaluation.dataset import read_tracks, unpacked
from bestshot.evaluation.identities import identity_images
from bestshot.identity.recogniser import Recogniser
from bestshot.pipeline.drive import drive_recording
from bestshot.pipeline.models import load_models
from bestshot.quality import regions
from bestshot.training.augment import Original, as_is, augment
from bestshot.training.faceset import FaceSet, recognition_utility, row
from bestshot.training.pairs import read_pairs
from bestshot.video.discover import discover
from bestshot.video.images import read_image

_AUGMENTATIONS = 2
_NOSE_DEPTH = 20.0
"""How far the nose tip stands out from the eyes and the mouth, in pixels of the aligned face."""


def rough_pose(landmarks_xy: Array) -> Array:
    """Yaw, pitch and roll of the levelled face, from how far the nose is off its usual place."""
    right, down = (alignment(landmarks_xy) @ (*landmarks_xy[2], 1) - TEMPLATE[2]) / _NOSE_DEPTH
    return np.asarray(np.degrees(np.arctan([1.7 * right, -1.7 * down, 0])))


class Collector:
    """What cannot be used is left out, and named in `problems`."""

    def __init__(self, settings: Settings, recogniser: Recogniser | None, seed: int) -> None:
        self._settings, self._recogniser = settings, recogniser
        self._finder = load_models(settings).finder
        self._rng = np.random.default_rng(seed)
        self._numbers: dict[Hashable, int] = defaultdict(count().__next__)
        self._rows: list[dict[str, Any]] = []
        self.problems: list[str] = []

    def pairs(self, table: Path) -> FaceSet:
        labels = read_pairs(table)
        self.problems += labels.contradictions
        named = list(zip(labels.images, labels.people, strict=True))
        rows = np.array(
            [self._add_file(path, True, who or path, path) for path, who in progress(named, "faces", "image")], int
        )
        pairs = rows[labels.pairs]
        pairs = pairs[(pairs >= 0).all(axis=1)]
        if not len(pairs):
            raise self._nothing(table)
        return replace(FaceSet.stack(self._rows), pairs=pairs)

    def tracks(self, dataset: Path) -> FaceSet:
        with unpacked(dataset) as folder:
            for track in progress(read_tracks(folder), "faces", "track"):
                for path, grade in zip(track.images, track.grades, strict=True):
                    self._add_file(path, True, track.name, track.name, utility=grade / 2)
        # Between tracks, only a best frame against a worst one is taken to be known.
        return self._with_order(replace(self._stack(dataset), least_gap=np.array([0.25, 0.75])), dataset)

    def identities(self, folder: Path, cropped: bool) -> FaceSet:
        for person, path in progress(identity_images(folder, self.problems), "faces", "image"):
            self._add_file(path, cropped, person, person)
        return self._recognised(folder)

    def footage(self, source: Path) -> FaceSet:
        settings = self._settings.changed({"keep_frames": 12, "scene": False})
        found = discover([str(source)], settings)
        self.problems += found.problems
        for recording in progress(found.recordings, "footage", "file"):
            for reader in readers(recording, settings, self.problems):
                for shot in (shot for result in drive_recording(reader, settings) for shot in result):
                    for picture in shot.kept:
                        landmarks = picture.landmarks - picture.face_origin
                        self._add(picture.face, landmarks, shot.id, (shot.id, picture.frame), shot.id)
                self.problems += reader.messages()
        return self._recognised(source)

    def _recognised(self, source: Path) -> FaceSet:
        faces = self._stack(source)
        return self._with_order(replace(faces, utility=recognition_utility(faces)), source)

    def _stack(self, source: Path) -> FaceSet:
        if not self._rows:
            raise self._nothing(source)
        return FaceSet.stack(self._rows)

    def _with_order(self, faces: FaceSet, source: Path) -> FaceSet:
        if len(np.unique(faces.utility[np.isfinite(faces.utility)])) < 2:
            raise self._nothing(source)
        return faces

    def _nothing(self, source: Path) -> SourceError:
        return SourceError(f"{source}: no two usable faces of which one is known to be better")

    def _add_file(self, path: Path, cropped: bool, person: Hashable, group: Hashable, utility: float = np.nan) -> int:
        """The face's row, or -1."""
        try:
            image = read_image(path)
        except SourceError as error:
            self.problems.append(str(error))
            return -1
        face = (cropped_face if cropped else largest_face)(self._finder, image)
        if not len(face):
            self.problems.append(f"{path}: no face found")
            return -1
        return self._add(image, face.landmarks_xy[0], person, path, group, utility)

    def _add(
        self,
        image: Image,
        landmarks_xy: Array,
        person: Hashable,
        occasion: Hashable,
        group: Hashable,
        utility: float = np.nan,
    ) -> int:
        """Add the face, and augmentations of it that teach the attributes. A label speaks only of the face as it is."""
        first, pose, number = len(self._rows), rough_pose(landmarks_xy), self._numbers
        face = replace(Original.cut(as_grey(image), landmarks_xy), hidden=regions.turned_away(pose[0]).astype(float))
        for sample in (as_is(face), *(augment(face, self._rng, self._rng) for _ in range(_AUGMENTATIONS))):
            original = len(self._rows) == first
            self._rows.append(
                row(
                    sample,
                    person=number[person],
                    occasion=number[occasion],
                    group=number[group, original or np.isnan(utility)],
                    original=original,
                    pose=pose,
                    embedding=self._recogniser(sample.aligned) if self._recogniser else None,
                    utility=utility if original else np.nan,
                )
            )
        return first
