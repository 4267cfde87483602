"""The work on one source. It touches no store, so it can run on any thread or machine."""

import hashlib
import threading
import time
import uuid
from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from bestshot.config.addresses import Address
from bestshot.config.settings import Settings
from bestshot.core.arrays import Array
from bestshot.core.errors import SourceError
from bestshot.identity.recogniser import Recogniser
from bestshot.inference.runtime import Device
from bestshot.output.packed import Packed, pack
from bestshot.output.tracks import TrackLog
from bestshot.pipeline.analysis import Analysis, watch
from bestshot.pipeline.selector import Selector
from bestshot.pipeline.shot import Shot
from bestshot.video.camera import Camera, CameraStatus
from bestshot.video.recording import Recording

_PULSE = 0.25


@dataclass(frozen=True)
class Live:
    name: str
    address: Address | str


@dataclass(frozen=True)
class Job:
    source: Recording | Live
    settings: Settings
    key: str
    folder: str
    """Where its images go, within the output folder."""
    generation: int = 0
    threads: int = 1


@dataclass(frozen=True)
class Progress:
    done: float


@dataclass
class Report:
    """How a source went."""

    frames: int = 0
    seconds: float = 0.0
    passed_over: dict[str, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Tracks:
    rows: Array


class WorkerLost(SourceError):
    """The machine that ran a job went away. The job can be run again."""


Message = Packed | Progress | CameraStatus | Tracks | Report
Runner = Callable[[Job, threading.Event], Generator[Message, None, None]]


def work(job: Job, stop: threading.Event) -> Generator[Message, None, None]:
    """The messages end with a report, unless `stop` cuts a recording short."""
    return _watch(job, job.source, stop) if isinstance(job.source, Live) else _analyse(job, job.source, stop)


@lru_cache(maxsize=4)
def load_recogniser(model: Path, device: Device) -> tuple[Recogniser, str]:
    return Recogniser(model, device), hashlib.sha256(model.read_bytes()).hexdigest()[:16]


def _packed(job: Job, shot: Shot, folder: str) -> Packed:
    settings = job.settings
    packed = pack(replace(shot, revision=shot.revision + job.generation), folder, settings.aligned, settings.timezone)
    if settings.recogniser and shot.event == "final" and shot.aligned is not None:
        recogniser, packed.recogniser = load_recogniser(settings.recogniser, settings.device)
        packed.embedding = recogniser(shot.aligned)
    return packed


def _analyse(job: Job, recording: Recording, stop: threading.Event) -> Generator[Message, None, None]:
    analysis = Analysis(recording, job.key, job.settings, job.threads)
    selector, pulsed = analysis.selector, time.monotonic()
    tracks = TrackLog() if job.settings.save_tracks or job.settings.save_video else None
    for shots in analysis.steps():
        if stop.is_set():
            return
        yield from (_packed(job, shot, job.folder) for shot in shots)
        if tracks:
            tracks.add(selector)
        if time.monotonic() - pulsed > _PULSE:
            pulsed = time.monotonic()
            yield Progress(analysis.reader.done)
    if tracks and selector.frames:
        yield Tracks(tracks.rows())
    yield Report(selector.frames, selector.time, dict(selector.passed_over), analysis.reader.problems)


def _watch(job: Job, live: Live, stop: threading.Event) -> Generator[Message, None, None]:
    selector = Selector(job.settings, source=live.name, key=f"{job.key[:8]}{uuid.uuid4().hex[:10]}", live=True)
    camera, pulsed = Camera(live.name, live.address, job.settings, stop), 0.0
    for shots in watch(camera, selector):
        yield from (_packed(job, shot, f"{job.folder}/{shot.recorded_at:%Y-%m-%d}") for shot in shots)
        if time.monotonic() - pulsed > 4 * _PULSE:
            pulsed = time.monotonic()
            yield replace(camera.status, analysed=selector.analysed)
    yield replace(camera.status, up=False, analysed=selector.analysed)
    yield Report(camera.status.frames, selector.time, dict(selector.passed_over))
