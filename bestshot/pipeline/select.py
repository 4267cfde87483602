"""`bestshot.select`: from a path or an address to shots, with nothing written."""

import os
import threading
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

from bestshot.archive.reader import Reader
from bestshot.archive.whole import readers
from bestshot.camera.camera import Camera
from bestshot.camera.source import CameraSource, is_camera
from bestshot.camera.status import StatusLog
from bestshot.config.addresses import redact
from bestshot.config.settings import Settings
from bestshot.config.unused import warn_of_unused
from bestshot.core.errors import SettingsError, SourceError
from bestshot.identity.grouping import Grouping
from bestshot.pipeline.drive import drive, drive_recording
from bestshot.pipeline.models import grouping_for, load_models
from bestshot.pipeline.orientation import Orientation
from bestshot.pipeline.result import Cause
from bestshot.pipeline.selector import Selector
from bestshot.pipeline.shot import Shot
from bestshot.video.discover import discover

_WARNINGS: dict[Cause, str] = {
    "too_small": "were narrower than min_face",
    "damaged_frames": "were seen only in damaged frames",
    "glimpsed": "were too faint and brief to be sure of",
    "picture": "were taken for a picture that already has a shot",
}
"""The causes that the caller did not ask for."""


def select(
    source: str | os.PathLike[str], settings: Settings | None = None, *, substream: str | None = None, **overrides: Any
) -> Iterator[Shot]:
    """One best shot for each person in a video file, a folder of videos or a folder of frames.

    With a camera's address, it goes on until you stop iterating. `substream` is that of its small stream, which
    saves most of the decoding while nothing moves.

    Raises:
        SettingsError: at once, if a setting or a model is wrong.
        SourceError: at the end, after the shots of all that could be read, if anything could not be.
    """
    settings, name = (settings or Settings()).changed(overrides), os.fspath(source)
    warn_of_unused(settings, {"camera" if is_camera(name) else "file"})
    load_models(settings)
    if is_camera(name):
        return _from_camera(CameraSource.parse(name, substream), settings)
    if substream:
        raise SettingsError("substream is for a camera, not for files")
    return _from_files(name, settings)


def _from_camera(source: CameraSource, settings: Settings) -> Iterator[Shot]:
    stop = threading.Event()
    models = load_models(settings)
    selector = Selector(settings, source=source.name, models=models, grouping=grouping_for(settings))
    camera, log = Camera(source, settings, stop), StatusLog(source.name)
    try:
        for result in drive(camera, selector, Orientation(settings, models)):
            log.note(camera.status)
            yield from result.drain()
    finally:
        stop.set()


def _from_files(path: str, settings: Settings) -> Iterator[Shot]:
    found = discover([path], settings)
    problems, done, grouping = found.problems, set(), grouping_for(settings)
    for hidden in found.hidden:
        warnings.warn(f"{hidden}: hidden, and so not read", stacklevel=2)
    for reader in (each for recording in found.recordings for each in readers(recording, settings, problems)):
        content = tuple(piece.part.key for piece in reader.pieces)
        if content not in done:
            done.add(content)
            try:
                yield from _from_recording(reader, settings, grouping)
            except SourceError as error:
                problems.append(str(error))
            problems += reader.messages()
    if problems:
        raise SourceError("; ".join(map(redact, problems)))


def _from_recording(reader: Reader, settings: Settings, grouping: Grouping | None) -> Iterator[Shot]:
    passed_over = Counter[Cause]()
    for result in drive_recording(reader, settings, grouping=grouping):
        if result.restarted:
            passed_over.clear()
        passed_over.update(result.passed_over)
        yield from result.drain()
    notes = [
        f"{reader.name}: {passed_over[cause]} faces {why}" for cause, why in _WARNINGS.items() if passed_over[cause]
    ]
    for note in reader.notes + notes:
        warnings.warn(note, stacklevel=3)
