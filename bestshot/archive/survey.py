"""Measuring and dating a recording's files. No time is guessed."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC
from pathlib import Path

from bestshot.archive.overlap import lag_between
from bestshot.archive.part import File, Part, Stamp, content_key
from bestshot.config.settings import FileSettings, Settings
from bestshot.core.errors import SourceError
from bestshot.core.files import short_hash
from bestshot.video.file import DEFAULT_FPS, VideoFile
from bestshot.video.names import in_zone, parse_name
from bestshot.video.photo_times import photo_times
from bestshot.video.recording import Recording

_EXPOSURE = 0.001


def named_start(path: Path, settings: FileSettings) -> float | None:
    if not settings.name_time or settings.start:
        return None
    return in_zone(parse_name(path, settings.name_time).time, path, settings).timestamp()


def given_start(recording: Recording, settings: FileSettings) -> float | None:
    return in_zone(settings.start, recording.files[0], settings).timestamp() if settings.start else None


def name_in(recording: Recording, path: Path) -> str:
    return path.name if recording.location else str(path)


def video_key(file: File, recording: Recording, named: float | None) -> str:
    """A recorder's idle files can be alike to the byte, so their times and cameras tell them apart."""
    key = content_key(file.sha256)
    if recording.stream or (recording.joined and (recording.camera or named is not None)):
        return short_hash(key, recording.stream, recording.camera, named)
    return key


def still_key(file: File) -> str:
    return short_hash(file.sha256, file.path.name)


def survey_video(file: File, recording: Recording, settings: Settings) -> Part:
    path, named = file.path, named_start(file.path, settings)
    with VideoFile(path, settings.fps, stream=recording.stream) as video:
        (frames, duration, checksum, pace), created, streams = video.survey(), video.created, video.streams
        areas = [stream.cctx.width * stream.cctx.height for stream in streams]
        if video.interrupted or not frames:
            raise SourceError(f"{path}: {'reading it failed; try again' if video.interrupted else 'it holds no frame'}")
    if created and settings.timezone and named is None and not settings.start:
        created = in_zone(created, path, settings)
    key = video_key(file, recording, named)
    part = Part(key, path, name_in(recording, path), file.stamp, frames, duration, stream=recording.stream)
    part.checksum, part.fps, part.pace, part.camera = checksum, settings.fps, pace, recording.camera
    part.prefix, part.named, part.clock_offset = prefix_of(path, settings), named, settings.clock_offset
    if created:
        part.created = created.replace(tzinfo=created.tzinfo or UTC).timestamp()
        part.zoned = bool(created.tzinfo or settings.start or named is not None)
    if not recording.stream:
        part.other_streams = [n for n in range(1, len(areas)) if areas[n] == areas[0] or _is_another_camera(part, n)]
        part.spare_streams = video.stream_count - 1 - len(part.other_streams)
    return part


def _is_another_camera(main: Part, stream: int) -> bool:
    """A smaller stream may also be a thumbnail, or the main one's sub-stream."""
    with VideoFile(main.path, stream=stream) as video:
        moving = video.survey().frames > 1
    return moving and lag_between(main, replace(main, stream=stream), 0, thorough=True) is None


def prefix_of(path: Path, settings: FileSettings) -> str:
    if settings.name_time and not settings.start:
        return parse_name(path, settings.name_time).prefix.strip(" _-./")
    return re.sub(r"[\d\W_]+", " ", path.stem).strip()


def survey_stills(files: Sequence[File], recording: Recording, settings: Settings) -> list[Part]:
    """With `fps` they are a video's frames. Otherwise each is a snapshot, at its own time if it has one."""
    taken = {} if settings.fps else photo_times([file.path for file in files], settings)
    parts = []
    for file in files:
        part = Part(still_key(file), file.path, file.path.name, file.stamp, 1, 1 / (settings.fps or DEFAULT_FPS), True)
        part.fps, part.camera, part.clock_offset = settings.fps, recording.camera, settings.clock_offset
        if time := taken.get(file.path):
            part.named, part.duration = time.replace(tzinfo=time.tzinfo or UTC).timestamp(), _EXPOSURE
            part.zoned = bool(time.tzinfo or settings.start)
        parts.append(part)
    return parts


def break_for(path: Path, recording: Recording, settings: Settings) -> Part | None:
    """What stands in for a file that cannot be read, where no dates show the gap. Whoever was in view may have gone."""
    if not recording.joined or recording.stills or settings.name_time:
        return None
    name, key = name_in(recording, path), short_hash("break", str(path.absolute()), recording.stream)
    return Part(key, path, name, Stamp(0, 0), 0, settings.max_gap, read=settings.max_gap)
