"""What is known of one file of a source."""

import hashlib
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bestshot.core.errors import SourceError

_HEAD = 1 << 14


class Stamp(NamedTuple):
    """While it stays the same, a file is not opened again."""

    size: int
    modified: int


def stamp_of(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError as error:
        raise SourceError(f"{path}: {error.strerror}") from None
    if not stat.S_ISREG(status.st_mode):
        raise SourceError(f"{path}: not a plain file")
    return Stamp(status.st_size, status.st_mtime_ns)


def digest(path: Path, size: int) -> str:
    """The SHA-256 of a file's first bytes."""
    sha256 = hashlib.sha256()
    try:
        with path.open("rb", buffering=0) as file:
            while size and (block := file.read(min(size, 1 << 18))):
                sha256.update(block)
                size -= len(block)
    except OSError as error:
        raise SourceError(f"{path}: {error.strerror}") from None
    return sha256.hexdigest()


class File(NamedTuple):
    path: Path
    stamp: Stamp
    sha256: str
    head: str
    """Of its start, by which a longer or a shorter copy is found."""

    @classmethod
    def read(cls, path: Path) -> File:
        stamp = stamp_of(path)
        return cls(path, stamp, digest(path, stamp.size), digest(path, min(stamp.size, _HEAD))[:16])


def content_key(*sha256s: str) -> str:
    """Identifies files by their content, whatever they are called."""
    return hashlib.sha256(bytes.fromhex("".join(sha256s))).hexdigest()[:16]


@dataclass(eq=False, slots=True)
class Part:
    """Durations are in seconds. Dates are Unix times by the recorder's clock."""

    key: str
    """It stays the same as the file grows."""
    path: Path
    name: str
    """What orders it among parts with no dates."""
    stamp: Stamp
    frames: int
    """0 for a file that cannot be read, and stands for a break."""
    duration: float
    still: bool = False
    stream: int = 0
    other_streams: list[int] = field(default_factory=list)
    """Those in the file that show other cameras."""
    spare_streams: int = 0
    """How many more it has, which are not read."""
    checksum: tuple[int, int] = (0, 0)
    fps: float | None = None
    """The setting that it was measured with."""
    pace: float = 1.0
    """How many times as long that makes it. Footprints keep times without this, so they outlast a change of it."""
    camera: str = ""
    prefix: str = ""
    """What its name has beside the time."""

    given: float | None = None
    named: float | None = None
    created: float | None = None
    """Its start by the `start` setting, by its name (or a photo's EXIF), and by its metadata."""
    zoned: bool = True
    """False if those are local times of an unknown zone, which order the parts and date nothing."""
    clock_offset: float = 0.0
    lags: dict[str, float | None] = field(default_factory=dict)
    """By the key of an earlier part that it overlaps: how long after that one it starts, or None if they differ."""

    read: float = 0.0
    """Every visit that began before this has been stored."""
    skimmed: list[tuple[float, float]] = field(default_factory=list)
    """The stretches of that in which only key frames were compared."""
    problems: list[str] = field(default_factory=list)
    ending: str | None = None
    """A problem at its end, which may go as it grows."""

    seen: bool = True
    """Whether its file was found in this run. It may have grown since."""

    # Set by the layout.
    at: float = 0.0
    """Its start in the source's time."""
    first_frame: int = 0
    start: float | None = None
    laid_out: bool = False

    @property
    def end(self) -> float:
        return round(self.at + self.duration, 9)

    @property
    def date(self) -> float | None:
        """Its true start."""
        return self.start + self.clock_offset if self.start is not None and self.zoned else None

    def is_present(self) -> bool:
        with suppress(SourceError):
            self.seen = self.seen or stamp_of(self.path) == self.stamp
        return self.seen and bool(self.frames)

    def messages(self) -> list[str]:
        return [f"{self.path}: {problem}" for problem in (*self.problems, self.ending) if problem]
