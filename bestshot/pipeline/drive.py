"""Runs a selector over a recording or a camera."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bestshot.config.settings import Settings
from bestshot.detection.detections import NO_FACES, Detections
from bestshot.detection.mot import read_mot
from bestshot.identity.grouping import Grouping
from bestshot.pipeline.models import load_models
from bestshot.pipeline.result import Result
from bestshot.pipeline.selector import Selector
from bestshot.video.recording import Reader
from bestshot.video.source import Source


def drive(source: Source, selector: Selector, given: Mapping[int, Detections] | None = None) -> Iterator[Result]:
    """A result for each frame or pause, and one at the end. `given` has the user's own detections by frame."""
    for frame, time, number in source.frames():
        if frame is None:
            result = selector.advance(time)
        else:
            result = selector.update(frame, time, None if given is None else given.get(number, NO_FACES), number=number)
        source.set_idle(result.idle)
        yield _dated(result, source)
    yield _dated(selector.flush(), source)


def drive_recording(reader: Reader, key: str, settings: Settings, grouping: Grouping | None = None) -> Iterator[Result]:
    """What goes wrong on the way is left in `reader.problems`."""
    given = read_mot(settings.detections) if settings.detections else None
    selector = Selector(settings, source=reader.name, key=key, models=load_models(settings), grouping=grouping)
    yield from drive(reader, selector, given)
    if given and max(given) >= reader.frames_read:
        reader.problems.append(
            f"{settings.detections}: has boxes up to frame {max(given) + 1}, but {reader.name} "
            f"has {reader.frames_read} frames"
        )


def _dated(result: Result, source: Source) -> Result:
    result[:] = [
        replace(shot, recorded_at=source.recorded_at(shot.time), segment=source.segment_at(shot.time))
        for shot in result
    ]
    return result
