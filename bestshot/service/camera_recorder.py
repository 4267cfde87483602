"""Stores what one camera's job sends back, for as long as it runs."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from bestshot.config.settings import Settings
from bestshot.core.errors import OutputError, SourceError
from bestshot.core.text import slug
from bestshot.service.jobs import Begun, CameraSource, Job, Runner, WorkerLost
from bestshot.service.outcome import Outcome, described
from bestshot.service.people import StoredFaces
from bestshot.service.sources import camera_key
from bestshot.store.records import EncodedShot, Record, Report, StoredSource
from bestshot.store.store import Store
from bestshot.video.camera import CameraStatus

_HELD_BYTES = 64 << 20
"""How much of a camera's shots waits in memory while the disk is full."""

log = logging.getLogger(__name__)


@dataclass
class CameraRecorder:
    store: Store
    runner: Runner
    stop: threading.Event
    announce: Callable[[Record], None]
    """Called with each event once it is committed."""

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

    def _close_open_shots(self, job: Job, outcome: Outcome) -> None:
        """Make final the shots of people who were in view when a run ended abruptly."""
        for shot in self.store.shots.closed(job.key):
            if job.settings.groups_people:
                StoredFaces(self.store, job.settings).add_identity(shot)
            self._save(job, shot, outcome)

    def _camera(self, job: Job, outcome: Outcome) -> None:
        self._close_open_shots(job, outcome)
        held: deque[EncodedShot] = deque()
        lost = 0
        for message in self.runner(job, self.stop):
            match message:
                case Begun():
                    source = StoredSource(job.key, outcome.name, described(job.settings), message.weights)
                    self.store.sources.put(source)
                case EncodedShot():
                    held.append(message)
                case CameraStatus():
                    outcome.status = message
                    with suppress(OutputError):
                        self.store.sources.set_status(job.key, message)
                case Report():
                    outcome.report, outcome.finished = message, True
            try:
                while held:
                    self._save(job, held[0], outcome)
                    held.popleft()
                    if not outcome.storing:
                        log.info("%s: shots are being stored again", outcome.name)
                    outcome.storing = True
            except OutputError as error:
                if outcome.storing:
                    log.error("%s; the shots of %s wait in memory", error, outcome.name)
                outcome.storing = False
                latest = {shot.record["id"]: shot for shot in held}
                held = deque(latest.values())
                while sum(len(image) for shot in held for image in shot.images.values()) > _HELD_BYTES:
                    lost += 1
                    log.error("%s: no room for the shot %s, which is lost", outcome.name, held.popleft().record["id"])
        if lost or held:
            outcome.report.problems.append(f"{outcome.name}: {lost + len(held)} shots could not be stored")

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
