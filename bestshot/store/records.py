"""The types of what is stored. Those that are kept as JSON are typed dictionaries."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

from bestshot.core.arrays import Array
from bestshot.identity.threshold import Threshold
from bestshot.pipeline.shot import PictureRecord, ShotRecord


class ImagePaths(TypedDict):
    face: str
    aligned: NotRequired[str]


class StoredPicture(PictureRecord, ImagePaths):
    """A runner-up, or a frame that was kept for labelling."""


class Record(ShotRecord, ImagePaths):
    """An event, as `--json` prints it."""

    scene: str | None
    runners_up: NotRequired[list[StoredPicture]]


class Detail(TypedDict):
    """What is stored of a shot beside its record."""

    trace: list[list[float]]
    kept: list[StoredPicture]
    face_origin: list[int]
    weights: NotRequired[dict[str, str]]
    version: NotRequired[str]
    settings: NotRequired[dict[str, Any]]
    """Those that differ from the defaults."""
    turn: NotRequired[int]
    """Degrees clockwise by which the frame was turned, beyond what its metadata asks."""


@dataclass(frozen=True)
class StoredShot:
    record: Record
    detail: Detail
    local_time: str | None


@dataclass
class EncodedShot:
    """A shot that is ready for the store."""

    record: Record
    detail: Detail
    images: dict[str, bytes]
    """JPEG files by their paths in the folder."""
    local_time: str | None
    identity: tuple[Array, Threshold] | None = None
    """Its embedding, and what to group it by."""


@dataclass
class Report:
    """How a source went."""

    frames: int = 0
    seconds: float = 0.0
    passed_over: dict[str, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Archive:
    """What is kept of a source that is made of files."""

    joined: bool = False
    turn: int = 0
    aspect: float | None = None
    split_off: Sequence[str] = ()
    """The prefixes of the files in its folder that proved to be other cameras'."""


@dataclass(frozen=True)
class StoredSource:
    key: str
    name: str
    settings: str
    """Those that differ from the defaults, as JSON."""
    weights: dict[str, str] | None = None
    generation: int = 0
    report: Report | None = None
    """None until its files have once been finished."""
    location: str | None = None
    """None for a camera, and for files that have not been seen since they were read at an earlier format."""
    archive: Archive = Archive()
