"""Labellers' marks on the kept frames."""

import json
from dataclasses import dataclass

from bestshot.store.database import Database


@dataclass(frozen=True)
class Mark:
    best: list[int]
    worst: list[int]


@dataclass(frozen=True)
class LabellingProgress:
    next: str | None
    done: int
    tracks: int


class Labels:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, shot_id: str, labeller: str, mark: Mark) -> None:
        if mark.best or mark.worst:
            values = [shot_id, labeller, json.dumps(mark.best), json.dumps(mark.worst)]
            self._database.rows("REPLACE INTO marks VALUES (?, ?, ?, ?)", values)
        else:
            self._database.rows("DELETE FROM marks WHERE shot_id = ? AND labeller = ?", [shot_id, labeller])

    def of(self, shot_id: str) -> dict[str, Mark]:
        """By labeller."""
        rows = self._database.rows("SELECT labeller, best, worst FROM marks WHERE shot_id = ?", [shot_id])
        return {labeller: Mark(json.loads(best), json.loads(worst)) for labeller, best, worst in rows}

    def marked_shots(self) -> list[str]:
        rows = self._database.rows("SELECT id FROM shots WHERE id IN (SELECT shot_id FROM marks) ORDER BY seq")
        return [row["id"] for row in rows]

    def progress(self, labeller: str, after: str | None) -> LabellingProgress:
        """With the first track after that one, going round, which the labeller has not finished."""
        done = "SELECT shot_id FROM marks WHERE labeller = :labeller AND best != '[]' AND worst != '[]'"
        tracks = "FROM shots INDEXED BY shots_to_label WHERE kept >= 2"
        following = f"""SELECT id {tracks} AND id NOT IN ({done})
            ORDER BY seq <= coalesce((SELECT seq FROM shots WHERE id = :after), 0), seq LIMIT 1"""
        statements = (following, f"SELECT count(*) FROM ({done})", f"SELECT count(*) {tracks}")
        return LabellingProgress(
            *(self._database.value(each, {"labeller": labeller, "after": after}) for each in statements)
        )
