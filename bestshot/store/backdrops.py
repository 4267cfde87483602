"""What each camera sees with nobody in view. Zones are drawn on it while the camera has no shots."""

import time
from dataclasses import dataclass

from bestshot.store.database import Database


@dataclass(frozen=True)
class Backdrop:
    size: tuple[int, int]
    """The frame's."""
    jpeg: bytes | None
    """A small copy, with the excluded zones black."""


class Backdrops:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, source_key: str, backdrop: Backdrop) -> None:
        values = [source_key, *backdrop.size, backdrop.jpeg, time.time()]
        self._database.rows("REPLACE INTO backdrops VALUES (?, ?, ?, ?, ?)", values)

    def get(self, source_key: str) -> Backdrop | None:
        rows = self._database.rows("SELECT width, height, jpeg FROM backdrops WHERE source_key = ?", [source_key])
        return Backdrop((rows[0][0], rows[0][1]), rows[0][2]) if rows else None

    def expire(self, days: float) -> bool:
        """Whether any picture was that old."""
        old, values = "WHERE jpeg IS NOT NULL AND stored_at < ?", [time.time() - days * 86400]
        if due := bool(self._database.value(f"SELECT 1 FROM backdrops {old}", values)):
            self._database.rows(f"UPDATE backdrops SET jpeg = NULL {old}", values)
        return due
