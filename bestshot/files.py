"""Writing a file whole or not at all, and walking folders in the order that people expect."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bestshot.errors import OutputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path beside `path`, which takes its place if the block ends well."""
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch()  # an unwritable place fails before the work
        yield temporary
        temporary.replace(path)
    except OSError as error:
        raise OutputError(f"{path}: cannot write ({error.strerror})") from None
    finally:
        if temporary.exists():
            temporary.unlink()


def natural_key(name: str) -> list[str | int]:
    """Sorts frame2 before frame10."""
    return [int(part) if odd % 2 else part.casefold() for odd, part in enumerate(re.split(r"(\d+)", name))]


def walk(folder: Path, unreadable: list[str]) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder below `folder` with its files, less the hidden ones. Folders that won't open go in `unreadable`."""
    seen = set()
    for parent, folders, names in os.walk(
        folder, onerror=lambda error: unreadable.append(f"{error.filename}: {error.strerror}"), followlinks=True
    ):
        real = Path(parent).resolve()
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted((name for name in folders if not name.startswith(".")), key=natural_key)
        yield Path(parent), [Path(parent, name) for name in sorted(names, key=natural_key) if not name.startswith(".")]
