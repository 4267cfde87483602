"""A source's stored parts, with a recording's files put among them."""

from collections.abc import Collection
from dataclasses import dataclass

from bestshot.archive.layout import Preceding
from bestshot.archive.part import File, Part
from bestshot.config.settings import Settings
from bestshot.store.records import StoredSource
from bestshot.store.store import Store

_UNSURE_END = 1.0
"""The seconds at a growing file's end that may have lacked frames."""
_NEAR = 120
"""More seconds than the visits at a join can need."""


@dataclass(slots=True)
class Entry:
    """One of the recording's files."""

    file: File
    key: str = ""
    owner: str | None = None
    """The key of the source that has it."""
    times: tuple[float | None, float | None] = (None, None)
    measured: Part | None = None
    """If it is new, has grown, or is to be read again."""
    noted: bool = False
    """Whether the store has seen it under this name and in this state."""


@dataclass
class Holdings:
    """A source's parts near the recording's files, with those files among them."""

    parts: list[Part]
    earlier: Preceding | None
    given: list[Part]
    new: list[Part]
    changed: list[Part]
    """The new ones, and others that are not stored as they are now."""
    files: list[tuple[File, Part]]
    """The names and states that are yet to be noted."""
    mended: list[Part]
    """Breaks whose files can now be read."""

    def drop(self, parts: Collection[Part]) -> None:
        gone = set(parts)
        for each in (self.parts, self.given, self.new, self.changed):
            each[:] = [part for part in each if part not in gone]
        self.files = [(file, part) for file, part in self.files if part not in gone]


def holdings(
    store: Store,
    source: StoredSource,
    entries: list[Entry],
    breaks: list[Part],
    settings: Settings,
    again: Collection[str] | None,
) -> Holdings:
    """With `again`, the measured parts take the stored ones' places, but for those keys."""
    parts, earlier = _parts_near(store, source, entries, settings)
    held, by_key = Holdings([], earlier, [], [], [], [], []), {part.key: part for part in parts}
    for entry in entries:
        part, measured = by_key.get(entry.key), entry.measured
        if measured and part and (again is None or entry.key in again):
            _grow(part, measured)
        elif measured and not (part and measured.frames < part.frames and part.is_present()):
            measured.key = entry.key
            held.new += [measured] * (part is None)
            by_key[entry.key] = part = measured
        assert part
        if entry.file.stamp.size == part.stamp.size:
            part.path, part.stamp, part.seen = entry.file.path, entry.file.stamp, True
        held.given.append(part)
        if measured or not entry.noted:
            held.changed.append(part)
            held.files.append((entry.file, part))
    names = {part.name for part in held.new}
    held.mended = [part for part in parts if not part.frames and part.name in names]
    held.changed += [by_key.setdefault(part.key, part) for part in breaks]
    held.parts = [part for part in by_key.values() if part not in held.mended]
    return held


def _parts_near(
    store: Store, source: StoredSource, entries: list[Entry], settings: Settings
) -> tuple[list[Part], Preceding | None]:
    times = [time for entry in entries if entry.owner for time in entry.times]
    for part in (entry.measured for entry in entries if entry.measured):
        times += [part.named, part.named and part.named + part.duration]
    known = [time for time in times if time is not None]
    if not times or len(known) < len(times) or settings.start:
        return store.parts.of(source.key), None
    margin = _NEAR + 2 * settings.max_gap
    return store.parts.around(source.key, min(known) - margin, max(known) + margin)


def _grow(part: Part, measured: Part) -> None:
    if measured.frames > part.frames or (part.ending and measured.stamp != part.stamp):
        part.read, part.ending = max(min(part.read, part.duration - _UNSURE_END), 0), None
        part.frames, part.duration, part.checksum = measured.frames, measured.duration, measured.checksum
    part.stamp = measured.stamp
