"""The output folder as a whole: its parts, and the changes that span them."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bestshot.config.site import Retention
from bestshot.core.errors import OutputError
from bestshot.store.backdrops import Backdrops
from bestshot.store.browse import Browser
from bestshot.store.database import Database
from bestshot.store.decisions import Decisions
from bestshot.store.footprints import Footprints
from bestshot.store.images import Images
from bestshot.store.labels import Labels
from bestshot.store.outbox import Outbox
from bestshot.store.parts import Parts
from bestshot.store.people import People
from bestshot.store.retention import Expiry
from bestshot.store.shots import Shots
from bestshot.store.sources import Sources


@dataclass
class Expired:
    shots: int = 0
    undelivered: int = 0
    """Those of them that had events which were rejected, or whose receiver is gone."""

    def add(self, more: Expired) -> None:
        self.shots, self.undelivered = self.shots + more.shots, self.undelivered + more.undelivered


class Store:
    def __init__(
        self, folder: Path, create: bool = False, receivers: Mapping[str, Collection[str]] | None = None
    ) -> None:
        """Each stored event is put in the outbox for the `receivers` that want its kind, in the same transaction."""
        self.folder = folder
        self._database = database = Database(folder, create)
        self.sources, self.images, self.labels = Sources(database), Images(database), Labels(database)
        self.outbox, self.people = Outbox(database, receivers or {}), People(database)
        self.parts, self.footprints = Parts(database), Footprints(database)
        self.decisions, self.backdrops = Decisions(database), Backdrops(database)
        self.shots = Shots(database, self.images, self.outbox, self.people, self.decisions)
        self.browse = Browser(database, self.shots)
        self.transaction, self.failures = database.transaction, database.failures

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._database.close()

    @contextmanager
    def claim(self, key: str, patience: float = 0.2) -> Iterator[bool]:
        """Whether this process now has the source to itself. The system lets go of the lock if the process dies."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.folder / ".locks" / key, thread_local=False)
        with self._database.failures(), suppress(Timeout):
            lock.acquire(timeout=patience)
        try:
            if lock.is_locked:
                self.images.sweep(key)
            yield lock.is_locked
        finally:
            lock.release()

    def erase_log(self) -> None:
        self._database.erase_log()

    def enforce(self, retention: Retention) -> Expired:
        """Delete the shots that have expired."""
        expired = Expired()
        if not (retention.days or retention.gigabytes):
            return expired
        try:
            self._expire(retention, expired)
        except OutputError:  # most likely, the disk is full
            Expiry(self._database.rows, retention, self.outbox.receivers, ()).remove_images(self.folder)
            self._expire(retention, expired)
        if (retention.days and self.backdrops.expire(retention.days)) or expired.shots:
            self._database.erase_log()
        return expired

    def _expire(self, retention: Retention, expired: Expired) -> None:
        unfinished = """SELECT source_key FROM shots INDEXED BY shots_by_key WHERE event != 'final'
            UNION SELECT source_key FROM images WHERE shot_id IS NULL"""
        abandoned = []
        for (key,) in self._database.rows(unfinished):
            with self.claim(key, patience=0) as ours:  # which also removes the images that a crash left behind
                abandoned += [key] * ours
        expiry = Expiry(self._database.rows, retention, self.outbox.receivers, abandoned)
        while True:
            with self.transaction():
                batch = expiry.next_batch()
                undelivered = self.outbox.count_shots(batch)
                paths = self.shots.delete_rows(batch)
            if not batch:
                return
            self.images.remove(paths)
            expired.add(Expired(len(batch), undelivered))
