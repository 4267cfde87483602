"""Labellers' marks on the kept frames."""

import json
from dataclasses import dataclass

from bestshot.core.text import folded
from bestshot.store.database import Database

_TRACKS = "FROM shots INDEXED BY shots_to_label WHERE kept >= 2"
_DONE = """SELECT DISTINCT shot_id FROM marks
    WHERE folded(labeller) = folded(:labeller) AND (best = '[]') = (worst = '[]')"""


@dataclass(frozen=True)
class Mark:
    """One with no frame at all rejects the track."""

    best: list[int]
    worst: list[int]

    @property
    def rejects(self) -> bool:
        return not (self.best or self.worst)


@dataclass(frozen=True)
class LabellingProgress:
    next: str | None
    done: int
    tracks: int


class Labels:
    """Names that differ only in case or spacing are one labeller's."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, shot_id: str, labeller: str, mark: Mark | None) -> None:
        with self._database.transaction():
            values = [shot_id, labeller]
            self._database.rows("DELETE FROM marks WHERE shot_id = ? AND folded(labeller) = folded(?)", values)
            if mark:
                self._database.rows(
                    "INSERT INTO marks VALUES (?, ?, ?, ?)", [*values, *map(json.dumps, (mark.best, mark.worst))]
                )

    def of(self, shot_id: str) -> dict[str, Mark]:
        """By labeller. Of two spellings of a name, the later marks count."""
        rows = self._database.rows(
            "SELECT labeller, best, worst FROM marks WHERE shot_id = ? ORDER BY rowid", [shot_id]
        )
        latest = {folded(row["labeller"]): row for row in rows}
        return {labeller: Mark(json.loads(best), json.loads(worst)) for labeller, best, worst in latest.values()}

    def by(self, shot_id: str, labeller: str) -> Mark | None:
        return next((mark for name, mark in self.of(shot_id).items() if folded(name) == folded(labeller)), None)

    def marked_shots(self) -> list[str]:
        rows = self._database.rows("SELECT id FROM shots WHERE id IN (SELECT shot_id FROM marks) ORDER BY seq")
        return [row["id"] for row in rows]

    def tracks(self, offset: int, limit: int) -> list[str]:
        """Those that have frames to label."""
        return [
            row[0] for row in self._database.rows(f"SELECT id {_TRACKS} ORDER BY seq LIMIT ? OFFSET ?", [limit, offset])
        ]

    def before(self, shot_id: str | None) -> str | None:
        """The track before that one, or the last."""
        seq = "coalesce((SELECT seq FROM shots WHERE id = ?), 1e18)"
        found: str | None = self._database.value(
            f"SELECT id {_TRACKS} AND seq < {seq} ORDER BY seq DESC LIMIT 1", [shot_id]
        )
        return found

    def progress(self, labeller: str, after: str | None) -> LabellingProgress:
        """With the first track after that one, going round, which the labeller has neither finished nor rejected."""
        values, undone = {"labeller": labeller, "after": after}, f"SELECT id {_TRACKS} AND id NOT IN ({_DONE})"
        later = f"{undone} AND seq > (SELECT seq FROM shots WHERE id = :after) ORDER BY seq LIMIT 1"
        following = f"SELECT coalesce(({later}), ({undone} ORDER BY seq LIMIT 1))"
        statements = (following, f"SELECT count(*) FROM ({_DONE})", f"SELECT count(*) {_TRACKS}")
        return LabellingProgress(*(self._database.value(each, values) for each in statements))
