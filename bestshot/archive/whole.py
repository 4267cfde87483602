"""Reading a recording from start to end, with no store to say what is new."""

import math
from collections.abc import Iterator

from bestshot.archive import cameras
from bestshot.archive.layout import Layout
from bestshot.archive.part import File, Part
from bestshot.archive.plan import pieces
from bestshot.archive.reader import Reader
from bestshot.archive.survey import break_for, given_start, survey_stills, survey_video
from bestshot.config.settings import Settings
from bestshot.core.errors import SourceError
from bestshot.video.recording import Recording


def readers(recording: Recording, settings: Settings, problems: list[str]) -> Iterator[Reader]:
    """One for each camera in it. Files that cannot be opened are named in `problems`."""
    try:
        start = given_start(recording, settings)
    except SourceError as error:
        problems.append(str(error))
        return
    parts, others = _parts(recording, settings, problems), []
    if not any(part.frames for part in parts):
        return
    layout = Layout(parts, settings.max_gap)
    while strangers := cameras.strangers(layout, parts):
        others.append(cameras.split_off(recording, strangers[0].prefix, (part.path for part in strangers)))
        parts = [part for part in parts if part.prefix != strangers[0].prefix]
        layout = Layout(parts, settings.max_gap)
    if start is not None:
        layout.parts[0].given = start
        layout = Layout(parts, settings.max_gap)
    reader = Reader(recording.name, pieces(layout, -math.inf, math.inf), settings, recording.joined)
    reader.notes += layout.notes(parts)
    yield reader
    for other in others + cameras.other_streams(recording, parts):
        yield from readers(other, settings, problems)


def _parts(recording: Recording, settings: Settings, problems: list[str]) -> list[Part]:
    files, parts = [], []
    for path in recording.files:
        try:
            files.append(File.read(path))
            if not recording.stills:
                parts.append(survey_video(files[-1], recording, settings))
        except SourceError as error:
            problems.append(str(error))
            parts += filter(None, [break_for(path, recording, settings)])
    if recording.stills:
        return survey_stills(files, recording, settings)
    return list({part.key: part for part in reversed(parts)}.values())
