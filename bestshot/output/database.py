"""The output folder's SQLite file."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from bestshot.core.errors import OutputError

FORMAT = 1
FILE = "shots.db"


class Database:
    """One connection that threads take turns with. Other processes may use the file at the same time."""

    def __init__(self, folder: Path, create: bool = False) -> None:
        self.folder = folder
        self._lock = threading.RLock()
        with self.failures():
            if create:
                folder.mkdir(0o700, parents=True, exist_ok=True)
            elif not (folder / FILE).is_file():
                raise OutputError(f"{folder}: no {FILE} here; give the folder that bestshot run wrote to")
            self._connection = sqlite3.connect(folder / FILE, 30, isolation_level=None, check_same_thread=False)
            self._connection.row_factory = sqlite3.Row
            self._connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
            if create and self._version() == 0:
                self._create()
            if self._version() != FORMAT:
                maker = "a newer bestshot; upgrade to open it" if self._version() > FORMAT else "something else"
                raise OutputError(f"{folder / FILE}: made by {maker}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._connection.close()

    def _version(self) -> int:
        return int(self.rows("PRAGMA user_version")[0][0])

    def _create(self) -> None:
        from filelock import FileLock

        with FileLock(self.folder / ".locks" / "create"):  # changing the journal mode does not wait for others
            if not self.rows("SELECT 1 FROM sqlite_master"):
                schema = Path(__file__).with_name("schema.sql").read_text()
                self._connection.executescript(
                    f"PRAGMA journal_mode = WAL; BEGIN; {schema} PRAGMA user_version = {FORMAT}; COMMIT"
                )

    @contextmanager
    def failures(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            cause = "not a folder" if isinstance(error, FileExistsError) else getattr(error, "strerror", None) or error
            raise OutputError(f"{self.folder}: cannot use the output folder ({cause})") from None

    def rows(self, statement: str, values: Sequence[Any] | dict[str, Any] = ()) -> list[sqlite3.Row]:
        with self._lock, self.failures():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            self.rows("BEGIN IMMEDIATE")
            try:
                yield
                self.rows("COMMIT")
            finally:
                self._connection.rollback()
