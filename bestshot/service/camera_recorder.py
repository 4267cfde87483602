"""Stores what one camera's job sends back, for as long as it runs. The job never waits for the store."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from bestshot.camera.source import CameraSource
from bestshot.camera.status import CameraStatus, StatusLog
from bestshot.config.settings import Settings
from bestshot.core.errors import OutputError, SourceError
from bestshot.core.text import slug
from bestshot.service.jobs import Begun, Job, Runner, WorkerLost
from bestshot.service.outcome import Outcome, described
from bestshot.service.sources import camera_key
from bestshot.store.backdrops import Backdrop
from bestshot.store.faces import StoredFaces
from bestshot.store.records import EncodedShot, Record, Report, StoredSource
from bestshot.store.sources import STATUS_INTERVAL
from bestshot.store.store import Store

_HELD_BYTES = 64 << 20
"""How much of a camera's shots waits in memory while the disk is full or the store is locked."""

log = logging.getLogger(__name__)


class _Backlog:
    """What one thread has received, and another has yet to store."""

    def __init__(self, name: str) -> None:
        self._name, self._lock = name, threading.Lock()
        self._shots: deque[EncodedShot] = deque()
        self.changed = threading.Event()
        self.weights: dict[str, str] | None = None
        self.backdrop: Backdrop | None = None
        self.ended = False
        self.lost = 0

    def __len__(self) -> int:
        return len(self._shots)

    def add(self, shot: EncodedShot) -> None:
        with self._lock:
            self._shots.append(shot)
            if self._bytes() > _HELD_BYTES:  # each visit's latest is enough
                self._shots = deque({each.record["id"]: each for each in self._shots}.values())
            while self._bytes() > _HELD_BYTES:
                self.lost += 1
                log.error("%s: no room for the shot %s, which is lost", self._name, self._shots.popleft().record["id"])
        self.changed.set()

    def oldest(self) -> EncodedShot | None:
        with self._lock:
            return self._shots[0] if self._shots else None

    def stored(self, shot: EncodedShot) -> None:
        with self._lock:
            if self._shots and self._shots[0] is shot:
                self._shots.popleft()

    def _bytes(self) -> int:
        return sum(len(image) for shot in self._shots for image in shot.images.values())


@dataclass
class CameraRecorder:
    store: Store
    runner: Runner
    stop: threading.Event
    announce: Callable[[Record], None]
    """Called with each event once it is committed."""
    report_state: Callable[[str, bool], None]
    """Called with a camera's name, and whether it is up."""

    def record(self, camera: CameraSource, settings: Settings, outcome: Outcome) -> None:
        key = camera_key(camera)
        job = Job(camera, settings, key, f"{slug(camera.name)}-{key[:8]}")
        with self.store.claim(key) as ours:
            if not ours:
                raise SourceError(f"{camera.name}: another bestshot is already writing this camera to this folder")
            while not outcome.finished and not self.stop.is_set():
                with suppress(WorkerLost):
                    self._camera(job, outcome)
            self._close_open_shots(job, outcome)
            outcome.finished = True

    def _camera(self, job: Job, outcome: Outcome) -> None:
        backlog, status_log = _Backlog(outcome.name), StatusLog(outcome.name)
        with ThreadPoolExecutor(1, f"store {outcome.name}") as thread:
            storing = thread.submit(self._keep_storing, job, backlog, outcome)
            try:
                for message in self.runner(job, self.stop):
                    match message:
                        case Begun():
                            backlog.weights = message.weights
                        case EncodedShot():
                            backlog.add(message)
                        case Backdrop():
                            backlog.backdrop = message
                        case CameraStatus():
                            outcome.status = message
                            status_log.note(message)
                            self.report_state(outcome.name, message.up)
                        case Report():
                            outcome.report, outcome.finished = message, True
                    if storing.done():
                        break
            finally:
                self.report_state(outcome.name, False)
                backlog.ended = True
                backlog.changed.set()
        storing.result()
        if backlog.lost or backlog:
            outcome.report.problems.append(f"{outcome.name}: {backlog.lost + len(backlog)} shots could not be stored")

    def _keep_storing(self, job: Job, backlog: _Backlog, outcome: Outcome) -> None:
        begun, written, written_at, ended = False, CameraStatus(), -math.inf, False
        backdrop = None
        while not ended:
            backlog.changed.wait(1)
            backlog.changed.clear()
            ended, status = backlog.ended, outcome.status
            try:
                if backlog.weights and not begun:
                    self._close_open_shots(job, outcome)
                    self.store.sources.put(
                        StoredSource(job.key, outcome.name, described(job.settings), backlog.weights)
                    )
                    begun = True
                while begun and (shot := backlog.oldest()):
                    self._save(job, shot, outcome)
                    backlog.stored(shot)
                    if not outcome.storing:
                        log.info("%s: shots are being stored again", outcome.name)
                    outcome.storing = True
                if (latest := backlog.backdrop) and latest is not backdrop:
                    self.store.backdrops.put(job.key, latest)
                    backdrop = latest
            except OutputError as error:
                if outcome.storing:
                    log.error("%s; the shots of %s wait in memory", error, outcome.name)
                outcome.storing = False
            if status and (ended or status.state != written.state or time.monotonic() - written_at > STATUS_INTERVAL):
                written, written_at = status, time.monotonic()
                with suppress(OutputError):
                    self.store.sources.set_status(job.key, status)

    def _close_open_shots(self, job: Job, outcome: Outcome) -> None:
        """Make final the shots of people who were in view when a run ended abruptly."""
        for shot in self.store.shots.closed(job.key):
            if job.settings.groups_people:
                StoredFaces(self.store, job.settings).add_identity(shot)
            self._save(job, shot, outcome)

    def _save(self, job: Job, shot: EncodedShot, outcome: Outcome) -> None:
        store = self.store
        if not store.shots.wants(shot.record):
            return
        store.images.write(job.key, shot.images)
        with store.transaction():
            if wanted := store.shots.wants(shot.record):  # it may have been deleted meanwhile
                store.shots.add(job.key, shot)
        if wanted:
            outcome.count(shot.record)
            self.announce(shot.record)
        else:
            store.images.sweep(job.key)
