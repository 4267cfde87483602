"""Runs a selector over a recording or a camera."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bestshot.archive.reader import Reader
from bestshot.config.settings import Settings
from bestshot.detection.detections import NO_FACES, Detections
from bestshot.detection.mot import read_mot
from bestshot.identity.grouping import Grouping
from bestshot.pipeline.models import load_models
from bestshot.pipeline.orientation import Orientation
from bestshot.pipeline.result import Result
from bestshot.pipeline.selector import Selector
from bestshot.video.source import Source


def drive(
    source: Source, selector: Selector, orientation: Orientation, given: Mapping[int, Detections] | None = None
) -> Iterator[Result]:
    """A result for each frame or pause, and one at the end. `given` has the user's own detections by frame."""
    for frame, time, number in source.frames():
        if frame is None:
            result = selector.advance(time)
        else:
            faces = None if given is None else given.get(number, NO_FACES)
            result = selector.update(orientation.geometry.applied(frame), time, faces, number=number)
            orientation.inspect(frame, time, result.faces)
        if any(shot.event == "final" for shot in result):
            orientation.conclude(ended=False)
        source.set_idle(result.idle)
        yield _dated(result, source)
    orientation.conclude(ended=True)
    yield _dated(selector.flush(), source)


def drive_recording(
    reader: Reader, settings: Settings, orientation: Orientation | None = None, grouping: Grouping | None = None
) -> Iterator[Result]:
    """It begins again if the geometry changes before the first shot. What goes wrong is left in the reader."""
    given, models = read_mot(settings.detections) if settings.detections else None, load_models(settings)
    orientation, again, shown = orientation or Orientation(settings, models), True, False
    while again:
        geometry, again = orientation.geometry, False
        selector = Selector(settings, source=reader.name, models=models, grouping=grouping)
        for result in drive(reader, selector, orientation, given):
            if orientation.geometry != geometry:
                geometry, again = orientation.geometry, not shown
                if again:
                    yield Result(restarted=True)
                    break
                reader.notes.append(f"its faces showed only at {reader.time:.0f} s how it is to be turned or stretched")
            shown = shown or bool(result)
            yield result
    reader.notes += orientation.notes()
    if given and max(given) >= reader.next_number:
        reader.problems.append(
            f"{settings.detections}: has boxes up to frame {max(given) + 1}, but {reader.name} "
            f"has {reader.next_number} frames"
        )


def _dated(result: Result, source: Source) -> Result:
    result[:] = [
        replace(shot, recorded_at=source.recorded_at(shot.time), segment=source.segment_at(shot.time))
        for shot in result
    ]
    return result
