"""A finite source: a video file, consecutive segments of one camera, or a folder of frames."""

import bisect
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from bestshot.config.settings import Settings
from bestshot.core.errors import SourceError
from bestshot.core.files import sha256
from bestshot.core.text import counted
from bestshot.video.file import DEFAULT_FPS, VideoFile
from bestshot.video.frame import ArrayFrame, Frame
from bestshot.video.images import read_image
from bestshot.video.photo_times import photo_times
from bestshot.video.source import TimedFrame
from bestshot.video.start_time import stated_start

_SEAMLESS = 2.0
"""Recorders give start times in whole seconds, so a smaller gap between segments is no gap."""


@dataclass(frozen=True)
class Recording:
    name: str
    files: tuple[Path, ...]
    stills: bool = False
    """Whether the files are single frames."""

    def size(self) -> int:
        """In bytes; 0 if it cannot be told."""
        try:
            return sum(path.stat().st_size for path in self.files)
        except OSError:
            return 0

    def key(self) -> str:
        """Identifies the content, whatever it is called."""
        digest = hashlib.sha256()
        for path in self.files:
            try:
                digest.update(bytes.fromhex(sha256(path)))
            except OSError as error:
                if len(self.files) == 1:
                    raise SourceError(f"{path}: {error.strerror}") from None
        return digest.hexdigest()[:16]


@dataclass(frozen=True)
class Segment:
    path: Path
    offset: float
    start: datetime | None


class Reader:
    """One pass over a recording, as a `Source`."""

    def __init__(self, recording: Recording, settings: Settings, threads: int = 1) -> None:
        self._recording, self._settings, self._threads = recording, settings, threads
        self.name = recording.name
        self._segments: list[Segment] = []
        self._idle = False
        self.problems: list[str] = []
        self.notes: list[str] = []
        """What the user should know, though nothing was lost."""
        self.done = 0.0
        """About how much has been read, from 0 to 1."""
        self.frames_read, self.time = 0, 0.0

    def frames(self) -> Iterator[TimedFrame]:
        for timed in self._stills() if self._recording.stills else self._videos():
            self.frames_read, self.time = timed.number + 1, timed.time
            yield timed

    def set_idle(self, idle: bool) -> None:
        self._idle = idle

    def segment_at(self, time: float) -> tuple[str, float] | None:
        segment, joined = self._segment(time), len(self._recording.files) > 1 and not self._recording.stills
        return (str(segment.path), time - segment.offset) if joined else None

    def _segment(self, time: float) -> Segment:
        return self._segments[max(bisect.bisect(self._segments, time, key=lambda segment: segment.offset) - 1, 0)]

    def recorded_at(self, time: float) -> datetime | None:
        segment = self._segment(time)
        return segment.start and (segment.start + timedelta(seconds=time - segment.offset))

    def _stills(self) -> Iterator[TimedFrame]:
        """With `fps` they are a video's frames. Otherwise each is a snapshot, at its own time if it has one."""
        files, settings = list(self._recording.files), self._settings
        taken = {} if settings.fps else photo_times(files, settings)
        times = [index / (settings.fps or DEFAULT_FPS) for index in range(len(files))]
        if taken:
            undated, first = [path for path in files if path not in taken], min(taken.values())
            files, times = [*taken, *undated], [(time - first).total_seconds() for time in taken.values()]
            self._begin(
                files[0], 0, stated_start(files[0], settings) if settings.start else first if first.tzinfo else None
            )
            if undated:
                times += [times[-1] + 2 * settings.max_gap + index / DEFAULT_FPS for index in range(len(undated))]
                self._segments.append(Segment(undated[0], times[len(taken)], None))
                self.notes.append(f"{counted(len(undated), 'image')} with no time, such as {undated[0]}, came last")
            if not (first.tzinfo or settings.start):
                self.notes.append("the images' times have no zone; give timezone to get recorded_at")
        else:
            self._begin(files[0], 0, stated_start(files[0], settings))
        last: Frame | None = None
        for index, (path, time) in enumerate(zip(files, times, strict=True)):
            self.done = index / len(files)
            try:
                last = ArrayFrame(read_image(path))
                last.snapshot = not settings.fps
            except (SourceError, ValueError) as error:
                self.problems.append(str(error) if isinstance(error, SourceError) else f"{path}: {error}")
                last = _Missing(last)
            yield TimedFrame(last, time, index)

    def _videos(self) -> Iterator[TimedFrame]:
        files, settings, end = self._recording.files, self._settings, 0.0
        for index, path in enumerate(files):
            try:
                video = VideoFile(path, settings.fps, settings.device, self._threads, 1 / settings.scan_rate)
            except SourceError as error:
                if len(files) == 1:
                    raise
                self.problems.append(str(error))
                end += settings.max_gap  # whoever was in view may have gone
                continue
            with video:
                start = stated_start(path, settings, first=not index)
                offset = self._begin(path, end, start if settings.start else start or video.created)
                if settings.fps and not video.raw and not self.notes:
                    self.notes.append(f"fps has no effect: {path} has timestamps of its own")
                duration, first = video.duration, self.frames_read
                for frame, time, number in video.frames():
                    self.done = (index + (min(time / duration, 1) if duration else 0)) / len(files)
                    yield TimedFrame(frame, offset + time, first + number)
                    video.idle = self._idle
                end = offset + video.end
            self.problems += [f"{path}: {problem}" for problem in video.problems]

    def _begin(self, path: Path, offset: float, start: datetime | None) -> float:
        """Note a segment that follows at `offset`, and return its true offset."""
        expected = self.recorded_at(offset) if self._segments else None
        start = start and start.astimezone(UTC)
        if start and expected and (gap := (start - expected).total_seconds()) > _SEAMLESS:
            offset += gap
        self._segments.append(Segment(path, offset, start or (None if self.problems else expected)))
        return offset


class _Missing(ArrayFrame):
    """Stands in for an unreadable frame, so that the later ones keep their numbers."""

    damaged = True

    def __init__(self, before: Frame | None) -> None:
        super().__init__(before.grey if before else np.zeros((32, 32), np.uint8))
