"""Takes one source from start to end: what the store already has of it, the work, and storing what comes back."""

import json
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bestshot.config.settings import PeopleSettings, Settings
from bestshot.core.arrays import Image
from bestshot.core.errors import OutputError, SourceError
from bestshot.core.files import make_private_folder
from bestshot.core.text import slug
from bestshot.export.tracks import write_mot, write_video
from bestshot.pipeline.zones import blanked
from bestshot.service.jobs import Begun, CameraSource, Job, Message, Progress, Runner, Tracks, WorkerLost
from bestshot.service.people import StoredFaces
from bestshot.service.sources import camera_key
from bestshot.store.records import EncodedShot, Record, Report, StoredSource
from bestshot.store.store import Store
from bestshot.video.camera import CameraStatus
from bestshot.video.recording import Reader, Recording

_HELD_BYTES = 64 << 20
"""How much of a camera's shots waits in memory while the disk is full."""

log = logging.getLogger(__name__)


@dataclass
class Outcome:
    """What is known of one source, kept up to date while it runs."""

    name: str
    visits: int = 0
    people: set[str] = field(default_factory=set)
    """If visits are grouped."""
    done: float = 0.0
    report: Report = field(default_factory=Report)
    status: CameraStatus | None = None
    repeats: str | None = None
    """The name under which the same content was finished before."""
    differs: str | None = None
    """What was different then: settings or weights."""
    finished: bool = False
    storing: bool = True
    """False while a camera's shots cannot be written."""

    def count(self, record: Record) -> None:
        self.visits += record["event"] == "final"
        if "person" in record:
            self.people.add(record["person"])


@dataclass
class Recorder:
    store: Store
    runner: Runner
    stop: threading.Event
    announce: Callable[[Record], None]
    """Called with each event once it is committed."""
    replacing: bool = False
    _replaced: set[str] = field(default_factory=set)

    def recording(self, recording: Recording, settings: Settings, threads: int, outcome: Outcome) -> None:
        key = recording.key()
        while not self.stop.is_set():  # another run, or another copy in this one, may have it
            with suppress(WorkerLost), self.store.claim(key) as ours:
                if ours:
                    return self._recording(recording, settings, key, threads, outcome)

    def _recording(self, recording: Recording, settings: Settings, key: str, threads: int, outcome: Outcome) -> None:
        store, known = self.store, self.store.sources.get(key)
        replacing = known is not None and self.replacing and key not in self._replaced
        generation = known.generation + replacing if known else 0
        job = Job(recording, settings, key, _folder(recording.name, key, generation), generation, threads)
        _remove_partial_files(store.folder / job.folder)
        with closing(self.runner(job, self.stop)) as messages:
            begun = next(messages, None)
            if not isinstance(begun, Begun):
                return
            source = StoredSource(key, recording.name, _described(settings), begun.weights, generation)
            if known and replacing:
                self._replace(known, source, job, messages, outcome)
            elif known and known.report:
                outcome.report, outcome.finished = known.report, True
                outcome.repeats, outcome.differs = known.name, _difference(known, source)
            else:
                self._resume(known, source, job, messages, outcome)
        if not outcome.repeats:
            self._replaced.add(key)
        if known and not replacing and (settings.groups_people or settings.known):  # they may have been stored without
            faces = StoredFaces(store, settings)
            faces.identify(store.shots.ids(key))
            outcome.report.problems += faces.problems
        outcome.visits = store.shots.count(key)
        if settings.groups_people:
            outcome.people = store.shots.people_of(key)

    def _resume(
        self, known: StoredSource | None, source: StoredSource, job: Job, messages: Iterator[Message], outcome: Outcome
    ) -> None:
        if known and (difference := _difference(known, source)) and self.store.shots.count(source.key):
            before = known.settings if difference == "settings" else json.dumps(known.weights)
            raise SourceError(f"{source.name}: was begun with the {difference} {before}; use those, or --replace")
        self.store.sources.put(source)
        for shot in self._shots(job, messages, outcome):
            self._save(job, shot)
            outcome.visits += 1
        if outcome.finished:
            self.store.sources.put(replace(source, report=outcome.report))

    def _replace(
        self, known: StoredSource, source: StoredSource, job: Job, messages: Iterator[Message], outcome: Outcome
    ) -> None:
        self.store.check_replaceable(source)
        staged = []
        for shot in self._shots(job, messages, outcome):
            self.store.images.write(job.key, shot.images)
            staged.append(replace(shot, images=dict.fromkeys(shot.images, b"")))
        if outcome.finished:
            self.store.replace(replace(source, report=outcome.report), staged)
            _remove_tracks(self.store.folder / _folder(known.name, known.key, known.generation))
            for shot in staged:
                self.announce(shot.record)

    def _shots(self, job: Job, messages: Iterator[Message], outcome: Outcome) -> Iterator[EncodedShot]:
        """A recording's shots. Its other messages are dealt with on the way."""
        assert isinstance(job.source, Recording)
        for message in messages:
            match message:
                case EncodedShot():
                    yield message
                case Progress():
                    outcome.done = message.done
                case Tracks():
                    self._save_tracks(message, job.source, job.settings, self.store.folder / job.folder)
                case Report():
                    outcome.report, outcome.finished = message, not self.stop.is_set()

    def _save_tracks(self, tracks: Tracks, recording: Recording, settings: Settings, folder: Path) -> None:
        def images() -> Iterator[tuple[Image, float]]:
            for frame, time, _ in Reader(recording, settings).frames():
                assert frame
                if self.stop.is_set():
                    raise SourceError(f"{recording.name}: stopped while its video was being written")
                yield blanked(settings.zones, frame.bgr()), time

        with self.store.failures():
            make_private_folder(folder)
        if settings.save_tracks:
            write_mot(tracks.rows, folder / "tracks.txt")
        if settings.save_video:
            write_video(tracks.rows, images(), folder / "tracks.mp4")

    def camera(self, camera: CameraSource, settings: Settings, outcome: Outcome) -> None:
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
        for stored in filter(None, map(self.store.shots.get, self.store.shots.ids(job.key, final=False))):
            shot = EncodedShot(stored.record, stored.detail, {}, stored.local_time)
            shot.record.update({"event": "final", "revision": shot.record["revision"] + 1})
            if job.settings.groups_people:
                StoredFaces(self.store, job.settings).add_identity(shot)
            self._save(job, shot)
            outcome.count(shot.record)

    def _camera(self, job: Job, outcome: Outcome) -> None:
        self._close_open_shots(job, outcome)
        held: deque[EncodedShot] = deque()
        lost = 0
        for message in self.runner(job, self.stop):
            match message:
                case Begun():
                    source = StoredSource(job.key, outcome.name, _described(job.settings), message.weights)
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
                    self._save(job, held[0])
                    outcome.count(held.popleft().record)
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

    def _save(self, job: Job, shot: EncodedShot) -> None:
        if not self.store.shots.holds(shot.record):
            self.store.images.write(job.key, shot.images)
            self.store.shots.add(job.key, shot)
            self.announce(shot.record)


def _difference(known: StoredSource, source: StoredSource) -> str | None:
    """People and names can be added at any time, so their settings and their recogniser make none."""

    def essential(values: dict[str, Any], others: set[str]) -> dict[str, Any]:
        return {name: value for name, value in values.items() if name not in others}

    of_people = {"recogniser", "known", *PeopleSettings.model_fields}
    if essential(json.loads(known.settings), of_people) != essential(json.loads(source.settings), of_people):
        return "settings"
    if known.weights and essential(known.weights, {"people"}) != essential(source.weights or {}, {"people"}):
        return "weights"
    return None


def _folder(name: str, key: str, generation: int) -> str:
    return f"{slug(Path(name).stem)}-{key[:8]}" + (f"-{generation + 1}" if generation else "")


def _remove_partial_files(folder: Path) -> None:
    """Those that a killed run was writing."""
    with suppress(OSError):
        for path in (*folder.glob(".*.mp4"), *folder.glob(".*.txt")):
            path.unlink()


def _remove_tracks(folder: Path) -> None:
    with suppress(OSError):
        for name in ("tracks.txt", "tracks.mp4"):
            (folder / name).unlink(missing_ok=True)
        folder.rmdir()


def _described(settings: Settings) -> str:
    return json.dumps(settings.model_dump(mode="json", exclude_defaults=True, exclude={"device"}), sort_keys=True)
