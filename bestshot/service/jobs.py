"""The work on one source. It touches no store, so it can run on any thread or machine."""

import logging
import math
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace

from bestshot.archive.plan import Pass, Stretch
from bestshot.archive.reader import Reader, Trouble
from bestshot.camera.camera import Camera
from bestshot.camera.source import CameraSource
from bestshot.camera.status import CameraStatus
from bestshot.config.settings import Settings
from bestshot.core.arrays import Array
from bestshot.core.errors import SourceError
from bestshot.export.tracks import TrackLog
from bestshot.identity.threshold import Threshold
from bestshot.pipeline.drive import drive, drive_recording
from bestshot.pipeline.footprint import Footprint
from bestshot.pipeline.models import load_models, threshold_for
from bestshot.pipeline.orientation import Orientation
from bestshot.pipeline.selector import Selector
from bestshot.pipeline.shot import Shot
from bestshot.service.backdrop import BackdropTaker
from bestshot.store.backdrops import Backdrop
from bestshot.store.encode import encode
from bestshot.store.records import EncodedShot, Report
from bestshot.video.geometry import Geometry

_PULSE = 0.25

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    """What is to be read of a recording."""

    name: str
    passes: list[Pass]
    joined: bool
    geometry: Geometry
    """As its faces decided before."""


@dataclass(frozen=True)
class Job:
    source: Reading | CameraSource
    settings: Settings
    key: str
    folder: str
    """Where its images go, within the output folder."""
    threads: int = 1


@dataclass(frozen=True)
class Begun:
    weights: dict[str, str]
    """Those of the machine that does the work."""


@dataclass(frozen=True)
class Ended:
    """A track in a recording."""

    footprint: Footprint
    shot: EncodedShot | None
    began: float
    """The time of its pass's first frame."""


@dataclass(frozen=True)
class Progress:
    reached: float
    """Every track that began before this has ended. It is infinite at the end of each pass."""
    done: float
    """About how much of the job has been read, from 0 to 1."""
    troubles: dict[str, Trouble]
    skimmed: list[Stretch]
    geometry: Geometry


@dataclass(frozen=True)
class Restarted:
    """The pass begins again."""


@dataclass(frozen=True)
class Tracks:
    rows: Array
    geometry: Geometry


class WorkerLost(SourceError):
    """The machine that ran a job went away. The job can be run again."""


Message = Begun | EncodedShot | Ended | Progress | Restarted | CameraStatus | Backdrop | Tracks | Report
Runner = Callable[[Job, threading.Event], Generator[Message]]


def work(job: Job, stop: threading.Event) -> Generator[Message]:
    """The messages begin with the weights, and end with a report, unless `stop` cuts a recording short."""
    yield Begun(load_models(job.settings).weights)
    yield from (
        _watch(job, job.source, stop) if isinstance(job.source, CameraSource) else _analyse(job, job.source, stop)
    )


def _encoded(job: Job, shot: Shot, folder: str, threshold: Threshold) -> EncodedShot:
    encoded = encode(shot, folder, job.settings)
    if shot.embedding is not None:
        encoded.identity = shot.embedding, threshold
    return encoded


def _analyse(job: Job, reading: Reading, stop: threading.Event) -> Generator[Message]:
    settings, report, pulsed = job.settings, Report(), time.monotonic()
    orientation, threshold = Orientation(settings, load_models(settings), reading.geometry), threshold_for(settings)
    sizes = [sum(piece.frames for piece in each.pieces) for each in reading.passes]
    for each in reading.passes:
        reader = Reader(reading.name, each.pieces, settings, reading.joined, job.threads)
        tracks = TrackLog() if settings.save_tracks or settings.save_video else None
        for result in drive_recording(reader, settings, orientation):
            if stop.is_set():
                return
            if result.restarted:
                yield Restarted()
            shots = {shot.id: _encoded(job, shot, job.folder, threshold) for shot in result.drain()}
            yield from (Ended(footprint, shots.get(footprint.id), reader.began) for footprint in result.footprints)
            if tracks:
                tracks.add(result)
            if time.monotonic() - pulsed > _PULSE and not result.restarted:
                pulsed, done = time.monotonic(), min((report.frames + reader.frames_read) / sum(sizes), 1)
                reached = min(result.open_since, reader.time)
                yield Progress(reached, done, reader.troubles(), list(reader.skimmed), orientation.geometry)
        if tracks and reader.frames_read:
            yield Tracks(tracks.rows(), orientation.geometry)
        report.frames, report.problems = report.frames + reader.frames_read, report.problems + reader.problems
        report.notes = list(dict.fromkeys(report.notes + reader.notes))
        done = min(report.frames / sum(sizes), 1)
        yield Progress(math.inf, done, reader.troubles(), reader.skimmed, orientation.geometry)
    yield report


def _watch(job: Job, source: CameraSource, stop: threading.Event) -> Generator[Message]:
    key, models = f"{job.key[:8]}{uuid.uuid4().hex[:10]}", load_models(job.settings)
    selector = Selector(job.settings, source=source.name, key=key, live=True, models=models)
    camera, orientation = Camera(source, job.settings, stop), Orientation(job.settings, models)
    passed_over, analysed, pulsed, told = Counter[str](), 0, 0.0, CameraStatus()
    threshold, geometry, backdrops = threshold_for(job.settings), orientation.geometry, BackdropTaker(job.settings)
    for result in drive(camera, selector, orientation):
        yield from (
            _encoded(job, shot, f"{job.folder}/{shot.recorded_at:%Y-%m-%d}", threshold) for shot in result.drain()
        )
        yield from backdrops.due(camera.latest, orientation.geometry, result.idle)
        passed_over.update(result.passed_over)
        analysed += result.faces is not None
        if orientation.geometry != geometry:  # the summary may be months away
            geometry = orientation.geometry
            log.info("%s: %s", source.name, "; ".join(orientation.notes()) or "no longer turned")
        if (status := camera.status).state != told.state or time.monotonic() - pulsed > 4 * _PULSE:
            pulsed, told = time.monotonic(), status
            yield replace(status, analysed=analysed)
    yield replace(camera.status, up=False, analysed=analysed)
    yield Report(camera.status.frames, camera.time, dict(passed_over), notes=orientation.notes())
