"""What to look for in one source and what to keep of it: one model behind YAML, flags and the API."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from bestshot.config.section import Section

Device = Literal["cpu", "cuda"]
WeightSet = Literal["default", "open"]
Fraction = Annotated[float, Field(ge=0, le=1)]
Polygon = Annotated[list[tuple[Fraction, Fraction]], Field(min_length=3, max_length=1000)]


class Zones(Section):
    """Polygons of x, y points, as fractions of the upright frame's width and height."""

    include: list[Polygon] = []
    """If there are any, shots come only from inside them."""
    exclude: list[Polygon] = []
    """No shot comes from these, and they are black in every saved image."""


class ModelSettings(Section):
    """Which networks run, and where."""

    weights: WeightSet = "default"
    """The bundled networks. The default ones were trained on research-only data, and the open ones were not."""
    detector: Literal["builtin", "yunet", "scrfd"] = "builtin"
    """The face detector. The open weights go with yunet."""
    detector_model: Path | None = None
    """Another ONNX file for that detector."""
    model: Path | None = None
    """A ranker from bestshot train, in place of the shipped one."""
    rank_by: Path | None = None
    """A scorer from bestshot aesthetics fit, which chooses among each track's top frames."""
    recogniser: Path | None = None
    """An ArcFace-style ONNX model for people and search, in place of the bundled one. With run, it implies people."""
    known: Path | None = None
    """A folder with a sub-folder of photos for each name. Shots of those people get their names."""
    device: Device = "cpu"
    """Where networks run and video is decoded."""

    @property
    def detector_in_use(self) -> str:
        return "yunet" if self.weights == "open" else self.detector

    @model_validator(mode="after")
    def _detector_is_open(self) -> Self:
        if "detector" in self.model_fields_set and self.detector != self.detector_in_use:
            raise ValueError(f"detector {self.detector} is for research only, so it cannot go with the open weights")
        return self


class SearchSettings(Section):
    """How closely frames are searched for faces."""

    min_face: int = Field(default=32, ge=10, le=4096)
    """The width in pixels that a face must reach. Halving it makes scanning cost four times as much."""
    follow_rate: float = Field(default=10, gt=0, le=1000)
    """Analyses per second of each known face. More finds slightly better shots, for more CPU."""
    scan_rate: float = Field(default=3.3, gt=0, le=1000)
    """Searches per second for new faces, where the picture changed. Fewer may miss a brief glance."""


class TrackingSettings(Section):
    """How faces are grouped into visits."""

    max_gap: float = Field(default=3, ge=0.2, le=600)
    """Seconds that a person may be out of sight within one visit. The final shot waits this long."""
    agility: float = Field(default=1, ge=0.1, le=10)
    """How abruptly faces move, relative to walking. More follows jerky motion, but confuses neighbours sooner."""


class ShotSettings(Section):
    """Which visits get a shot, and what is kept of them."""

    zones: Zones = Zones()
    min_quality: float = Field(default=0, ge=0, le=100)
    """Drop people whose best shot is below this."""
    top: int = Field(default=1, ge=1, le=20)
    """Shots to keep of each person."""
    top_gap: float = Field(default=0.5, ge=0)
    """The least number of seconds between those shots."""
    margin: float = Field(default=0.4, ge=0, le=3)
    """The margin on each side of a face crop, as a fraction of the face's size."""
    scene: bool = True
    """Keep the whole frame of the best shot."""
    aligned: bool = False
    """Keep the 112 px aligned crop that recognisers take."""
    keep_frames: int = 0
    """Keep up to this many frames of each track for labelling: 5 to 12, or 0 for none."""

    @field_validator("keep_frames")
    @classmethod
    def _track_length(cls, count: int) -> int:
        if count and not 5 <= count <= 12:
            raise ValueError("must be from 5 to 12, or 0")
        return count


class PeopleSettings(Section):
    """How visits are grouped into people."""

    people: bool = False
    """Group visits into people. This stores an embedding of each, which is biometric data."""
    false_match_rate: float = Field(default=0.001, ge=1e-9, le=0.5)
    """How often a stranger may match anyone at all, with the bundled recogniser."""
    same_person: float | None = Field(default=None, gt=0, le=1)
    """The cosine from which two faces match, in place of that rate. The default is 0.55 for your own recogniser."""


class FileSettings(Section):
    """How recordings are read and dated."""

    fps: float | None = Field(default=None, gt=0, le=1000)
    """Files: the true frame rate, in place of the timestamps. A folder's images are snapshots without it."""
    start: datetime | None = None
    """Files: when the recording began, such as 2026-05-01T08:00:00+02:00."""
    name_time: str | None = None
    """Files: how names give that time, such as %Y%m%d_%H%M%S. A {camera} in it splits a folder into cameras."""
    clock_offset: float = Field(default=0, ge=-4e9, le=4e9)
    """Files: seconds to add to the recorder's times. Give -90 for a clock that is a minute and a half fast."""
    timezone: ZoneInfo | None = None
    """The camera's time zone, such as Europe/Berlin: for start times that have none, and for the time of day."""
    join: bool = False
    """Files: read the videos of each folder, or all the files given, as consecutive segments of one camera."""
    skim: bool = False
    """Files: where nothing moves, compare only key frames. It misses whoever comes and goes between two."""
    detections: Path | None = None
    """Files: a MOTChallenge file to use in place of the detector."""

    @field_validator("start", mode="before")
    @classmethod
    def _iso_time(cls, written: Any) -> Any:
        try:
            return written if isinstance(written, datetime) else datetime.fromisoformat(str(written))
        except ValueError:
            raise ValueError("must be written like 2026-05-01T08:00:00+02:00") from None

    @field_validator("name_time")
    @classmethod
    def _whole_time(cls, pattern: str) -> str:
        codes = re.findall("%(.?)", pattern)
        if sorted(code.replace("y", "Y") for code in codes if code != "S") != sorted("YmdHM") and codes != ["s"]:
            raise ValueError("needs each of %Y (or %y), %m, %d, %H and %M once, and may have %S; or just %s")
        if re.findall("{.*?}", pattern) not in ([], ["{camera}"]) or pattern.count("%S") > 1:
            raise ValueError("may have one {camera} and one %S, and nothing else in braces")
        return pattern

    @model_validator(mode="after")
    def _zone_is_known(self) -> Self:
        zoneless = (self.start and not self.start.tzinfo) or (self.name_time and "%s" not in self.name_time)
        if zoneless and not self.timezone:
            raise ValueError("a start time needs a time zone: give timezone, such as Europe/Berlin or UTC")
        return self


class GeometrySettings(Section):
    """How pictures are made upright and true, where the metadata and the faces are not to decide."""

    rotate: int | None = None
    """Turn the stored picture clockwise by 0, 90, 180 or 270 degrees."""
    aspect: float | None = Field(default=None, ge=1 / 8, le=8)
    """Stretch the picture to this shape, such as 16:9, before rotate turns it."""

    @field_validator("rotate")
    @classmethod
    def _quarter_turns(cls, degrees: int) -> int:
        if degrees % 90:
            raise ValueError("must be 0, 90, 180 or 270")
        return degrees % 360

    @field_validator("aspect", mode="before")
    @classmethod
    def _ratio(cls, written: Any) -> Any:
        sides = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*[:/x×]\s*([1-9]\d*(?:\.\d+)?)\s*", str(written))
        if not sides and not re.fullmatch(r"[\d.]+", str(written)):
            raise ValueError("must be written like 16:9")
        return float(sides[1]) / float(sides[2]) if sides else written


class TrackFileSettings(Section):
    """What is written of a recording beside its shots."""

    save_tracks: bool = False
    """Files: write the tracks in MOTChallenge format."""
    save_video: bool = False
    """Files: write a copy of the video with the tracks drawn on it."""


class CameraSettings(Section):
    """How cameras are reached."""

    transport: Literal["tcp", "udp"] = "tcp"
    """Cameras: how RTSP carries the video. Unless it is given, the other is tried too."""
    timeout: float = Field(default=5, ge=0.5, le=120)
    """Cameras: seconds to wait for an answer, or for the next frame. Later tries wait longer."""
    verify_tls: bool = True
    """Cameras: check the certificate of rtsps and https addresses."""
    ca_file: Path | None = None
    """Cameras: the certificate of your own authority, or the camera's own, which pins it."""


class EventSettings(Section):
    """When a person who is still in view is announced."""

    early_quality: float = Field(default=50, ge=0, le=100)
    """Cameras: announce a person as soon as a shot is this good."""
    early_deadline: float = Field(default=0.5, ge=0)
    """Cameras: otherwise announce them after this many seconds."""
    update_step: float = Field(default=5, gt=0, le=100)
    """Cameras: send an update when the quality has risen by this much."""


class Settings(
    # Pydantic lists the fields of the last base first.
    EventSettings,
    CameraSettings,
    TrackFileSettings,
    GeometrySettings,
    FileSettings,
    PeopleSettings,
    ShotSettings,
    TrackingSettings,
    SearchSettings,
    ModelSettings,
):
    """Every section, under flat names. Each stage is typed with the one section that it reads."""

    @property
    def groups_people(self) -> bool:
        """A recogniser of the user's own implies it, unless they have said no."""
        return self.people or bool(self.recogniser and "people" not in self.model_fields_set)

    @property
    def skims(self) -> bool:
        return self.skim and not (self.detections or self.save_tracks or self.save_video)

    def chosen(self) -> dict[str, Any]:
        """Those that differ from the defaults and can sway a result, as JSON values."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude={"device"})
