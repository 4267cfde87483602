"""Which files and cameras the store has read, and who is reading them now."""

import json
import time
from dataclasses import asdict, dataclass

from bestshot.camera.status import CameraStatus
from bestshot.store.database import Database
from bestshot.store.records import Archive, Report, StoredSource

STATUS_INTERVAL = 5
"""Seconds after which a running camera's status is written again, though nothing has changed."""


@dataclass(frozen=True)
class SourceState:
    name: str
    shots: int
    camera: CameraStatus | None
    heard_at: float
    """The Unix time of that status."""


class Sources:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str) -> StoredSource | None:
        return next(iter(self._where("key = ?", key)), None)

    def at(self, location: str) -> StoredSource | None:
        return next(iter(self._where("location = ?", location)), None)

    def without_parts(self) -> list[StoredSource]:
        """Those that were read at an earlier format, and whose files have not been seen since."""
        return self._where("location IS NULL AND status IS NULL")

    def named(self, name: str) -> StoredSource | None:
        """The latest of that name."""
        return next(iter(self._where("name = ? ORDER BY rowid DESC LIMIT 1", name)), None)

    def names(self) -> list[str]:
        return [row[0] for row in self._database.rows("SELECT DISTINCT name FROM sources ORDER BY name")]

    def heard_at(self, key: str) -> float | None:
        """When a camera's run last wrote its status. None for files."""
        found: float | None = self._database.value(
            "SELECT json_extract(status, '$.at') FROM sources WHERE key = ?", [key]
        )
        return found

    def is_named(self, name: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM sources WHERE name = ? LIMIT 1", [name]))

    def _where(self, condition: str, *values: str) -> list[StoredSource]:
        return [
            StoredSource(
                row["key"],
                row["name"],
                row["settings"],
                json.loads(row["weights"] or "null"),
                row["generation"],
                Report(**json.loads(row["report"])) if row["report"] else None,
                row["location"],
                Archive(**json.loads(row["archive"] or "{}")),
            )
            for row in self._database.rows(f"SELECT * FROM sources WHERE {condition}", values)
        ]

    def put(self, source: StoredSource) -> None:
        """It takes its location from any source that had it."""
        values = asdict(source)
        values |= {
            name: json.dumps(values[name]) if values[name] else None for name in ("weights", "report", "archive")
        }
        with self._database.transaction():
            if source.location:
                self._database.rows("UPDATE sources SET location = '' WHERE location = :location", values)
            self._database.rows(
                """REPLACE INTO sources (key, name, settings, weights, generation, report, location, archive)
                VALUES (:key, :name, :settings, :weights, :generation, :report, :location, :archive)""",
                values,
            )

    def set_status(self, key: str, status: CameraStatus) -> None:
        dated = json.dumps(asdict(status) | {"at": time.time()})
        self._database.rows("UPDATE sources SET status = ? WHERE key = ?", [dated, key])

    def states(self) -> list[SourceState]:
        """One for each name, in their order."""
        counts = dict(map(tuple, self._database.rows("SELECT source, count(*) FROM visits GROUP BY source")))
        states = {}
        for name, written in self._database.rows("SELECT name, status FROM sources ORDER BY name"):
            status = json.loads(written or "{}")
            heard_at = status.pop("at", 0)
            states[name] = SourceState(name, counts.get(name, 0), CameraStatus(**status) if status else None, heard_at)
        return list(states.values())
