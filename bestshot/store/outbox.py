"""The events that receivers have yet to take."""

import json
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bestshot.store.database import Database
from bestshot.store.records import Record

_LONGEST_DEFERRAL = 30.0
# An event that is due much later than any deferral was put off before the machine's clock was set back.
_NEXT = """SELECT seq, record, attempts FROM outbox AS event
    WHERE receiver = :receiver AND rejected IS NULL AND due NOT BETWEEN :now AND :now + 2 * :longest AND NOT EXISTS (
        SELECT 1 FROM outbox INDEXED BY outbox_by_shot
        WHERE shot_id = event.shot_id AND receiver = :receiver AND rejected IS NULL AND seq < event.seq
    ) AND seq NOT IN (SELECT value FROM json_each(:busy)) AND NOT (:untried AND attempts) ORDER BY seq LIMIT 1"""


@dataclass(frozen=True)
class Pending:
    seq: int
    record: Record
    attempts: int


class Depth(NamedTuple):
    waiting: int
    rejected: int


class Outbox:
    def __init__(self, database: Database, receivers: Mapping[str, Collection[str]]) -> None:
        self._database, self.receivers, self._events = database, list(receivers), receivers

    def post(self, record: Record) -> None:
        for receiver, events in self._events.items():
            if record["event"] in events:
                values = [receiver, record["id"], json.dumps(record)]
                self._database.rows("INSERT INTO outbox (receiver, shot_id, record) VALUES (?, ?, ?)", values)

    def next(self, receiver: str, busy: Sequence[int] = (), untried: bool = False) -> Pending | None:
        """The oldest event that is due, is none of those that are `busy`, and has no earlier one of its visit."""
        values = {"receiver": receiver, "now": time.time(), "longest": _LONGEST_DEFERRAL, "busy": json.dumps(busy)}
        rows = self._database.rows(_NEXT, values | {"untried": untried})
        return Pending(rows[0]["seq"], json.loads(rows[0]["record"]), rows[0]["attempts"]) if rows else None

    def remove(self, event: Pending) -> None:
        self._database.rows("DELETE FROM outbox WHERE seq = ?", [event.seq])

    def defer(self, event: Pending) -> None:
        due = time.time() + min(2 ** min(event.attempts, 8), _LONGEST_DEFERRAL)
        self._database.rows("UPDATE outbox SET attempts = attempts + 1, due = ? WHERE seq = ?", [due, event.seq])

    def reject(self, event: Pending, cause: str) -> None:
        self._database.rows("UPDATE outbox SET rejected = ? WHERE seq = ?", [cause, event.seq])

    def count_shots(self, shot_ids: Sequence[str]) -> int:
        """How many of them have events here."""
        return len(list(self._database.rows_for("SELECT DISTINCT shot_id FROM outbox WHERE shot_id IN ({})", shot_ids)))

    def depth(self, receiver: str) -> Depth:
        ((everything, rejected),) = self._database.rows(
            "SELECT count(*), count(rejected) FROM outbox WHERE receiver = ?", [receiver]
        )
        return Depth(everything - rejected, rejected)
