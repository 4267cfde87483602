"""The output folder as a whole: its parts, and the changes that span them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from bestshot.config.site import Retention
from bestshot.core.errors import OutputError
from bestshot.store.browse import Filter, Page, browse
from bestshot.store.database import Database
from bestshot.store.images import Images
from bestshot.store.labels import Labels
from bestshot.store.outbox import Outbox
from bestshot.store.people import People
from bestshot.store.records import EncodedShot, StoredSource
from bestshot.store.retention import Expiry
from bestshot.store.shots import Shots
from bestshot.store.sources import Sources


class Store:
    def __init__(self, folder: Path, create: bool = False, receivers: Sequence[str] = ()) -> None:
        """Each stored event is put in the outbox for the `receivers`, in the same transaction."""
        self.folder = folder
        self._database = database = Database(folder, create)
        self.sources, self.images, self.labels = Sources(database), Images(database), Labels(database)
        self.outbox, self.people = Outbox(database, receivers), People(database)
        self.shots = Shots(database, self.images, self.outbox, self.people)
        self.transaction, self.failures = database.transaction, database.failures

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._database.close()

    @contextmanager
    def claim(self, key: str) -> Iterator[bool]:
        """Whether this process now has the source to itself. The system lets go of the lock if the process dies."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.folder / ".locks" / key, thread_local=False)
        with self._database.failures(), suppress(Timeout):
            lock.acquire(timeout=0.2)
        try:
            if lock.is_locked:
                self.images.sweep(key)
            yield lock.is_locked
        finally:
            lock.release()

    def browse(self, wanted: Filter) -> Page:
        return browse(self._database, wanted)

    def check_replaceable(self, source: StoredSource) -> None:
        if self.labels.any_of_source(source.key):
            raise OutputError(f"{source.name}: its shots have labels, which replacing would lose; use another folder")

    def replace(self, source: StoredSource, shots: Iterable[EncodedShot]) -> None:
        """Swap a source's shots for others, whose images are already written, all at once."""
        with self.transaction():
            self.check_replaceable(source)
            self._database.rows("DELETE FROM shots WHERE source_key = ?", [source.key])
            for shot in shots:
                self.shots.add(source.key, shot)
            self.sources.put(source)
        self.images.sweep(source.key)
        self._database.erase_log()

    def enforce(self, retention: Retention) -> int:
        """Delete the shots that have expired, and return how many."""
        expiry, deleted = Expiry(self._database, retention), 0
        while retention.days or retention.gigabytes:
            with self.transaction():
                expired = expiry.next_batch()
                paths = self.shots.delete_rows(expired)
            if not expired:
                break
            self.images.remove(paths)
            deleted += len(expired)
        if deleted:
            self._database.erase_log()
        return deleted
