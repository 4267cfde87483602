"""Matches a recording's files with what the store knows of them: the same, grown, or new; and whose they are."""

import threading
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from bestshot.archive.part import File, Part, Stamp, digest, stamp_of
from bestshot.archive.survey import break_for, name_in, named_start, still_key, survey_stills, survey_video, video_key
from bestshot.config.settings import Settings
from bestshot.core.errors import SourceError
from bestshot.core.files import short_hash
from bestshot.service.outcome import described
from bestshot.service.recordings.adoption import adopt
from bestshot.service.recordings.holdings import Entry, Holdings, holdings
from bestshot.store.parts import KnownFile, stored_path, stored_paths
from bestshot.store.records import Archive, StoredSource
from bestshot.store.store import Store
from bestshot.video.file import Checksum, VideoFile
from bestshot.video.recording import Recording

_PATIENCE = 10


def location_of(recording: Recording) -> str:
    return short_hash(recording.location, recording.camera, recording.stream) if recording.location else ""


class Catalogue:
    """Take the lock that `read` names for `source`, and that source's as well for `holdings`."""

    def __init__(self, store: Store, recording: Recording, settings: Settings, stop: threading.Event) -> None:
        self._store, self._recording, self._settings, self._stop = store, recording, settings, stop
        self._entries: list[Entry] = []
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
                    self._entries.append(Entry(File.read(path)))
            except SourceError as error:
                self._fail(path, error)
        if finished:
            self._add_known(*finished)
        return f"files-{location or (self._entries[0].file.head if self._entries else '')}"

    def _add_known(self, path: Path, stamp: Stamp, known: KnownFile) -> None:
        self._entries.append(self._identified(Entry(File(path, stamp, known.sha256, known.head), noted=True), known))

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

    def _identified(self, entry: Entry, known: KnownFile) -> Entry:
        entry.key, entry.owner, entry.times = known.part_key, known.source_key, (known.began, known.ended)
        self._claimed.add(entry.key)
        return entry

    def _identify(self, entry: Entry) -> None:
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

    def _is_a_state_of(self, entry: Entry, part: Part, latest: KnownFile, here: bool) -> bool:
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

    def _measure_stills(self, entries: list[Entry]) -> None:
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
        parts = self._store.parts.of(source.key) if names else []
        return len(names.intersection(part.name for part in parts if part.frames))

    def _free_name(self) -> str:
        name, other = self._recording.name, self._recording.other_name
        names = chain([name, other or name], (f"{name} ({n})" for n in count(2)))
        storable = (each.encode(errors="replace").decode() for each in names)
        return next(each for each in storable if name == other or not self._store.sources.is_named(each))

    def holdings(self, source: StoredSource, again: Collection[str] | None) -> Holdings:
        own = [entry for entry in self._entries if self._belongs(entry, source)]
        return holdings(self._store, source, own, self._breaks, self._settings, again)

    def _belongs(self, entry: Entry, source: StoredSource) -> bool:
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
        with store.claim(owner.key, _PATIENCE) as ours:
            if not ours:
                self.problems.append(f"{entry.file.path}: another run is reading it as {owner.name}; run again later")
                return False
            part.name = name_in(recording, entry.file.path)
            part.named = named_start(entry.file.path, self._settings)
            with store.transaction():
                store.parts.move(part.key, source.key)
                store.parts.put(source.key, [part])
        entry.times = None, None
        return True
