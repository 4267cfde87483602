"""Which files and cameras the store has read, and who is reading them now."""

import json
import time
from dataclasses import asdict, dataclass

from bestshot.store.database import Database
from bestshot.store.records import Report, StoredSource
from bestshot.video.camera import CameraStatus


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
        for name, settings, weights, generation, report in self._database.rows(
            "SELECT name, settings, weights, generation, report FROM sources WHERE key = ?", [key]
        ):
            finished = Report(**json.loads(report)) if report else None
            return StoredSource(key, name, settings, json.loads(weights or "null"), generation, finished)
        return None

    def put(self, source: StoredSource) -> None:
        values = asdict(source)
        self._database.rows(
            """REPLACE INTO sources (key, name, settings, weights, generation, report)
            VALUES (:key, :name, :settings, :weights, :generation, :report)""",
            values | {name: json.dumps(values[name]) if values[name] else None for name in ("weights", "report")},
        )

    def set_status(self, key: str, status: CameraStatus) -> None:
        dated = json.dumps(asdict(status) | {"at": time.time()})
        self._database.rows("UPDATE sources SET status = ? WHERE key = ?", [dated, key])

    def states(self) -> list[SourceState]:
        """One for each name, in their order."""
        counts = dict(map(tuple, self._database.rows("SELECT source, count(*) FROM shots GROUP BY source")))
        states = {}
        for name, written in self._database.rows("SELECT name, status FROM sources ORDER BY name"):
            status = json.loads(written or "{}")
            heard_at = status.pop("at", 0)
            states[name] = SourceState(name, counts.get(name, 0), CameraStatus(**status) if status else None, heard_at)
        return list(states.values())
