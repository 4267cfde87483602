"""Which old shots may go, when the user has asked for that."""

import time

from bestshot.config.site import Retention
from bestshot.store.database import Database

_OLDEST = """SELECT id, stored_at, (SELECT total(bytes) FROM images WHERE shot_id = shots.id) FROM shots
    WHERE event = 'final' AND NOT EXISTS (SELECT 1 FROM outbox WHERE shot_id = shots.id)
        AND NOT EXISTS (SELECT 1 FROM marks WHERE shot_id = shots.id)
    ORDER BY stored_at LIMIT 200"""


class Expiry:
    """One pass over the oldest shots. Open, undelivered and labelled ones never expire."""

    def __init__(self, database: Database, retention: Retention) -> None:
        self._database = database
        self._oldest = time.time() - retention.days * 86400 if retention.days else 0
        self._excess = 0.0
        if retention.gigabytes:
            self._excess = database.value("SELECT total(bytes) FROM images") - retention.gigabytes * 1e9

    def next_batch(self) -> list[str]:
        """Shots that are past the age or the size, which the caller must delete before it asks again."""
        expired = []
        for shot_id, stored_at, size in self._database.rows(_OLDEST) if self._oldest or self._excess > 0 else ():
            if stored_at < self._oldest or self._excess > 0:
                expired.append(shot_id)
                self._excess -= size
        return expired
