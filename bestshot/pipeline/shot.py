"""What the selector gives out."""

import os
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NotRequired, TypedDict

from bestshot.config.settings import Zones
from bestshot.core.arrays import Array, Image
from bestshot.pipeline.zones import blanked
from bestshot.quality.ranker import Attributes
from bestshot.video.frame import Frame, Place

Event = Literal["early", "update", "final"]


class Video(TypedDict):
    """The file that holds a frame, and where."""

    path: str
    frame: int
    time: float
    stream: NotRequired[int]


def video_of(place: Place) -> Video:
    video = Video(path=os.path.abspath(place.path), frame=place.frame, time=round(place.time, 6))  # noqa: PTH100
    return video if place.stream is None else video | {"stream": place.stream}


def utc_text(time: datetime | None) -> str | None:
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z") if time else None


class PictureRecord(TypedDict):
    frame: int
    time: float
    box: list[float]
    quality: float
    attributes: Attributes
    video: NotRequired[Video | None]


class ShotRecord(PictureRecord):
    """`docs/output.md` describes each key."""

    event: Event
    id: str
    revision: int
    source: str
    first_seen: float
    last_seen: float
    recorded_at: str | None
    size: list[int]
    landmarks: list[list[float]]
    name: NotRequired[str | None]
    person: NotRequired[str]
    track: NotRequired[int]
    segment: NotRequired[str]
    segment_time: NotRequired[float]
    clock_offset: NotRequired[float]


class Scene:
    """A whole frame, converted when it is first wanted: a crowd's visits may all end at once."""

    def __init__(self, frame: Frame, zones: Zones) -> None:
        self._held: Frame | Image = frame
        self._zones = zones

    def pixels(self) -> Image:
        if isinstance(self._held, Frame):
            self._held = blanked(self._zones, self._held.bgr())
        return self._held

    def __getstate__(self) -> dict[str, Image]:
        return {"_held": self.pixels()}  # a decoder's frame cannot pass to another process


@dataclass(frozen=True, eq=False)
class Picture:
    """One face in one frame. Images are BGR, with the excluded zones black."""

    frame: int
    time: float
    box: tuple[float, float, float, float]
    """x, y, width and height in the upright frame."""
    landmarks: Array = field(repr=False)
    """(5, 2) points in that frame: the eyes, the nose tip and the mouth's corners."""
    quality: float
    attributes: Attributes
    face: Image = field(repr=False)
    """The box with its margin, at full resolution."""
    face_origin: tuple[int, int]
    """Where that crop's top left corner lies in the frame."""
    aligned: Image | None = field(repr=False)
    video: Video | None
    """None unless it comes from a file."""

    def record(self) -> PictureRecord:
        """All but the images, as JSON values."""
        return {
            "frame": self.frame,
            "time": round(self.time, 6),
            "box": [round(value, 1) for value in self.box],
            "quality": self.quality,
            "attributes": self.attributes,
            "video": self.video,
        }


@dataclass(frozen=True, eq=False)
class Shot(Picture):
    """The best picture of one person's visit."""

    event: Event
    id: str
    revision: int
    source: str
    first_seen: float
    last_seen: float
    size: tuple[int, int]
    """The frame's width and height."""
    turn: int
    """Degrees clockwise by which the frame was turned, beyond what its metadata asks."""
    whole: Scene | None = field(repr=False)
    runners_up: list[Picture] = field(repr=False)
    """With `top` above 1: the next best pictures."""
    kept: list[Picture] = field(repr=False)
    """With `keep_frames`: pictures spread over the track, in the order of time."""
    trace: list[tuple[float, float]] = field(repr=False)
    """Time and quality over the track."""
    weights: dict[str, str] = field(repr=False)
    """The file and the checksum of each network that made it."""
    embedding: Array | None = field(repr=False)
    """With `people`, for a final shot: a unit vector."""
    name: str | None
    """With `known`: who it is, if that is beyond doubt."""
    track: int | None
    """The number that your own tracker gave."""
    person: str | None = None
    """With `people`, for a final shot: the `id` of this person's first visit."""
    recorded_at: datetime | None = None
    segment: tuple[str, float] | None = None
    """For joined segments: the file that holds the frame, and the time within it."""
    clock_offset: float = 0.0
    """The seconds that were added to the recorder's clock for `recorded_at`."""

    @property
    def scene(self) -> Image | None:
        return self.whole.pixels() if self.whole else None

    def record(self) -> ShotRecord:
        record: ShotRecord = {
            "event": self.event,
            "id": self.id,
            "revision": self.revision,
            "source": self.source,
            "first_seen": round(self.first_seen, 6),
            "last_seen": round(self.last_seen, 6),
            "recorded_at": utc_text(self.recorded_at),
            **super().record(),  # type: ignore[typeddict-item]
            "size": list(self.size),
            "landmarks": self.landmarks.round(1).tolist(),
            "name": self.name,
        }
        if self.person:
            record["person"] = self.person
        if self.track is not None:
            record["track"] = self.track
        if self.segment:
            record["segment"], record["segment_time"] = self.segment[0], round(self.segment[1], 6)
        if self.clock_offset:
            record["clock_offset"] = self.clock_offset
        return record
