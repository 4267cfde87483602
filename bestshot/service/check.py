"""A short trial of a source, and what an installer should change."""

import statistics
import threading
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from bestshot.archive.whole import readers
from bestshot.camera.camera import KEPT_PACKETS, Camera
from bestshot.camera.source import CameraSource
from bestshot.camera.substream import SKEW
from bestshot.config.settings import Settings
from bestshot.core.errors import SourceError
from bestshot.pipeline.drive import drive, drive_recording
from bestshot.pipeline.models import load_models
from bestshot.pipeline.orientation import Orientation
from bestshot.pipeline.result import Result, TrackedFace
from bestshot.pipeline.selector import Selector
from bestshot.tracking.track import Track
from bestshot.video.discover import discover
from bestshot.video.facts import StreamFacts
from bestshot.video.file import VideoFile

_GOOD_WIDTH, _GOOD_QUALITY = 64, 40
_LEAST_RATE = 5
_CONNECTING = 5
"""Timeouts for which a camera is tried, which allows for both transports and a longer wait."""
_NO_PICTURE = (
    "video comes, but no picture could be decoded; turn off any stream encryption, and set a key frame every 2 s"
)


@dataclass(frozen=True)
class Stream:
    codec: str
    size: tuple[int, int]
    frame_rate: float
    key_interval: float | None
    """None if two key frames did not come."""
    refreshes_gradually: bool
    bit_rate: float
    transport: str | None = None


@dataclass(frozen=True)
class SeenFace:
    """The most that one person's face reached."""

    width: float
    quality: float


@dataclass
class Checkup:
    source: str
    seconds: float
    stream: Stream
    faces: list[SeenFace]
    cores: float
    """The CPU time for each second of video."""
    skipped: int = 0
    damaged: int = 0
    substream: Stream | None = None
    cores_with_substream: float | None = None
    advice: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class _Faces:
    def __init__(self) -> None:
        self._seen: dict[Track, SeenFace] = {}

    def add(self, faces: Iterable[TrackedFace] | None) -> None:
        for face in faces or ():
            before = self._seen.get(face.track, SeenFace(0, 0))
            self._seen[face.track] = SeenFace(
                max(before.width, round(face.box_xywh[2])), max(before.quality, face.quality)
            )

    def listed(self) -> list[SeenFace]:
        return [face for track, face in self._seen.items() if track.confirmed and track.whole() is track]


def check_camera(source: CameraSource, settings: Settings, seconds: float) -> Checkup:
    """The main stream alone, and then, with a sub-stream, the two together. Nothing is stored."""
    camera, faces, cores, notes = _tried(replace(source, substream=None), settings, seconds)
    link, status = camera.main.link, camera.status
    assert link.facts and camera.latest
    rtsp = not isinstance(source.address, str) and source.address.scheme.startswith("rtsp")
    stream = _stream(link.facts, camera.latest.grey.shape, link.transport if rtsp else None)
    checkup = Checkup(source.name, seconds, stream, faces, cores, status.skipped, status.damaged, advice=notes)
    checkup.problems += [status.error or "the connection broke during the check"] * bool(
        status.reconnections or status.error
    )
    if source.substream:
        camera, _, checkup.cores_with_substream, _ = _tried(source, settings, seconds)
        small = camera.substream
        assert small
        if small.feed.link.facts and small.latest:
            checkup.substream = _stream(small.feed.link.facts, small.latest.grey.shape)
        if small.error or not small.latest:
            checkup.problems.append(f"sub-stream: {small.error or 'no picture came; check its address'}")
    checkup.advice += [*_on_faces(checkup, settings), *_on_camera(checkup, bool(source.substream))]
    return checkup


def check_file(path: str, settings: Settings, seconds: float) -> Checkup:
    """Its first seconds; of a folder, its first recording's."""
    found = discover([path], settings)
    videos = (
        each
        for recording in found.recordings
        if not recording.stills
        for each in readers(recording, settings, found.problems)
    )
    reader = next(videos, None)
    if reader is None:
        raise SourceError(found.problems[0] if found.problems else f"{path}: holds no video")
    orientation, faces, began = Orientation(settings, load_models(settings)), _Faces(), time.process_time()
    for result in drive_recording(reader, settings, orientation):
        faces = _Faces() if result.restarted else faces
        faces.add(result.faces)
        if reader.time - reader.began >= seconds:
            break
    lasted, part = max(reader.time - reader.began, 0.04), reader.pieces[0].part
    cores = (time.process_time() - began) / lasted
    with VideoFile(part.path, settings.fps, stream=part.stream) as video:
        facts = video.facts(seconds)
    with VideoFile(part.path, settings.fps, stream=part.stream) as video:
        shape = next((timed.frame.grey.shape for timed in video.frames() if timed.frame), (0, 0))
    checkup = Checkup(reader.name, lasted, _stream(facts, shape), faces.listed(), cores, problems=reader.messages())
    checkup.advice = [*orientation.notes(), *_on_faces(checkup, settings)]
    return checkup


def _tried(source: CameraSource, settings: Settings, seconds: float) -> tuple[Camera, list[SeenFace], float, list[str]]:
    """The CPU is measured over the last two thirds, when connecting and the first scans are over."""
    stop, models, faces = threading.Event(), load_models(settings), _Faces()
    camera, orientation = Camera(source, settings, stop), Orientation(settings, models)
    results = drive(camera, Selector(settings, models=models), orientation)

    def go_on(until: float) -> Iterable[Result]:
        while time.monotonic() < until:
            faces.add((result := next(results)).faces)
            yield result

    try:
        for _ in go_on(time.monotonic() + _CONNECTING * settings.timeout):
            if camera.latest or camera.main.link.hopeless:
                break
        if not camera.latest:
            error = camera.status.error or (_NO_PICTURE if camera.status.frames else "no answer; check the address")
            raise SourceError(f"{source.name}: {error}")
        deque(go_on(time.monotonic() + seconds / 3), 0)
        cpu, began = time.process_time(), time.monotonic()
        deque(go_on(began + 2 * seconds / 3), 0)
        return camera, faces.listed(), (time.process_time() - cpu) / (time.monotonic() - began), orientation.notes()
    finally:
        stop.set()


def _stream(facts: StreamFacts, shape: tuple[int, ...], transport: str | None = None) -> Stream:
    interval = facts.key_interval and round(facts.key_interval, 2)
    rate, bits = round(facts.frame_rate, 1), round(facts.bit_rate)
    return Stream(facts.codec, (shape[1], shape[0]), rate, interval, facts.refreshes_gradually, bits, transport)


def _on_faces(checkup: Checkup, settings: Settings) -> Iterable[str]:
    faces = checkup.faces
    if not faces:
        yield "no face was seen; check again while someone walks towards the camera, with more --seconds if need be"
        return
    if small := [face.width for face in faces if face.width < settings.min_face]:
        yield (
            f"{len(small)} of the faces stayed under min_face ({settings.min_face} px), and would get no shot; "
            f"zoom in, or set min_face to {max(min(small) - 2, 10):.0f}"
        )
    if statistics.median(face.width for face in faces) < _GOOD_WIDTH:
        yield f"most faces stay under {_GOOD_WIDTH} px, which is little for a recogniser; zoom in, or film larger"
    elif statistics.median(face.quality for face in faces) < _GOOD_QUALITY:
        yield "most faces are large enough, but poor; mount the camera lower, light them, or shorten the exposure"


def _on_camera(checkup: Checkup, has_substream: bool) -> Iterable[str]:
    stream, small = checkup.stream, checkup.substream
    if stream.frame_rate < _LEAST_RATE - 1:
        yield "so few frames miss brief visits; raise the frame rate to 10 or more, or use the camera's RTSP address"
    if stream.refreshes_gradually:
        yield "it sends no whole key frames, so a sub-stream saves nothing; turn off intra refresh"
    elif stream.key_interval is None or (stream.key_interval + SKEW) * stream.frame_rate > KEPT_PACKETS:
        seen = f"{stream.key_interval:g} s apart" if stream.key_interval else "too rare to be measured in this time"
        yield f"key frames are {seen}; set one every 1 or 2 s, and turn off H.264+, H.265+ or a smart codec"
    if checkup.damaged:
        yield f"{checkup.damaged} frames lost data on the way; check the network" + ", or use TCP" * (
            stream.transport == "udp"
        )
    if checkup.skipped:
        yield f"this machine skipped {checkup.skipped} frames; lower the frame rate or the size, or free some CPU"
    if not has_substream and stream.size[0] * stream.size[1] > 900_000 and stream.transport:
        yield "give the camera's small stream as substream, which saves most of the CPU while nothing moves"
    if small and small.frame_rate < _LEAST_RATE - 0.5:
        yield f"the sub-stream is too slow to show a brief visit; raise it to {_LEAST_RATE} frames a second or more"
    if small and 2 * small.size[0] * small.size[1] > stream.size[0] * stream.size[1]:
        yield "the sub-stream is not much smaller than the main one; make it about 640×360, or swap the two addresses"
