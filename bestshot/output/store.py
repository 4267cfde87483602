"""The shot store. An image is whole on the disk before its row is committed, and never changes."""

import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from bestshot.core.errors import OutputError
from bestshot.output.database import Database
from bestshot.output.packed import Packed

Record = dict[str, Any]
_PAGE = 500


@dataclass(frozen=True)
class KnownSource:
    name: str
    settings: str
    generation: int
    report: Record | None


class Store(Database):
    receivers: Sequence[str] = ()
    """Each stored event is also put in the outbox for these, in the same transaction."""

    @contextmanager
    def claim(self, key: str) -> Iterator[bool]:
        """Whether this process now has the source to itself. The system lets go of the lock if the process dies."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.folder / ".locks" / key, thread_local=False)
        with self.failures(), suppress(Timeout):
            lock.acquire(timeout=0.2)
        try:
            if lock.is_locked:
                self._sweep(key)
            yield lock.is_locked
        finally:
            lock.release()

    def source(self, key: str) -> KnownSource | None:
        rows = self.rows("SELECT name, settings, generation, report FROM sources WHERE key = ?", [key])
        if not rows:
            return None
        name, settings, generation, report = rows[0]
        return KnownSource(name, settings, generation, json.loads(report or "null"))

    def begin(self, key: str, name: str, settings: str, generation: int = 0) -> None:
        self.rows("REPLACE INTO sources VALUES (?, ?, ?, ?, NULL, NULL)", [key, name, settings, generation])

    def finish(self, key: str, report: Record) -> None:
        self.rows("UPDATE sources SET report = ? WHERE key = ?", [json.dumps(report), key])

    def set_status(self, key: str, status: Record) -> None:
        self.rows("UPDATE sources SET status = ? WHERE key = ?", [json.dumps(status | {"at": time.time()}), key])

    def count(self, key: str) -> int:
        return int(self.rows("SELECT count(*) FROM shots WHERE source_key = ?", [key])[0][0])

    def is_labelled(self, key: str) -> bool:
        return bool(self.rows("SELECT 1 FROM marks JOIN shots ON id = shot_id WHERE source_key = ? LIMIT 1", [key]))

    def holds(self, record: Record) -> bool:
        return bool(self.rows("SELECT 1 FROM shots WHERE id = :id AND revision >= :revision", record))

    def write_images(self, key: str, shot: Packed) -> None:
        """Put the shot's images on the disk. They belong to no shot until `add` or `replace`."""
        with self.transaction():
            for path, content in shot.images.items():
                self.rows("INSERT OR IGNORE INTO images VALUES (?, ?, NULL, ?)", [path, key, len(content)])
        with self.failures():
            for path, content in shot.images.items():
                target = self.folder / path
                if not target.exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with target.with_suffix(".part").open("wb") as file:
                        file.write(content)
                        file.flush()
                        os.fsync(file.fileno())
                    target.with_suffix(".part").replace(target)
        shot.images = dict.fromkeys(shot.images, b"")

    def add(self, key: str, shot: Packed) -> None:
        with self.transaction():
            self._insert(key, shot)

    def replace(self, key: str, source: KnownSource, shots: Iterable[Packed]) -> None:
        """Swap a source's shots for others, whose images are already written, all at once."""
        with self.transaction():
            if self.is_labelled(key):
                raise OutputError(
                    f"{source.name}: its shots have labels, which replacing would lose; use another folder"
                )
            self.rows("DELETE FROM shots WHERE source_key = ?", [key])
            for shot in shots:
                self._insert(key, shot)
            self.begin(key, source.name, source.settings, source.generation)
            self.finish(key, source.report or {})
        self._sweep(key)

    def close_open_shots(self, key: str) -> list[Record]:
        """Make final the shots of people who were in view when a run ended abruptly."""
        with self.transaction():
            rows = self.rows("SELECT record FROM shots WHERE source_key = ? AND event IN ('early', 'update')", [key])
            records = [json.loads(row["record"]) for row in rows]
            for record in records:
                record |= {"event": "final", "revision": record["revision"] + 1}
                self.rows(
                    "UPDATE shots SET event = :event, revision = :revision, record = :record WHERE id = :id",
                    record | {"record": json.dumps(record)},
                )
                self._post(record)
        return records

    def records(self) -> Iterator[Record]:
        after = 0
        while rows := self.rows("SELECT seq, record FROM shots WHERE seq > ? ORDER BY seq LIMIT ?", [after, _PAGE]):
            yield from (json.loads(row["record"]) for row in rows)
            after = rows[-1]["seq"]

    def delete(self, where: str, values: Sequence[Any]) -> int:
        """Delete the shots that match, with all their images, labels and pending deliveries."""
        with self.transaction():
            paths = self.rows(f"SELECT path FROM images WHERE shot_id IN (SELECT id FROM shots WHERE {where})", values)
            deleted = self.rows(f"DELETE FROM shots WHERE {where} RETURNING 1", values)
        self._remove([row["path"] for row in paths])
        return len(deleted)

    def _insert(self, key: str, shot: Packed) -> None:
        record = shot.record
        self.rows(
            """INSERT INTO shots VALUES (NULL, :id, :key, :source, :event, :revision, :quality, :local_time,
                substr(:local_time, 12, 5), :kept, :now, :record, :detail)
            ON CONFLICT (id) DO UPDATE SET
                (event, revision, quality, local_time, clock, kept, stored_at, record, detail) = (:event, :revision,
                :quality, :local_time, excluded.clock, :kept, :now, :record, :detail)""",
            record
            | {"key": key, "local_time": shot.local_time, "kept": len(shot.detail["kept"]), "now": time.time()}
            | {"record": json.dumps(record), "detail": json.dumps(shot.detail)},
        )
        for path in shot.images:
            self.rows("UPDATE images SET shot_id = ? WHERE path = ?", [record["id"], path])
        if shot.embedding is not None:
            vector = shot.embedding.astype("<f4").tobytes()
            self.rows(
                "REPLACE INTO embeddings VALUES (?, ?, ?, ?)", [record["id"], shot.recogniser, record["person"], vector]
            )
        self._post(record)

    def _post(self, record: Record) -> None:
        for receiver in self.receivers:
            values = [receiver, record["id"], json.dumps(record)]
            self.rows("INSERT INTO outbox (receiver, shot_id, record) VALUES (?, ?, ?)", values)

    def _sweep(self, key: str) -> None:
        self._remove(
            [row[0] for row in self.rows("SELECT path FROM images WHERE shot_id IS NULL AND source_key = ?", [key])]
        )

    def _remove(self, paths: list[str]) -> None:
        if not paths:
            return
        targets = [
            self.folder / path for path in paths if (self.folder / path).resolve().is_relative_to(self.folder.resolve())
        ]
        with self.failures():
            for target in targets:
                target.unlink(missing_ok=True)
                target.with_suffix(".part").unlink(missing_ok=True)
        with self.transaction():
            for path in paths:
                self.rows("DELETE FROM images WHERE path = ?", [path])
        for folder in sorted({parent for target in targets for parent in target.parents[:2]}, reverse=True):
            # A row comes before its file, so a folder with no rows is not about to be written to.
            with suppress(OSError), self.transaction():
                name = folder.relative_to(self.folder).as_posix()
                if not self.rows("SELECT 1 FROM images WHERE path > ? AND path < ? LIMIT 1", [f"{name}/", f"{name}0"]):
                    folder.rmdir()
