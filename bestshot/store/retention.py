"""Which old shots may go, when the user has asked for that."""

import json
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from bestshot.config.site import Retention
from bestshot.store.database import FILE

_OLDEST = """SELECT id, stored_at, (SELECT total(bytes) FROM images WHERE shot_id = shots.id) FROM shots
    WHERE (event = 'final' OR source_key IN (SELECT value FROM json_each(:abandoned)))
        AND NOT EXISTS (SELECT 1 FROM marks WHERE shot_id = shots.id AND (best != '[]' OR worst != '[]'))
        AND NOT EXISTS (
            SELECT 1 FROM outbox INDEXED BY outbox_by_shot
            WHERE shot_id = shots.id AND rejected IS NULL AND receiver IN (SELECT value FROM json_each(:receivers))
        )
    ORDER BY stored_at LIMIT :limit"""

Query = Callable[[str, Any], Sequence[Any]]


class Expiry:
    """One pass over the oldest shots. It spares the labelled, and those that a receiver or a camera still has."""

    def __init__(self, query: Query, retention: Retention, receivers: Sequence[str], abandoned: Sequence[str]) -> None:
        """`abandoned` has the keys of the cameras that left shots open, and that nobody runs."""
        self._query, self._spared = query, {"receivers": json.dumps(receivers), "abandoned": json.dumps(abandoned)}
        self._oldest = time.time() - retention.days * 86400 if retention.days else 0
        self._excess = 0.0
        if retention.gigabytes:
            self._excess = query("SELECT total(bytes) FROM images", ())[0][0] - retention.gigabytes * 1e9

    def next_batch(self, limit: int = 200) -> list[str]:
        """Shots that are past the age or the size, which the caller must delete before it asks again."""
        expired, due = [], self._oldest or self._excess > 0
        for shot_id, stored_at, size in self._query(_OLDEST, self._spared | {"limit": limit}) if due else ():
            if stored_at < self._oldest or self._excess > 0:
                expired.append(shot_id)
                self._excess -= size
        return expired

    def remove_images(self, folder: Path) -> None:
        """Deleting a row takes room. So on a full disk, the images of the expired shots go first."""
        for shot_id in self.next_batch(-1):
            for (path,) in self._query("SELECT path FROM images WHERE shot_id = ?", [shot_id]):
                with suppress(OSError):
                    if (folder / path).resolve().is_relative_to(folder.resolve()):
                        (folder / path).unlink()


def make_room(folder: Path, retention: Retention, receivers: Sequence[str]) -> None:
    """For a store that will not open. An exclusive connection reads it with no file of shared memory."""
    if (folder / FILE).is_file():
        with suppress(sqlite3.Error), closing(sqlite3.connect(folder / FILE, timeout=1)) as connection:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            expiry = Expiry(lambda *query: connection.execute(*query).fetchall(), retention, receivers, ())
            expiry.remove_images(folder)
