"""Writing a file whole or not at all, reading text, and walking folders in the order that people expect."""

import hashlib
import os
import re
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bestshot.core.errors import BestshotError, OutputError

_NUMBERS = re.compile(r"(\d+)")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden temporary path beside `path`, which takes its place if the block ends well."""
    check_writable(path)
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    except OSError as error:
        raise OutputError(f"{path}: cannot write ({error.strerror})") from None
    finally:
        if temporary.exists():
            temporary.unlink()


def check_writable(path: Path) -> None:
    """Fail now, and not after long work."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise OutputError(f"{path}: cannot write ({error.strerror})") from None
    if path.is_dir():
        raise OutputError(f"{path}: is a folder")


def make_private_folder(folder: Path) -> None:
    """With its missing parents, each for its owner only and safely on the disk."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)
        sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    """Without this, a power cut can lose the name of a file whose content is on the disk."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def short_hash(*texts: object) -> str:
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:16]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def natural_key(name: str) -> list[str | int]:
    """Sorts frame2 before frame10."""
    parts: list[Any] = _NUMBERS.split(name.casefold())
    parts[1::2] = map(int, parts[1::2])
    return parts


def _is_hidden(_folder: Path, name: str) -> bool:
    return name.startswith(".")


def walk(
    folder: Path, unreadable: list[str], passed_over: Callable[[Path, str], bool] = _is_hidden
) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder below `folder` with its files. Folders that won't open go in `unreadable`."""
    seen = set()
    for text, folders, names in os.walk(
        folder, onerror=lambda error: unreadable.append(f"{error.filename}: {error.strerror}"), followlinks=True
    ):
        parent = Path(text)
        if (real := parent.resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted((name for name in folders if not passed_over(parent, name)), key=natural_key)
        yield parent, [parent / name for name in sorted(names, key=natural_key) if not passed_over(parent, name)]


def read_text(path: Path, limit: int, failure: type[BestshotError]) -> str:
    try:
        with path.open("rb") as file:
            content = b"" if path.stat().st_size > limit else file.read(limit + 1)
            if max(path.stat().st_size, len(content)) > limit:
                raise failure(f"{path}: larger than the limit of {limit >> 20} MB")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise failure(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise failure(f"{path}, line {line}: not UTF-8 text; save it as UTF-8") from None
