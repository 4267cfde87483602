"""Where and when each visit in a file was. It outlives a deleted shot, and holds no image or embedding."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Row

from bestshot.store.database import Database

Moment = tuple[str, float]
"""A part's key, and a time in it."""
Step = tuple[str, float, float, float, float, float]
"""A moment, and a box as fractions of the frame."""


@dataclass(frozen=True, eq=False)
class StoredFootprint:
    id: str
    first: Moment
    last: Moment
    cause: str | None
    chosen: Step | None
    """None if the visit never had a shot."""
    path: list[Step]


class Footprints:
    def __init__(self, database: Database) -> None:
        self._database = database

    def in_parts(self, keys: Sequence[str]) -> list[StoredFootprint]:
        """Those that begin or end in any of them."""
        rows = {
            row["id"]: row
            for end in ("first_part", "last_part")
            for row in self._database.rows_for(f"SELECT * FROM footprints WHERE {end} IN ({{}})", keys)
        }
        return list(map(_footprint, rows.values()))

    def of(self, source_key: str) -> list[StoredFootprint]:
        return list(map(_footprint, self._database.rows("SELECT * FROM footprints WHERE source_key = ?", [source_key])))

    def get(self, visit_id: str) -> StoredFootprint | None:
        return next(map(_footprint, self._database.rows("SELECT * FROM footprints WHERE id = ?", [visit_id])), None)

    def had_shot(self, visit_id: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM footprints WHERE id = ? AND chosen IS NOT NULL", [visit_id]))

    def put(self, source_key: str, footprint: StoredFootprint) -> None:
        chosen = json.dumps(footprint.chosen) if footprint.chosen else None
        values = [*footprint.first, *footprint.last, footprint.cause, chosen, json.dumps(footprint.path)]
        self._database.rows(
            "REPLACE INTO footprints VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", [footprint.id, source_key, *values]
        )

    def remove(self, visit_id: str) -> None:
        self._database.rows("DELETE FROM footprints WHERE id = ?", [visit_id])


def _footprint(row: Row) -> StoredFootprint:
    first, last = (row["first_part"], row["first_time"]), (row["last_part"], row["last_time"])
    chosen, path = json.loads(row["chosen"] or "null"), json.loads(row["path"])
    return StoredFootprint(row["id"], first, last, row["cause"], chosen and tuple(chosen), list(map(tuple, path)))
