"""Embeddings, and the people that they group visits into. Nothing is here unless the user asked for it."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from sqlite3 import Row
from typing import NamedTuple

import numpy as np

from bestshot.core.arrays import Array
from bestshot.core.errors import OutputError
from bestshot.identity.grouping import LATEST_VISITS, Span, choose_person
from bestshot.identity.index import Index
from bestshot.identity.threshold import Threshold
from bestshot.inference.manifest import Weights
from bestshot.store.database import Database
from bestshot.store.records import Record

_PAGE = 2000


class Member(NamedTuple):
    person: str
    vector: Array


class Vectors(NamedTuple):
    ids: list[int]
    shot_ids: list[str]
    vectors: Array


class People:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._indexes: dict[str, Index] = defaultdict(Index)
        self._indexed_up_to: dict[str, int] = defaultdict(int)

    def add(self, record: Record, vector: Array, threshold: Threshold) -> str:
        """Store a stored shot's embedding, and return its person."""
        database, recogniser = self._database, threshold.weights.fingerprint
        with database.transaction():
            index = self.index(threshold.weights)
            ids = index.candidates(vector)
            # The rows are read afresh, as another process may have deleted or regrouped some.
            rows = database.rows(
                f"SELECT person, vector FROM embeddings WHERE id IN ({','.join('?' * len(ids))}) AND shot_id != ?",
                [*ids, record["id"]],
            )
            people, similarity = [row["person"] for row in rows], _stacked(rows) @ vector if rows else np.empty(0)
            spans_of = partial(self._spans, recogniser)
            span = _span(record, database.value("SELECT source_key FROM shots WHERE id = ?", [record["id"]]))
            decided = database.value("SELECT person FROM decisions WHERE shot_id = ?", [record["id"]])
            person: str = decided or choose_person(span, people, similarity, threshold.among(len(index)), spans_of)
            values = [record["id"], recogniser, person, vector.astype("<f4").tobytes()]
            database.rows("REPLACE INTO embeddings VALUES (NULL, ?, ?, ?, ?)", values)
        return person

    def index(self, recogniser: Weights) -> Index:
        """Brought up to date. The first call reads every vector."""
        key = recogniser.fingerprint
        with self._database.lock:
            for page in self.vectors(recogniser, self._indexed_up_to[key]):
                self._indexes[key].add(np.array(page.ids), page.vectors)
                self._indexed_up_to[key] = page.ids[-1]
        return self._indexes[key]

    def vectors(self, recogniser: Weights, after: int = 0) -> Iterator[Vectors]:
        """A page at a time."""
        while rows := self._database.rows(
            "SELECT id, shot_id, vector FROM embeddings WHERE id > ? AND recogniser = ? ORDER BY id LIMIT ?",
            [after, recogniser.fingerprint, _PAGE],
        ):
            yield Vectors([row[0] for row in rows], [row[1] for row in rows], _stacked(rows))
            after = rows[-1]["id"]

    def member(self, shot_id: str, recogniser: Weights) -> Member | None:
        rows = self._database.rows(
            "SELECT person, vector FROM embeddings WHERE shot_id = ? AND recogniser = ?",
            [shot_id, recogniser.fingerprint],
        )
        return Member(rows[0]["person"], _stacked(rows)[0]) if rows else None

    def lacking(self, recogniser: Weights) -> list[str]:
        """The shots with no embedding by it."""
        statement = "SELECT id FROM shots EXCEPT SELECT shot_id FROM embeddings WHERE recogniser = ? ORDER BY 1"
        return [row[0] for row in self._database.rows(statement, [recogniser.fingerprint])]

    def ungroup(self, recogniser: Weights) -> None:
        """Remove its embeddings, and take each visit from its person, unless that was decided by hand."""
        with self._database.transaction():
            self._database.rows("DELETE FROM embeddings WHERE recogniser = ?", [recogniser.fingerprint])
            self._database.rows(
                """UPDATE shots SET record = json_remove(CASE
                    WHEN json_extract(record, '$.person') IN (SELECT person FROM decisions WHERE name != '')
                    THEN json_replace(record, '$.name', NULL) ELSE record END, '$.person')
                WHERE id NOT IN (SELECT shot_id FROM decisions)"""
            )

    def forget(self) -> int:
        """Remove every embedding, person and name, also from the events that wait. Returns how many embeddings."""
        database = self._database
        with database.transaction():
            count = int(database.value("SELECT count(*) FROM embeddings"))
            database.rows("DELETE FROM embeddings")
            database.rows("DELETE FROM decisions")
            for table in ("shots", "outbox"):
                database.rows(
                    f"""UPDATE {table} SET record = json_replace(json_remove(record, '$.person'), '$.name', NULL)
                    WHERE coalesce(json_extract(record, '$.person'), json_extract(record, '$.name')) IS NOT NULL"""
                )
        if not database.erase_log():
            raise OutputError(f"{database.folder}: another program is reading the store, so copies remain; try again")
        return count

    def _spans(self, recogniser: str, person: str) -> list[Span]:
        rows = self._database.rows(
            """SELECT record, source_key FROM embeddings JOIN shots ON shots.id = shot_id
            WHERE person = ? AND recogniser = ? ORDER BY embeddings.id DESC LIMIT ?""",
            [person, recogniser, LATEST_VISITS],
        )
        return [_span(json.loads(row["record"]), row["source_key"]) for row in rows]


def _span(record: Record, source_key: str) -> Span:
    """By the time of day if there is one, as a source's own time may begin anew."""
    start = datetime.fromisoformat(record["recorded_at"]).timestamp() - record["time"] if record["recorded_at"] else 0
    return Span(record["id"], source_key, start + record["first_seen"], start + record["last_seen"])


def _stacked(rows: Sequence[Row]) -> Array:
    return np.frombuffer(b"".join([row["vector"] for row in rows]), "<f4").reshape(len(rows), -1)
