"""The image files. Each is whole on the disk before its shot is committed, and never changes."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bestshot.core.files import make_private_folder, sync_folder
from bestshot.store.database import Database

TRACK_FILES = ("tracks.txt", "tracks.mp4")


class Images:
    def __init__(self, database: Database) -> None:
        self._database, self._folder = database, database.folder

    def write(self, key: str, images: Mapping[str, bytes]) -> None:
        """They belong to no shot until it is added."""
        with self._database.transaction():
            for path, content in images.items():
                self._database.rows("INSERT OR IGNORE INTO images VALUES (?, ?, NULL, ?)", [path, key, len(content)])
        with self._database.failures():
            for path, content in images.items():
                target = self._folder / path
                if not target.exists():
                    make_private_folder(target.parent)
                    target.with_suffix(".part").touch(0o600)
                    with target.with_suffix(".part").open("wb") as file:
                        file.write(content)
                        file.flush()
                        os.fsync(file.fileno())
                    target.with_suffix(".part").replace(target)
                    sync_folder(target.parent)

    def file(self, path: str) -> Path | None:
        """None unless it is a stored shot's image, and is there."""
        known = self._database.value("SELECT 1 FROM images WHERE path = ? AND shot_id IS NOT NULL", [path])
        return self._folder / path if known and self._is_inside(path) and (self._folder / path).is_file() else None

    def sweep(self, key: str) -> None:
        """Remove those of a source that belong to no shot."""
        rows = self._database.rows("SELECT path FROM images WHERE shot_id IS NULL AND source_key = ?", [key])
        self.remove([row["path"] for row in rows])

    def remove(self, paths: list[str]) -> None:
        if not paths:
            return
        database, targets = self._database, [self._folder / path for path in paths if self._is_inside(path)]
        with database.failures():
            for target in targets:
                target.unlink(missing_ok=True)
                target.with_suffix(".part").unlink(missing_ok=True)
        with database.transaction():
            for path in paths:
                database.rows("DELETE FROM images WHERE path = ?", [path])
        for folder in sorted({parent for target in targets for parent in target.parents[:2]}, reverse=True):
            # A row comes before its file, so a folder with no rows is not about to be written to.
            with suppress(OSError), database.transaction():
                name = folder.relative_to(self._folder).as_posix()
                if not database.value(
                    "SELECT 1 FROM images WHERE path > ? AND path < ? LIMIT 1", [f"{name}/", f"{name}0"]
                ):
                    for copy in TRACK_FILES:  # they go with their source's last shot
                        (folder / copy).unlink(missing_ok=True)
                    folder.rmdir()

    def _is_inside(self, path: str) -> bool:
        return (self._folder / path).resolve().is_relative_to(self._folder.resolve())
