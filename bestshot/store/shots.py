"""Each visit's latest shot."""

import json
import time
from collections.abc import Iterator, Sequence

from bestshot.store.database import Database
from bestshot.store.decisions import Decision, Decisions
from bestshot.store.images import Images
from bestshot.store.outbox import Outbox
from bestshot.store.people import People
from bestshot.store.records import EncodedShot, Record, StoredShot

_PAGE = 500
_UPSERT = """INSERT INTO shots VALUES (NULL, :id, :key, :source, :event, :revision, :quality, :local_time,
        substr(:local_time, 12, 5), :kept, :now, :record, :detail)
    ON CONFLICT (id) DO UPDATE SET (event, revision, quality, local_time, clock, kept, stored_at, record, detail)
        = (:event, :revision, :quality, :local_time, excluded.clock, :kept, :now, :record, :detail)"""


class Shots:
    def __init__(
        self, database: Database, images: Images, outbox: Outbox, people: People, decisions: Decisions
    ) -> None:
        self._database, self._images, self._outbox, self._people = database, images, outbox, people
        self._decisions = decisions

    def add(self, key: str, shot: EncodedShot, decision: Decision | None = None) -> None:
        """Store a shot whose images are written, with its person and its events. `decision` is its forerunner's."""
        record, detail = shot.record, shot.detail
        with self._database.transaction():
            self._database.rows(
                _UPSERT,
                {**record, "key": key, "local_time": shot.local_time, "kept": len(detail["kept"]), "now": time.time()}
                | {"record": json.dumps(record), "detail": json.dumps(detail)},
            )
            for path in shot.images:
                self._database.rows("UPDATE images SET shot_id = ? WHERE path = ?", [record["id"], path])
            if decision:
                self._decisions.put(record["id"], decision)
            if shot.identity:
                record["person"] = self._people.add(record, *shot.identity)
            if decision or "person" in record:
                self.amend(record)
            self._outbox.post(record)

    def closed(self, key: str) -> list[EncodedShot]:
        """The final events of a source's visits that are still open, to be added."""
        open_shots = filter(None, map(self.get, self.ids(key, final=False)))
        shots = [EncodedShot(stored.record, stored.detail, {}, stored.local_time) for stored in open_shots]
        for shot in shots:
            shot.record.update({"event": "final", "revision": shot.record["revision"] + 1})
        return shots

    def amend(self, record: Record) -> None:
        """Change its person, its name or its span, with no event. What was decided by hand comes first."""
        self._decisions.apply(record)
        self._database.rows("UPDATE shots SET record = ? WHERE id = ?", [json.dumps(record), record["id"]])

    def ids(self, key: str | None = None, final: bool = True) -> list[str]:
        """Those of one source, or of all. If not `final`, those of people who are, or were last, still in view."""
        events = "('final')" if final else "('early', 'update')"
        where = f"event IN {events}" + " AND source_key = :key" * (key is not None)
        return [row[0] for row in self._database.rows(f"SELECT id FROM shots WHERE {where} ORDER BY seq", {"key": key})]

    def people_of(self, key: str) -> set[str]:
        statement = "SELECT DISTINCT json_extract(record, '$.person') FROM shots WHERE source_key = ?"
        return {row[0] for row in self._database.rows(statement, [key])} - {None}

    def wants(self, record: Record) -> bool:
        """Whether this is news of a camera's visit, and the visit has not been deleted."""
        return not self._database.value(
            "SELECT 1 FROM shots WHERE id = :id AND revision >= :revision UNION SELECT 1 FROM withdrawn WHERE id = :id",
            record,
        )

    def first_stored_at(self, key: str) -> float:
        return float(self._database.value("SELECT min(stored_at) FROM shots WHERE source_key = ?", [key]))

    def count(self, key: str) -> int:
        return int(self._database.value("SELECT count(*) FROM shots WHERE source_key = ?", [key]))

    def get(self, shot_id: str) -> StoredShot | None:
        for record, detail, local_time in self._database.rows(
            "SELECT record, detail, local_time FROM shots WHERE id = ?", [shot_id]
        ):
            return StoredShot(json.loads(record), json.loads(detail), local_time)
        return None

    def numbered(self, numbers: Sequence[int]) -> list[StoredShot]:
        """Those with these values of `seq`, in that order."""
        rows = self._database.rows_for("SELECT seq, record, detail, local_time FROM shots WHERE seq IN ({})", numbers)
        found = {seq: StoredShot(json.loads(record), json.loads(detail), local) for seq, record, detail, local in rows}
        return [found[number] for number in numbers if number in found]

    def origin(self, shot_id: str) -> tuple[str, float]:
        """Its source's key, and when it was last stored."""
        rows = self._database.rows("SELECT source_key, stored_at FROM shots WHERE id = ?", [shot_id])
        return (rows[0][0], rows[0][1]) if rows else ("", 0)

    def records(self) -> Iterator[Record]:
        """In the order in which they were first stored."""
        after = 0
        while rows := self._database.rows(
            "SELECT seq, record FROM shots WHERE seq > ? ORDER BY seq LIMIT ?", [after, _PAGE]
        ):
            yield from (json.loads(row["record"]) for row in rows)
            after = rows[-1]["seq"]

    def delete(self, shot_ids: Sequence[str]) -> None:
        """With all their images, labels and pending deliveries."""
        with self._database.transaction():
            paths = self.delete_rows(shot_ids)
        self._images.remove(paths)
        self._database.erase_log()

    def delete_rows(self, shot_ids: Sequence[str]) -> list[str]:
        """Within a transaction. Returns the images that are to be removed once it is committed."""
        paths = []
        for shot_id in shot_ids:
            paths += [
                row["path"] for row in self._database.rows("SELECT path FROM images WHERE shot_id = ?", [shot_id])
            ]
            self._database.rows(
                "REPLACE INTO withdrawn SELECT id FROM shots WHERE id = ? AND event != 'final'", [shot_id]
            )
            self._database.rows("DELETE FROM shots WHERE id = ?", [shot_id])
        return paths
