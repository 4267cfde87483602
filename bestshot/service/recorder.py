"""Takes one source from start to end: what the store already has of it, the work, and storing what comes back."""

import json
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bestshot.config.settings import Settings
from bestshot.core.arrays import Image
from bestshot.core.errors import OutputError, SourceError
from bestshot.output.packed import Packed, slug
from bestshot.output.people import person_of
from bestshot.output.store import KnownSource, Record, Store
from bestshot.output.tracks import write_mot, write_video
from bestshot.service.jobs import Job, Live, Progress, Report, Runner, Tracks, WorkerLost
from bestshot.service.sources import camera_key
from bestshot.tracking.zones import blanked
from bestshot.video.camera import CameraStatus
from bestshot.video.recording import Reader, Recording

_HELD_BYTES = 64 << 20
"""How much of a camera's shots waits in memory while the disk is full."""

log = logging.getLogger(__name__)


@dataclass
class Outcome:
    """What is known of one source, kept up to date while it runs."""

    name: str
    people: int = 0
    done: float = 0.0
    report: Report = field(default_factory=Report)
    status: CameraStatus | None = None
    repeats: str | None = None
    """The name under which the same content was finished before."""
    differs: bool = False
    """Whether that was with other settings."""
    finished: bool = False
    storing: bool = True
    """False while a camera's shots cannot be written."""


@dataclass
class Recorder:
    store: Store
    runner: Runner
    stop: threading.Event
    announce: Callable[[Record], None]
    """Called with each event once it is committed."""
    replace: bool = False
    _replaced: set[str] = field(default_factory=set)
    _grouping: threading.Lock = field(default_factory=threading.Lock)

    def recording(self, recording: Recording, settings: Settings, threads: int, outcome: Outcome) -> None:
        key = recording.key()
        while not self.stop.is_set():  # another run, or another copy in this one, may have it
            with suppress(WorkerLost), self.store.claim(key) as ours:
                if ours:
                    return self._recording(recording, settings, key, threads, outcome)

    def _recording(self, recording: Recording, settings: Settings, key: str, threads: int, outcome: Outcome) -> None:
        store, described = self.store, _described(settings)
        known = store.source(key)
        replacing = known is not None and self.replace and key not in self._replaced
        if known and known.report is not None and not replacing:
            outcome.report, outcome.people, outcome.finished = Report(**known.report), store.count(key), True
            outcome.repeats, outcome.differs = known.name, known.settings != described
            return
        if known and not replacing and known.settings != described and store.count(key):
            raise SourceError(
                f"{recording.name}: was begun with the settings {known.settings}; use those, or --replace"
            )
        if replacing and store.is_labelled(key):
            raise OutputError(
                f"{recording.name}: its shots have labels, which replacing would lose; use another folder"
            )
        generation = known.generation + replacing if known else 0
        folder = _folder(recording.name, key, generation)
        if not replacing:
            store.begin(key, recording.name, described, generation)
        staged: list[Packed] = []
        with closing(self.runner(Job(recording, settings, key, folder, generation, threads), self.stop)) as messages:
            for message in messages:
                match message:
                    case Progress():
                        outcome.done = message.done
                    case Packed() if replacing:
                        store.write_images(key, message)
                        staged.append(message)
                    case Packed():
                        self._save(key, message, settings)
                        outcome.people += 1
                    case Tracks():
                        self._save_tracks(message, recording, settings, store.folder / folder)
                    case Report():
                        outcome.report, outcome.finished = message, not self.stop.is_set()
        if outcome.finished and known and replacing:
            grouped = (self._grouped(shot, settings) for shot in staged)  # lazily: each against those stored before it
            store.replace(key, KnownSource(recording.name, described, generation, asdict(outcome.report)), grouped)
            _remove_tracks(store.folder / _folder(known.name, key, known.generation))
            for shot in staged:
                self.announce(shot.record)
        elif outcome.finished:
            store.finish(key, asdict(outcome.report))
        self._replaced.add(key)
        outcome.people = store.count(key)

    def _save_tracks(self, tracks: Tracks, recording: Recording, settings: Settings, folder: Path) -> None:
        def images() -> Iterator[tuple[Image, float]]:
            for frame, time in Reader(recording, settings).frames():
                if self.stop.is_set():
                    raise SourceError(f"{recording.name}: stopped while its video was being written")
                yield blanked(settings.zones, frame.bgr()), time

        if settings.save_tracks:
            write_mot(tracks.rows, folder / "tracks.txt")
        if settings.save_video:
            write_video(tracks.rows, images(), folder / "tracks.mp4")

    def camera(self, camera: Live, settings: Settings, outcome: Outcome) -> None:
        key = camera_key(camera)
        job = Job(camera, settings, key, f"{slug(camera.name)}-{key[:8]}")
        with self.store.claim(key) as ours:
            if not ours:
                raise SourceError(f"{camera.name}: another bestshot is already writing this camera to this folder")
            self.store.begin(key, camera.name, _described(settings))
            while not outcome.finished and not self.stop.is_set():
                with suppress(WorkerLost):
                    self._camera(job, outcome)
            self._close_open_shots(key, outcome)
            outcome.finished = True

    def _close_open_shots(self, key: str, outcome: Outcome) -> None:
        for record in self.store.close_open_shots(key):
            outcome.people += 1
            self.announce(record)

    def _camera(self, job: Job, outcome: Outcome) -> None:
        self._close_open_shots(job.key, outcome)
        held: deque[Packed] = deque()
        lost = 0
        for message in self.runner(job, self.stop):
            match message:
                case Packed():
                    held.append(message)
                case CameraStatus():
                    outcome.status = message
                    with suppress(OutputError):
                        self.store.set_status(job.key, asdict(message))
                case Report():
                    outcome.report, outcome.finished = message, True
            try:
                while held:
                    self._save(job.key, held[0], job.settings)
                    outcome.people += held.popleft().record["event"] == "final"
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

    def _save(self, key: str, shot: Packed, settings: Settings) -> None:
        if not self.store.holds(shot.record):
            self.store.write_images(key, shot)
            with self._grouping:
                self.store.add(key, self._grouped(shot, settings))
            self.announce(shot.record)

    def _grouped(self, shot: Packed, settings: Settings) -> Packed:
        if shot.embedding is not None:
            shot.record["person"] = person_of(self.store, shot, settings.same_person)
        return shot


def _folder(name: str, key: str, generation: int) -> str:
    return f"{slug(Path(name).stem)}-{key[:8]}" + (f"-{generation + 1}" if generation else "")


def _remove_tracks(folder: Path) -> None:
    with suppress(OSError):
        for name in ("tracks.txt", "tracks.mp4"):
            (folder / name).unlink(missing_ok=True)
        folder.rmdir()


def _described(settings: Settings) -> str:
    return json.dumps(settings.model_dump(mode="json", exclude_defaults=True, exclude={"device"}), sort_keys=True)
