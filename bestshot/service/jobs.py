"""The work on one source. It touches no store, so it can run on any thread or machine."""

import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace

from bestshot.config.addresses import Address
from bestshot.config.settings import Settings
from bestshot.core.arrays import Array
from bestshot.core.errors import SourceError
from bestshot.export.tracks import TrackLog
from bestshot.identity.threshold import Threshold
from bestshot.pipeline.drive import drive, drive_recording
from bestshot.pipeline.models import load_models, threshold_for
from bestshot.pipeline.selector import Selector
from bestshot.pipeline.shot import Shot
from bestshot.store.encode import encode
from bestshot.store.records import EncodedShot, Report
from bestshot.video.camera import Camera, CameraStatus
from bestshot.video.recording import Reader, Recording

_PULSE = 0.25


@dataclass(frozen=True)
class CameraSource:
    name: str
    address: Address | str


@dataclass(frozen=True)
class Job:
    source: Recording | CameraSource
    settings: Settings
    key: str
    folder: str
    """Where its images go, within the output folder."""
    generation: int = 0
    threads: int = 1


@dataclass(frozen=True)
class Progress:
    done: float


@dataclass(frozen=True)
class Begun:
    weights: dict[str, str]
    """Those of the machine that does the work."""


@dataclass(frozen=True)
class Tracks:
    rows: Array


class WorkerLost(SourceError):
    """The machine that ran a job went away. The job can be run again."""


Message = Begun | EncodedShot | Progress | CameraStatus | Tracks | Report
Runner = Callable[[Job, threading.Event], Generator[Message]]


def work(job: Job, stop: threading.Event) -> Generator[Message]:
    """The messages begin with the weights, and end with a report, unless `stop` cuts a recording short."""
    yield Begun(load_models(job.settings).weights)
    yield from (
        _watch(job, job.source, stop) if isinstance(job.source, CameraSource) else _analyse(job, job.source, stop)
    )


def _encoded(job: Job, shot: Shot, folder: str, threshold: Threshold) -> EncodedShot:
    encoded = encode(replace(shot, revision=shot.revision + job.generation), folder, job.settings.timezone)
    if shot.embedding is not None:
        encoded.identity = shot.embedding, threshold
    return encoded


def _analyse(job: Job, recording: Recording, stop: threading.Event) -> Generator[Message]:
    reader, passed_over, pulsed = Reader(recording, job.settings, job.threads), Counter[str](), time.monotonic()
    tracks = TrackLog() if job.settings.save_tracks or job.settings.save_video else None
    threshold = threshold_for(job.settings)
    for result in drive_recording(reader, job.key, job.settings):
        if stop.is_set():
            return
        yield from (_encoded(job, shot, job.folder, threshold) for shot in result.drain())
        passed_over.update(result.passed_over)
        if tracks:
            tracks.add(result)
        if time.monotonic() - pulsed > _PULSE:
            pulsed = time.monotonic()
            yield Progress(reader.done)
    if tracks and reader.frames_read:
        yield Tracks(tracks.rows())
    yield Report(reader.frames_read, reader.time, dict(passed_over), reader.problems, reader.notes)


def _watch(job: Job, source: CameraSource, stop: threading.Event) -> Generator[Message]:
    key = f"{job.key[:8]}{uuid.uuid4().hex[:10]}"
    selector = Selector(job.settings, source=source.name, key=key, live=True, models=load_models(job.settings))
    camera = Camera(source.name, source.address, job.settings, stop)
    passed_over, analysed, pulsed = Counter[str](), 0, 0.0
    threshold = threshold_for(job.settings)
    for result in drive(camera, selector):
        yield from (
            _encoded(job, shot, f"{job.folder}/{shot.recorded_at:%Y-%m-%d}", threshold) for shot in result.drain()
        )
        passed_over.update(result.passed_over)
        analysed += result.faces is not None
        if time.monotonic() - pulsed > 4 * _PULSE:
            pulsed = time.monotonic()
            yield replace(camera.status, analysed=analysed)
    yield replace(camera.status, up=False, analysed=analysed)
    yield Report(camera.status.frames, camera.time, dict(passed_over))
