"""Reading one video file, as much of it as can be read."""

from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from types import TracebackType
from typing import Self

import av

from bestshot.config.settings import Device
from bestshot.core.errors import SourceError
from bestshot.video.decoder import Decoder, open_container
from bestshot.video.source import TimedFrame
from bestshot.video.timeline import Timeline

DEFAULT_FPS = 25.0
_NOT_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "image2"}
"""FFmpeg would draw text files as video, and take any file with an image's suffix for one."""
_LISTED_PROBLEMS = 20


class VideoFile:
    """An open video. What cannot be read is described in `problems`."""

    def __init__(
        self, path: Path, fps: float | None = None, device: Device = "cpu", threads: int = 1, preview_gap: float = 0
    ) -> None:
        self.problems: list[str] = []
        self.idle = False
        """See `Source.set_idle`."""
        with ExitStack() as stack:
            try:
                file = stack.enter_context(path.open("rb", buffering=0))
                if not path.stat().st_size:
                    raise SourceError("the file is empty")
                # With a file object and no protocol allowed, a playlist can name no other file or address.
                options = {"protocol_whitelist": "none"}
                self._container = stack.enter_context(open_container(file, device, options, buffer_size=1 << 18))
                if self._container.format.name in _NOT_VIDEO:
                    raise SourceError("not a video")
                self._decoder = Decoder(self._container, threads, preview_gap if device == "cpu" else 0)
            except av.FFmpegError as error:
                raise SourceError(f"{path}: not a video, or too damaged to open ({error.strerror})") from None
            except OSError as error:
                raise SourceError(f"{path}: {error.strerror}") from None
            except SourceError as error:
                raise SourceError(f"{path}: {error}") from None
            self._stack = stack.pop_all()
        stream, container = self._decoder.stream, self._container
        self.raw = (
            bool(av.format.Flags(container.format.flags) & av.format.Flags.no_timestamps)
            or "pipe" in container.format.name
        )
        rate = (fps or stream.cctx.framerate) if self.raw else stream.guessed_rate
        origin = None if self.raw or container.start_time is None else container.start_time / av.time_base
        self._timeline = Timeline(1 / float(rate or fps or DEFAULT_FPS), origin)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._stack.close()

    @property
    def duration(self) -> float | None:
        return self._container.duration / av.time_base if self._container.duration and not self.raw else None

    @property
    def end(self) -> float:
        """The time at which the latest frame stops being shown."""
        return (self._timeline.latest or 0) + self._timeline.interval

    @property
    def created(self) -> datetime | None:
        """The recording's start according to its metadata. Devices with no clock write the start of an epoch."""
        try:
            time = datetime.fromisoformat(self._container.metadata.get("creation_time", ""))
        except ValueError:
            return None
        return time if time.tzinfo and time.year > 1980 else None

    def frames(self) -> Iterator[TimedFrame]:
        decoder = self._decoder
        sound_until, hurt, rejected, number = 0.0, False, 0, 0
        for packet in self._packets():
            for frame, stamp in decoder.decode(packet):
                time = self._timeline.time_of(None if self.raw else stamp)
                hurt, rejected = hurt or frame.damaged or decoder.rejected > rejected, decoder.rejected
                if not frame.damaged:
                    if hurt:
                        self._note(f"damaged from {sound_until:.1f} s to {time:.1f} s")
                    sound_until, hurt = time, False
                yield TimedFrame(frame, time, number)
                if not self.idle and (full := decoder.wake(frame)) is not frame:
                    yield TimedFrame(full, time, number)
                number += 1
        expected = self._declared_end()
        if self._timeline.latest is None:
            self._note("no frame could be decoded")
        elif expected - self.end > max(1, 3 * self._timeline.interval):
            self._note(f"breaks off at {sound_until:.1f} s of {expected:.1f} s")
        elif hurt or decoder.rejected > rejected:
            self._note(f"damaged from {sound_until:.1f} s to the end")

    def _packets(self) -> Iterator[av.Packet[av.VideoStream] | None]:
        self._other_streams_end = 0.0
        try:
            for packet in self._container.demux():
                if packet.stream is self._decoder.stream:
                    if packet.size:
                        yield packet  # type: ignore[misc]
                elif packet.pts is not None and packet.time_base:
                    self._other_streams_end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
        except (av.FFmpegError, OSError) as error:
            self._note(f"unreadable after {self.end:.1f} s ({error.strerror})")
        yield None

    def _declared_end(self) -> float:
        """Where the header says that the video ends. Sound may rightly go on after the last frame."""
        stream, start = self._decoder.stream, (self._container.start_time or 0) / av.time_base
        if self._container.format.name == "avi" and stream.frames and stream.time_base:
            return float(stream.frames * stream.time_base)
        duration = self.duration or 0
        return 0 if self._other_streams_end - start > duration - 1 else duration - (start if self._late_start else 0)

    @property
    def _late_start(self) -> bool:
        """Whether the format's duration counts from timestamp 0, and not from the first frame."""
        return self._container.format.name.startswith(("matroska", "flv", "asf", "nut"))

    def _note(self, problem: str) -> None:
        if len(self.problems) <= _LISTED_PROBLEMS:
            self.problems.append(problem if len(self.problems) < _LISTED_PROBLEMS else "and more damage after that")
