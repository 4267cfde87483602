"""The output folder's SQLite file."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from typing import Any

from bestshot.core.errors import OutputError
from bestshot.core.text import folded
from bestshot.store.migrate import FORMAT, format_of, migrate

FILE = "shots.db"
_PATIENCE = 30
_VARIABLES = 900
Values = Sequence[Any] | Mapping[str, Any]


class Database:
    """One connection that threads take turns with. Other processes may use the file at the same time."""

    def __init__(self, folder: Path, create: bool) -> None:
        self.folder = folder
        self.lock = threading.RLock()
        with self.failures():
            if create:
                folder.mkdir(0o700, parents=True, exist_ok=True)
                (folder / ".locks").mkdir(0o700, exist_ok=True)
                if not (folder / FILE).exists():
                    (folder / FILE).touch(0o600)  # SQLite gives its other files the same mode
            elif not (folder / FILE).is_file():
                raise OutputError(f"{folder}: no {FILE} here; give the folder that bestshot run wrote to")
            self._connection = sqlite3.connect(
                folder / FILE, timeout=_PATIENCE, isolation_level=None, check_same_thread=False
            )
            self._connection.row_factory = sqlite3.Row
            self._connection.create_function("folded", 1, folded, deterministic=True)
            try:
                self._connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
                if format_of(self._connection) != FORMAT:
                    self._upgrade(create)
            except BaseException:
                self._connection.close()
                raise

    def _upgrade(self, create: bool) -> None:
        from filelock import FileLock

        with FileLock(self.folder / ".locks" / "create"):  # changing the journal mode does not wait for others
            found, empty = format_of(self._connection), not self.rows("SELECT 1 FROM sqlite_master")
            if found > FORMAT:
                raise OutputError(f"{self.folder / FILE}: made by a newer bestshot; upgrade to open it")
            if found < 1 and not (create and empty):
                raise OutputError(f"{self.folder / FILE}: made by something else")
            self.rows("PRAGMA journal_mode = WAL")
            migrate(self._connection)

    def close(self) -> None:
        with self.lock:
            self._connection.close()

    @contextmanager
    def failures(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            cause = "not a folder" if isinstance(error, FileExistsError) else getattr(error, "strerror", None) or error
            raise OutputError(f"{self.folder}: cannot use the output folder ({cause})") from None

    def rows(self, statement: str, values: Values = ()) -> list[sqlite3.Row]:
        with self.lock, self.failures():
            return self._connection.execute(statement, values).fetchall()

    def rows_for(self, statement: str, keys: Sequence[Any], *values: Any) -> Iterator[sqlite3.Row]:
        """`{}` in the statement stands for the list of keys, of any length. Other values come after it."""
        for some in batched(keys, _VARIABLES, strict=False):
            yield from self.rows(statement.format(",".join("?" * len(some))), [*some, *values])

    def value(self, statement: str, values: Values = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(statement, values)
        return rows[0][0] if rows else None

    def erase_log(self) -> bool:
        """Deleted rows are overwritten in the database, but stay in its write-ahead log until this empties it.

        Returns False if another program has a long query open. The next call then does it.
        """
        with self.lock:
            self.rows("PRAGMA busy_timeout = 500")
            try:
                return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                self.rows(f"PRAGMA busy_timeout = {1000 * _PATIENCE}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """One within another is a part of it."""
        with self.lock:
            if self._connection.in_transaction:
                yield
                return
            self.rows("BEGIN IMMEDIATE")
            try:
                yield
                self.rows("COMMIT")
            finally:
                self._connection.rollback()
