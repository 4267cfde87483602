"""A recording or a camera, run through a selector."""

import math
import os
import threading
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bestshot.config.addresses import Address, redact
from bestshot.config.settings import Settings
from bestshot.core.errors import SourceError
from bestshot.detection.detections import NOBODY
from bestshot.detection.mot import read_mot
from bestshot.pipeline.selector import Selector
from bestshot.pipeline.shot import Shot
from bestshot.video.camera import Camera, camera_address, is_camera
from bestshot.video.discover import discover
from bestshot.video.recording import Reader, Recording


class Analysis:
    def __init__(self, recording: Recording, key: str, settings: Settings, threads: int = 1) -> None:
        self._recording, self._settings = recording, settings
        self._given = read_mot(settings.detections) if settings.detections else None
        self.reader = Reader(recording, settings, threads, drafts=self._given is None)
        self.selector = Selector(settings, source=recording.name, key=key)

    def steps(self) -> Iterator[Iterator[Shot]]:
        """The shots that become ready at each frame, and lastly at the end."""
        selector, given = self.selector, self._given
        for frame, time in self.reader.frames():
            detections = None if given is None else given.get(selector.frames, NOBODY)
            selector.take(frame, time, detections)
            yield map(self._dated, selector.ready())
        selector.seen = []
        selector.wait(math.inf)
        yield map(self._dated, selector.ready())
        if given and max(given) >= selector.frames:
            self.reader.problems.append(
                f"{self._settings.detections}: has boxes up to frame {max(given) + 1}, but {self._recording.name} "
                f"has {selector.frames} frames"
            )

    def _dated(self, shot: Shot) -> Shot:
        segment = self.reader.segment_at(shot.time)
        joined = len(self._recording.files) > 1 and not self._recording.stills
        return replace(
            shot,
            recorded_at=self.reader.recorded_at(shot.time),
            segment=(str(segment.path), shot.time - segment.offset) if joined else None,
        )


def watch(camera: Camera, selector: Selector) -> Iterator[Iterator[Shot]]:
    """The shots that become ready, several times a second until the camera is stopped, and lastly at the end."""

    def dated(shot: Shot) -> Shot:
        return replace(shot, recorded_at=camera.recorded_at(shot.time))

    for frame, seconds in camera.frames():
        selector.frames = camera.status.frames - 1  # skipped frames keep their numbers
        if frame is None:
            selector.wait(seconds)
        else:
            selector.take(frame, seconds)
        yield map(dated, selector.ready())
    selector.wait(math.inf)
    yield map(dated, selector.ready())


def _select_live(address: Address | str, settings: Settings) -> Iterator[Shot]:
    stop = threading.Event()
    try:
        for shots in watch(Camera(str(address), address, settings, stop), Selector(settings, source=str(address))):
            yield from shots
    finally:
        stop.set()


def select(source: str | os.PathLike[str], settings: Settings | None = None, **overrides: Any) -> Iterator[Shot]:
    """One best shot for each person in a video file, a folder of videos or a folder of frames.

    With a camera's address, it goes on until you stop iterating.

    Raises:
        SourceError: at the end, after the shots of all that could be read, if anything could not be.
    """
    settings = (settings or Settings()).changed(overrides)
    if is_camera(os.fspath(source)):
        yield from _select_live(camera_address(os.fspath(source)), settings)
    found = discover(os.fspath(source), settings.join)
    problems, done = found.problems, set()
    for recording in found.recordings:
        try:
            key = recording.key()
            if key not in done:
                analysis = Analysis(recording, key, settings)
                for shots in analysis.steps():
                    yield from shots
                done.add(key)
                problems += analysis.reader.problems
                if small := analysis.selector.passed_over["too_small"]:
                    warnings.warn(f"{recording.name}: {small} faces were narrower than min_face", stacklevel=2)
        except SourceError as error:
            problems.append(str(error))
    if problems:
        raise SourceError("; ".join(map(redact, problems)))
