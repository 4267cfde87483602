"""The other cameras that turn up while a recording's files are measured."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from bestshot.archive.layout import Layout
from bestshot.archive.part import Part
from bestshot.video.recording import Recording


def other_streams(recording: Recording, parts: Collection[Part]) -> list[Recording]:
    recordings = []
    for stream in sorted({stream for part in parts for stream in part.other_streams}):
        files, name = (
            tuple(part.path for part in parts if stream in part.other_streams),
            f"{recording.name}#{stream + 1}",
        )
        recordings.append(replace(recording, name=name, files=files, stream=stream, other_name=None))
    return recordings


def strangers(layout: Layout, new: Collection[Part]) -> list[Part]:
    """New parts with a prefix of their own, of which one shows another scene at the same time as the rest."""
    settled = {part.prefix for part in layout.parts if part not in new}
    for earlier, later in layout.clashes:
        for part in (later, earlier):
            if earlier.prefix != later.prefix and earlier.key in later.lags and part.prefix not in settled:
                return [each for each in new if each.prefix == part.prefix]
    return []


def split_off(recording: Recording, prefix: str, files: Iterable[Path]) -> Recording:
    name = f"{recording.name}/{prefix or 'other'}"
    return replace(recording, name=name, files=tuple(files), camera=f"{recording.camera}/{prefix}", other_name=None)
