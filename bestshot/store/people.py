"""Groups repeat visits by a recogniser's embeddings."""

import json

import numpy as np

from bestshot.store.database import Database
from bestshot.store.records import EncodedShot

_REMEMBERED = 20_000
"""A visit is compared with this many of the latest."""


class People:
    def __init__(self, database: Database) -> None:
        self._database = database

    def person_of(self, shot: EncodedShot, threshold: float) -> str:
        """The id of the first visit of the person in the shot, which is the shot's own if they are new."""
        assert shot.embedding is not None
        record = shot.record
        rows = self._database.rows(
            "SELECT person, vector FROM embeddings WHERE recogniser = ? AND shot_id != ? ORDER BY rowid DESC LIMIT ?",
            [_recogniser(shot), record["id"], _REMEMBERED],
        )
        vectors = np.frombuffer(b"".join(row["vector"] for row in rows), "<f4").reshape(len(rows), len(shot.embedding))
        similarity = vectors @ shot.embedding
        run = record["id"].rsplit("-", 2)[0]
        alike = np.argsort(-similarity)[: (similarity >= threshold).sum()]
        for person in dict.fromkeys(rows[row]["person"] for row in alike):
            visits = self._database.rows(
                "SELECT record FROM shots JOIN embeddings ON id = shot_id WHERE id > ? AND id < ? AND person = ?",
                [f"{run}-", f"{run}.", person],
            )
            spans = (json.loads(visit["record"]) for visit in visits)
            if not any(
                span["first_seen"] <= record["last_seen"] and record["first_seen"] <= span["last_seen"]
                for span in spans
            ):
                return str(person)  # people seen at the same time are not one person, however alike
        return record["id"]

    def add(self, shot: EncodedShot) -> None:
        assert shot.embedding is not None
        values = [shot.record["id"], _recogniser(shot), shot.record["person"], shot.embedding.astype("<f4").tobytes()]
        self._database.rows("REPLACE INTO embeddings VALUES (?, ?, ?, ?)", values)


def _recogniser(shot: EncodedShot) -> str:
    return shot.detail["weights"]["recogniser"].rpartition("@")[2]
