"""Matches a recording's files with what the store knows of them: the same, grown, or new; and whose they are."""

import threading
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path

from bestshot.archive.layout import Earlier
from bestshot.archive.part import File, Part, Stamp, digest, stamp_of
from bestshot.archive.survey import break_for, name_in, named_start, still_key, survey_stills, survey_video, video_key
from bestshot.config.settings import Settings
from bestshot.core.errors import SourceError
from bestshot.core.files import short_hash
from bestshot.service.adoption import adopt
from bestshot.service.outcome import described
from bestshot.store.parts import KnownFile, stored_path, stored_paths
from bestshot.store.records import Archive, StoredSource
from bestshot.store.store import Store
from bestshot.video.file import Checksum, VideoFile
from bestshot.video.recording import Recording

_UNSURE_END = 1.0
"""The seconds at a growing file's end that may have lacked frames."""
_NEAR = 120
"""More seconds than the visits at a join can need."""


@dataclass(slots=True)
class _Entry:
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
    earlier: Earlier | None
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


def location_of(recording: Recording) -> str:
    return short_hash(recording.location, recording.camera, recording.stream) if recording.location else ""


class Catalogue:
    """Take the lock that `read` names for `source`, and that source's as well for `holdings`."""

    def __init__(self, store: Store, recording: Recording, settings: Settings, stop: threading.Event) -> None:
        self._store, self._recording, self._settings, self._stop = store, recording, settings, stop
        self._entries: list[_Entry] = []
        self._breaks: list[Part] = []
        self._claimed: set[str] = set()
        self.problems: list[str] = []

    def read(self, everything: bool) -> str:
        """Hash the files that have not been seen as they are. Returns a name that runs over like files share.

        Unless `everything` is wanted, the dated files that their source has finished are left out, but for one.
        """
        recording, paths = self._recording, stored_paths(self._recording.files)
        known, location = self._store.parts.files_at(paths, recording.stream), location_of(recording)
        source = None if everything or not location else self._store.sources.at(location)
        finished: tuple[Path, Stamp, KnownFile] | None = None
        for path, stored in zip(recording.files, paths, strict=True):
            try:
                seen = known.get((stored, *(stamp := stamp_of(path))))
                if seen and seen.done and seen.began is not None and source and seen.source_key == source.key:
                    finished = path, stamp, seen
                    self._claimed.add(seen.part_key)
                elif seen:
                    self._add_known(path, stamp, seen)
                elif not self._stop.is_set():
                    self._entries.append(_Entry(File.read(path)))
            except SourceError as error:
                self._fail(path, error)
        if finished:
            self._add_known(*finished)
        return f"files-{location or (self._entries[0].file.head if self._entries else '')}"

    def _add_known(self, path: Path, stamp: Stamp, known: KnownFile) -> None:
        self._entries.append(self._identified(_Entry(File(path, stamp, known.sha256, known.head), noted=True), known))

    def source(self, again: Collection[str] | None) -> StoredSource | None:
        """None if no file can be read. With `again`, the known files are measured anew, but for those parts."""
        entries, self._entries = self._entries, []
        for entry in entries:
            try:
                if self._stop.is_set():
                    return None
                if not entry.owner:
                    self._identify(entry)
                wanted = not entry.owner or (again is not None and entry.key not in again)
                if wanted and not (entry.measured or self._recording.stills):
                    entry.measured = survey_video(entry.file, self._recording, self._settings)
                self._entries.append(entry)
            except SourceError as error:
                self._fail(entry.file.path, error)
        if self._recording.stills:
            self._measure_stills(
                [e for e in self._entries if not e.owner or (again is not None and e.key not in again)]
            )
        new = [entry for entry in self._entries if not entry.owner]
        owners = adopt(self._store, self._recording, [(entry.file, entry.measured) for entry in new if entry.measured])
        for entry in new:
            assert entry.measured
            entry.key, entry.owner = entry.measured.key, owners.get(entry.measured.key)
            if entry.owner and again is None:
                entry.measured = None
        return self._source() if self._entries else None

    def _fail(self, path: Path, error: SourceError) -> None:
        self.problems.append(str(error))
        self._breaks += filter(None, [break_for(path, self._recording, self._settings)])

    def _identified(self, entry: _Entry, known: KnownFile) -> _Entry:
        entry.key, entry.owner, entry.times = known.part_key, known.source_key, (known.began, known.ended)
        self._claimed.add(entry.key)
        return entry

    def _identify(self, entry: _Entry) -> None:
        file, recording = entry.file, self._recording
        named = None if recording.stills else named_start(file.path, self._settings)
        key = still_key(file) if recording.stills else video_key(file, recording, named)
        if found := self._store.parts.get(key):
            entry.key, entry.owner = key, found[1]
            self._claimed.add(key)
            return
        for known in () if recording.stills else self._store.parts.files_like(file, recording.stream):
            found = self._store.parts.get(known.part_key)
            assert found
            part, here = found[0], known.path == stored_path(file.path)
            same_content = known.sha256 == file.sha256
            if recording.joined and not here:
                other_time = None not in (named, part.named) and named != part.named
                renamed = same_content and part.key not in self._claimed and not part.is_present()
                if (part.camera and recording.camera not in ("", part.camera)) or (other_time and not renamed):
                    continue
            if same_content or (known.size == part.stamp.size and self._is_a_state_of(entry, part, known, here)):
                self._identified(entry, known)
                return

    def _is_a_state_of(self, entry: _Entry, part: Part, latest: KnownFile, here: bool) -> bool:
        """Whether the file is an earlier or a later state of a growing one. A later one is measured."""
        file = entry.file
        grown = file.stamp.size > latest.size and digest(file.path, latest.size) == latest.sha256
        if here and not grown and not part.still:  # closing a file may rewrite its header
            with VideoFile(file.path, stream=part.stream) as video:
                grown = video.begins_with(Checksum(*part.checksum))
        if grown:
            entry.measured = survey_video(file, self._recording, self._settings.model_copy(update={"fps": part.fps}))
            return True
        return file.stamp.size < latest.size and part.is_present() and digest(part.path, file.stamp.size) == file.sha256

    def _measure_stills(self, entries: list[_Entry]) -> None:
        parts = survey_stills([entry.file for entry in entries], self._recording, self._settings)
        for entry, part in zip(entries, parts, strict=True):
            entry.measured = part

    def _source(self) -> StoredSource:
        recording, sources, location = self._recording, self._store.sources, location_of(self._recording)
        votes = Counter(entry.owner for entry in self._entries if entry.owner)
        candidates = [sources.at(location) if location else None, *(sources.get(key) for key, _ in votes.most_common())]
        for source in filter(None, candidates):
            if not recording.joined:
                return source
            if source.archive.joined and self._reused_names(source) <= votes[source.key]:
                return replace(source, location=location or source.location)
        first = self._entries[0].key
        keys = (short_hash(first, n) if recording.joined else first for n in count())
        key = next(key for key in keys if not (recording.joined and sources.get(key)))
        with self._store.transaction():
            fresh = StoredSource(key, self._free_name(), described(self._settings), None, 0, None, location)
            source = sources.get(key) or replace(fresh, archive=Archive(recording.joined))
            sources.put(source)
        return source

    def _reused_names(self, source: StoredSource) -> int:
        """How many new files with no dates have the names of others in it, as when a folder is used again."""
        new = [entry.measured for entry in self._entries if entry.measured and not entry.owner]
        names = {part.name for part in new if part.named is None and part.created is None}
        return (
            len(names.intersection(part.name for part in self._store.parts.of(source.key) if part.frames))
            if names
            else 0
        )

    def _free_name(self) -> str:
        name, other = self._recording.name, self._recording.other_name
        names = chain([name, other or name], (f"{name} ({n})" for n in count(2)))
        storable = (each.encode(errors="replace").decode() for each in names)
        return next(each for each in storable if name == other or not self._store.sources.is_named(each))

    def holdings(self, source: StoredSource, again: Collection[str] | None) -> Holdings:
        entries = [entry for entry in self._entries if self._belongs(entry, source)]
        parts, earlier = self._parts_near(entries, source)
        held, by_key = Holdings([], earlier, [], [], [], [], []), {part.key: part for part in parts}
        for entry in entries:
            part, measured = by_key.get(entry.key), entry.measured
            if measured and part and (again is None or entry.key in again):
                self._grow(part, measured)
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
        held.changed += [by_key.setdefault(part.key, part) for part in self._breaks]
        held.parts = [part for part in by_key.values() if part not in held.mended]
        return held

    def _belongs(self, entry: _Entry, source: StoredSource) -> bool:
        """A file that was read alone joins the source, with its shots. One that another has finished stays there."""
        if entry.owner in (None, source.key):
            return True
        store, recording = self._store, self._recording
        if recording.stills:  # two videos can have a frame in common
            entry.measured = entry.measured or survey_stills([entry.file], recording, self._settings)[0]
            entry.key, entry.noted = short_hash(entry.key, source.key), False
            return True
        found, owner = store.parts.get(entry.key), store.sources.get(entry.owner or "")
        assert found and owner
        part = found[0]
        if owner.archive.joined and part.read >= part.duration and not entry.measured:
            return False
        with store.claim(owner.key) as ours:
            if ours:
                part.name, part.named = (
                    name_in(recording, entry.file.path),
                    named_start(entry.file.path, self._settings),
                )
                with store.transaction():
                    store.parts.move(part.key, source.key)
                    store.parts.put(source.key, [part])
                entry.times = None, None
        return ours

    def _parts_near(self, entries: list[_Entry], source: StoredSource) -> tuple[list[Part], Earlier | None]:
        times = [time for entry in entries if entry.owner for time in entry.times]
        for part in (entry.measured for entry in entries if entry.measured):
            times += [part.named, part.named and part.named + part.duration]
        known = [time for time in times if time is not None]
        if not times or len(known) < len(times) or self._settings.start:
            return self._store.parts.of(source.key), None
        margin = _NEAR + 2 * self._settings.max_gap
        return self._store.parts.around(source.key, min(known) - margin, max(known) + margin)

    @staticmethod
    def _grow(part: Part, measured: Part) -> None:
        if measured.frames > part.frames or (part.ending and measured.stamp != part.stamp):
            part.read, part.ending = max(min(part.read, part.duration - _UNSURE_END), 0), None
            part.frames, part.duration, part.checksum = measured.frames, measured.duration, measured.checksum
        part.stamp = measured.stamp
