"""Deleting old shots, when the user has asked for that."""

import time

from bestshot.config.site import Retention
from bestshot.output.store import Store

_DELETABLE = """event = 'final' AND NOT EXISTS (SELECT 1 FROM outbox WHERE shot_id = shots.id)
    AND NOT EXISTS (SELECT 1 FROM marks WHERE shot_id = shots.id)"""
_AT_ONCE = 200


def enforce(store: Store, retention: Retention) -> int:
    """Delete the oldest shots that are past the age or the size, except open, undelivered and labelled ones."""
    if not (retention.days or retention.gigabytes):
        return 0
    oldest = time.time() - retention.days * 86400 if retention.days else 0
    excess = (
        store.rows("SELECT total(bytes) FROM images")[0][0] - retention.gigabytes * 1e9 if retention.gigabytes else 0
    )
    deleted = 0
    while True:
        doomed = []
        for seq, stored_at, size in store.rows(
            f"""SELECT seq, stored_at, (SELECT total(bytes) FROM images WHERE shot_id = shots.id)
            FROM shots WHERE {_DELETABLE} ORDER BY stored_at LIMIT {_AT_ONCE}"""
        ):
            if stored_at < oldest or excess > 0:
                doomed.append(seq)
                excess -= size
        if not doomed:
            return deleted
        deleted += store.delete(f"seq IN ({','.join('?' * len(doomed))}) AND {_DELETABLE}", doomed)
