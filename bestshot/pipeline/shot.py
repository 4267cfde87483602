"""What the selector gives out."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NotRequired, TypedDict

from bestshot.config.settings import Zones
from bestshot.core.arrays import Array, Image
from bestshot.pipeline.zones import blanked
from bestshot.quality.ranker import Attributes
from bestshot.video.frame import Frame

Event = Literal["early", "update", "final"]


class PictureRecord(TypedDict):
    frame: int
    time: float
    box: list[float]
    quality: float
    attributes: Attributes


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

    def record(self) -> PictureRecord:
        """All but the images, as JSON values."""
        return {
            "frame": self.frame,
            "time": round(self.time, 6),
            "box": [round(value, 1) for value in self.box],
            "quality": self.quality,
            "attributes": self.attributes,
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

    @property
    def scene(self) -> Image | None:
        return self.whole.pixels() if self.whole else None

    def record(self) -> ShotRecord:
        recorded_at = self.recorded_at and self.recorded_at.astimezone(UTC).isoformat(timespec="milliseconds")
        record: ShotRecord = {
            "event": self.event,
            "id": self.id,
            "revision": self.revision,
            "source": self.source,
            "first_seen": round(self.first_seen, 6),
            "last_seen": round(self.last_seen, 6),
            "recorded_at": recorded_at.replace("+00:00", "Z") if recorded_at else None,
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
        return record
