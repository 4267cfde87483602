"""Grouping, naming and searching the shots that are already stored, from their crops alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bestshot.config.settings import Settings
from bestshot.core.arrays import Array, Image
from bestshot.core.cores import on_every_core
from bestshot.core.errors import SourceError
from bestshot.core.pixels import as_grey, decoded
from bestshot.core.progress import progress
from bestshot.detection.stills import faces_in
from bestshot.pipeline.models import load_models, threshold_for
from bestshot.store.records import EncodedShot, StoredShot
from bestshot.store.store import Store
from bestshot.video.images import read_image

_BATCH = 32
"""Shots to a transaction: few enough that a camera beside us never waits long for the store."""


@dataclass(frozen=True)
class Likeness:
    shot: StoredShot
    similarity: float
    match: bool


class StoredFaces:
    """A crop that cannot be read is left out, and named in `problems`."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._models, self._threshold = load_models(settings), threshold_for(settings)
        self._weights = self._models.recogniser.weights
        self.problems: list[str] = []
        self._remembered: dict[str, Array] = {}
        """By shot, in memory alone."""

    def regroup(self) -> None:
        """Afresh. The visits whose person was decided by hand go first, so that others can join them."""
        store = self._store
        shot_ids = sorted(store.shots.ids(), key=lambda shot_id: store.decisions.of(shot_id) is None)
        for page in store.people.vectors(self._weights):  # they hold more of each track than its crop does
            self._remembered |= zip(page.shot_ids, page.vectors, strict=True)
        store.people.ungroup(self._weights)
        self.identify(shot_ids)

    def identify(self, shot_ids: Sequence[str]) -> None:
        """Give each shot its person and its name, as far as the settings ask. Those that have a person keep it."""
        store, known = self._store, self._models.known
        for start in progress(range(0, len(shot_ids), _BATCH), "people", "batch"):
            vectors = dict(self._embedded(shot_ids[start : start + _BATCH]))
            with store.transaction():
                for shot in filter(None, map(store.shots.get, vectors)):
                    record, vector = shot.record.copy(), vectors[shot.record["id"]]
                    if self._settings.groups_people:
                        member = store.people.member(record["id"], self._weights)
                        record["person"] = (
                            member.person if member else store.people.add(record, vector, self._threshold)
                        )
                    if known:
                        record["name"] = known.name_of(vector, self._threshold.among(len(known)))
                    if record != shot.record:
                        store.shots.amend(record)

    def ungrouped(self, source_key: str) -> list[str]:
        lacking = set(self._store.people.lacking(self._weights))
        return [shot_id for shot_id in self._store.shots.ids(source_key) if shot_id in lacking] if lacking else []

    def odds(self, stored: StoredShot, new: EncodedShot) -> float:
        """The tracker's log odds that two shots from within a few seconds show one person."""
        face_of = self._models.verifier.face
        first = face_of(
            as_grey(read_image(self._store.folder / stored.record["face"])), _landmarks_in_crop(stored), False
        )
        second = face_of(as_grey(decoded(new.images[new.record["face"]])), _landmarks_in_crop(new), False)
        return first.embedding.odds(second.embedding)

    def add_identity(self, shot: EncodedShot) -> None:
        for _, vector in self._embedded([shot.record["id"]]):
            shot.identity = vector, self._threshold

    def query(self, image: Image, name: str) -> tuple[Array, str | None]:
        """The embedding of a photo's largest face; and if it has several, words that say which that is."""
        faces = faces_in(self._models.finder, image)
        if not len(faces):
            raise SourceError(f"{name}: no face found")
        x, y, width, height = faces.box_xywh[0]
        which = f"{name}: {len(faces)} faces; took the largest, {width:.0f}×{height:.0f} px at x {x:.0f}, y {y:.0f}"
        return self._models.recogniser.embed(image, faces.landmarks_xy[0]), which if len(faces) > 1 else None

    def search(self, queries: Array, top: int) -> list[list[Likeness]]:
        """For each row of `queries`, the most alike visits. Nothing is stored."""
        shot_ids, similarities = [], [np.empty((0, len(queries)), np.float32)]
        in_view = set(self._store.shots.ids(final=False))
        for page in self._store.people.vectors(self._weights):
            shot_ids += page.shot_ids
            similarities.append(page.vectors @ queries.T)
        for shot_id, vector in self._embedded(progress(self._store.people.lacking(self._weights), "faces", "shot")):
            shot_ids.append(shot_id)
            if shot_id not in in_view:  # whose crop may yet change
                self._remembered[shot_id] = vector
            similarities.append(vector[None] @ queries.T)
        threshold, found = self._threshold.among(len(shot_ids)), []
        for column in np.concatenate(similarities).T:
            shots = ((self._store.shots.get(shot_ids[row]), float(column[row])) for row in np.argsort(-column)[:top])
            found.append([Likeness(shot, cosine, cosine >= threshold) for shot, cosine in shots if shot])
        return found

    def _embedded(self, shot_ids: Iterable[str]) -> Iterator[tuple[str, Array]]:
        for result in on_every_core(self._embed, self._looked_up(shot_ids)):
            if isinstance(result, SourceError):
                self.problems.append(str(result))
            else:
                yield result

    def _looked_up(self, shot_ids: Iterable[str]) -> Iterator[tuple[str, Array | StoredShot]]:
        """Each one's embedding, or else its shot."""
        for shot_id in shot_ids:
            if member := self._store.people.member(shot_id, self._weights):
                yield shot_id, member.vector
            elif shot_id in self._remembered:
                yield shot_id, self._remembered[shot_id]
            elif shot := self._store.shots.get(shot_id):
                yield shot_id, shot

    def _embed(self, found: tuple[str, Array | StoredShot]) -> tuple[str, Array]:
        shot_id, shot = found
        if not isinstance(shot, StoredShot):
            return shot_id, shot
        face = read_image(self._store.folder / shot.record["face"])
        return shot_id, self._models.recogniser.embed(face, _landmarks_in_crop(shot))


def _landmarks_in_crop(shot: StoredShot | EncodedShot) -> Array:
    return np.asarray(np.subtract(shot.record["landmarks"], shot.detail["face_origin"]))
