"""The files of each source, and how much of each has been read."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cache
from pathlib import Path
from sqlite3 import Row
from typing import NamedTuple

from bestshot.archive.layout import Preceding
from bestshot.archive.part import File, Part, Stamp
from bestshot.store.database import Database

_FACTS = [field.name for field in fields(Part) if field.name not in ("path", "seen", "at", "first_frame")]
_KNOWN = """SELECT path, size, modified, sha256, head, key, source_key, began, ended, done
    FROM files JOIN parts ON key = part_key WHERE"""
_LIKELY = 20


class KnownFile(NamedTuple):
    path: bytes
    size: int
    modified: int
    sha256: str
    head: str
    part_key: str
    source_key: str
    began: float | None
    ended: float | None
    done: bool


def stored_path(path: Path) -> bytes:
    return stored_paths([path])[0]


def stored_paths(paths: Iterable[Path]) -> list[bytes]:
    """Absolute. Links are not followed, which would be slow."""
    folder = cache(lambda text: os.fsencode(os.path.join(os.path.abspath(text), "")))  # noqa: PTH100, PTH118
    return [
        folder(above + slash) + os.fsencode(name) for above, slash, name in (str(p).rpartition(os.sep) for p in paths)
    ]


class Parts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def files_at(self, paths: Sequence[bytes], stream: int) -> dict[tuple[bytes, int, int], KnownFile]:
        """By path, size and time of change."""
        rows = self._database.rows_for(f"{_KNOWN} path IN ({{}}) AND stream = ?", paths, stream)
        return {(row[0], row[1], row[2]): KnownFile(*row) for row in rows}

    def files_like(self, file: File, stream: int) -> list[KnownFile]:
        """Those with its path, then some with its content, then some with its first bytes."""
        return [
            KnownFile(*row)
            for column, value in (("path", stored_path(file.path)), ("sha256", file.sha256), ("head", file.head))
            for row in self._database.rows(
                f"{_KNOWN} {column} = ? AND stream = ? ORDER BY files.rowid DESC LIMIT {_LIKELY}", [value, stream]
            )
        ]

    def files_of(self, part_key: str) -> list[KnownFile]:
        """Every name and state in which a part has been seen, the latest first."""
        rows = self._database.rows(f"{_KNOWN} part_key = ? ORDER BY files.rowid DESC", [part_key])
        return [KnownFile(*row) for row in rows]

    def note_file(self, file: File, part: Part) -> None:
        values = [stored_path(file.path), part.stream, file.sha256, file.head, *file.stamp, part.key]
        self._database.rows("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", values)

    def get(self, key: str) -> tuple[Part, str] | None:
        """With its source's key."""
        rows = self._database.rows("SELECT facts, source_key FROM parts WHERE key = ?", [key])
        return (_part(rows[0]), rows[0]["source_key"]) if rows else None

    def of(self, source_key: str) -> list[Part]:
        return [_part(row) for row in self._database.rows("SELECT facts FROM parts WHERE source_key = ?", [source_key])]

    def latest(self, source_key: str) -> Part | None:
        rows = self._database.rows(
            "SELECT facts FROM parts WHERE source_key = ? ORDER BY ended DESC LIMIT 1", [source_key]
        )
        return _part(rows[0]) if rows else None

    def around(self, source_key: str, since: float, until: float) -> tuple[list[Part], Preceding | None]:
        """Those that reach into that time, and what comes before them; or all, if some have no times."""
        rows, values = self._database.rows, [source_key, since]
        if rows("SELECT 1 FROM parts WHERE source_key = ? AND ended IS NULL LIMIT 1", [source_key]):
            return self.of(source_key), None
        ((start, frames),) = rows(
            "SELECT min(began), sum(frames) FROM parts WHERE source_key = ? AND ended < ?", values
        )
        near = rows("SELECT facts FROM parts WHERE source_key = ? AND ended >= ? AND began <= ?", [*values, until])
        return [_part(row) for row in near], None if start is None else Preceding(start, frames)

    def put(self, source_key: str, parts: Iterable[Part]) -> None:
        with self._database.transaction():
            for part in parts:
                facts = {name: getattr(part, name) for name in _FACTS} | {"path": os.fsdecode(stored_path(part.path))}
                began = part.named if part.given is None else None
                done = part.read >= part.duration and not (part.skimmed or part.messages() or part.other_streams)
                values = [began, None if began is None else began + part.duration, part.frames, done, json.dumps(facts)]
                self._database.rows("REPLACE INTO parts VALUES (?, ?, ?, ?, ?, ?, ?)", [part.key, source_key, *values])

    def remove(self, key: str) -> None:
        self._database.rows("DELETE FROM parts WHERE key = ?", [key])

    def move(self, key: str, source_key: str) -> None:
        """To another source, with the visits that begin in it."""
        visits, values = "SELECT id FROM footprints WHERE first_part = :key", {"key": key, "source": source_key}
        for table, condition in (
            ("parts", "key = :key"),
            ("shots", f"id IN ({visits})"),
            ("images", f"shot_id IN ({visits})"),
            ("footprints", "first_part = :key"),
        ):
            self._database.rows(f"UPDATE {table} SET source_key = :source WHERE {condition}", values)

    def done_alone(self, paths: Sequence[bytes]) -> dict[tuple[bytes, int, int], tuple[str, str | None, bool]]:
        """Files that were read whole and well: their sources' settings and weights, and whether those have shots."""
        rows = self._database.rows_for(
            """SELECT path, size, modified, settings, weights,
                EXISTS (SELECT 1 FROM shots WHERE shots.source_key = sources.key)
            FROM files JOIN parts ON parts.key = part_key JOIN sources ON sources.key = source_key
            WHERE path IN ({}) AND stream = 0 AND done AND report IS NOT NULL""",
            paths,
        )
        return {(row[0], row[1], row[2]): (row[3], row[4], bool(row[5])) for row in rows}


def _part(row: Row) -> Part:
    facts = json.loads(row["facts"])
    facts.update(path=Path(facts["path"]), stamp=Stamp(*facts["stamp"]), checksum=tuple(facts["checksum"]))
    return Part(**facts, seen=False)
