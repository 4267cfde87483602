"""What the selector gives out."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from bestshot.core.arrays import Array, Image
from bestshot.core.boxes import grown
from bestshot.quality.ranker import Attributes

Event = Literal["early", "update", "final"]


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

    def record(self) -> dict[str, Any]:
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
    scene: Image | None = field(repr=False)
    runners_up: list[Picture] = field(repr=False)
    """With `top` above 1: the next best pictures."""
    kept: list[Picture] = field(repr=False)
    """With `keep_frames`: pictures spread over the track, in the order of time."""
    trace: list[tuple[float, float]] = field(repr=False)
    """Time and quality over the track."""
    recorded_at: datetime | None = None
    segment: tuple[str, float] | None = None
    """For joined segments: the file that holds the frame, and the time within it."""

    def record(self) -> dict[str, Any]:
        recorded_at = self.recorded_at and self.recorded_at.astimezone(UTC).isoformat(timespec="milliseconds")
        return {
            "event": self.event,
            "id": self.id,
            "revision": self.revision,
            "source": self.source,
            "first_seen": round(self.first_seen, 6),
            "last_seen": round(self.last_seen, 6),
            "recorded_at": recorded_at and recorded_at.replace("+00:00", "Z"),
            **super().record(),
            "size": list(self.size),
            "landmarks": self.landmarks.round(1).tolist(),
        } | ({"segment": self.segment[0], "segment_time": round(self.segment[1], 6)} if self.segment else {})


def crop_bounds(image: Image, box_xywh: Array, margin: float) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of the box with its margin, as far as the image reaches."""
    x, y, width, height = grown(box_xywh, 1 + 2 * margin).tolist()
    left, top = min(max(round(x), 0), image.shape[1] - 1), min(max(round(y), 0), image.shape[0] - 1)
    return left, top, max(round(x + width), left + 1), max(round(y + height), top + 1)
