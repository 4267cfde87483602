"""Takes a recording from start to end: what the store already has of it, the work, and storing what comes back."""

import json
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from bestshot.archive import cameras
from bestshot.archive.layout import Layout
from bestshot.archive.part import Part
from bestshot.archive.survey import given_start, prefix_of
from bestshot.config.settings import Settings
from bestshot.core.errors import OutputError, SourceError
from bestshot.service.jobs import Runner, WorkerLost
from bestshot.service.outcome import Outcome, described
from bestshot.service.recordings.catalogue import Catalogue, location_of
from bestshot.service.recordings.holdings import Holdings
from bestshot.service.recordings.update import Update
from bestshot.store.faces import StoredFaces
from bestshot.store.records import Record, StoredSource
from bestshot.store.store import Store
from bestshot.video.recording import Recording

_LATE, _LONGEST_WAIT = 4.0, 15.0
"""Seconds by which the next segment may be later than the last one was long, and at most in all."""


class _Stopped(Exception):
    """The run ended while it waited for a lock."""


@dataclass
class FileRecorder:
    store: Store
    runner: Runner
    stop: threading.Event
    announce: Callable[[Record], None]
    """Called with each event once it is committed."""
    replacing: bool = False
    watching: bool = False
    _read: set[str] = field(default_factory=set)
    """When replacing: the parts that this run has done."""
    _named: set[str] = field(default_factory=set)
    """The sources whose earlier shots this run has given their names."""
    _open: dict[str, float] = field(default_factory=dict)
    """When watching: for each source with people in view at its end, until when its next segment is waited for."""

    def record(self, recording: Recording, settings: Settings, threads: int, outcome: Outcome) -> None:
        recording, others = self._without_strangers(recording, settings)
        outcome.finished = not recording.files
        while recording.files and not self.stop.is_set():
            with suppress(WorkerLost, _Stopped):
                others += self._record(recording, settings, threads, outcome)
                break
        for other in others:
            outcome.others.append(Outcome(other.name))
            self.record(other, settings, threads, outcome.others[-1])

    def close_visits(self, overdue_only: bool) -> None:
        """Those that were left open for a segment which has not come."""
        for key, until in list(self._open.items()):
            if not overdue_only or time.monotonic() > until:
                with suppress(OutputError), self.store.claim(key, patience=0) as ours:
                    if ours and self._open[key] == until:
                        self._close(key)
                        del self._open[key]

    def _close(self, key: str, but: Collection[str] = ()) -> None:
        if not self.store.shots.ids(key, final=False):
            return
        with self.store.transaction():
            shots = [shot for shot in self.store.shots.closed(key) if shot.record["id"] not in but]
            for shot in shots:
                self.store.shots.add(key, shot)
        for shot in shots:
            self.announce(shot.record)

    def _without_strangers(self, recording: Recording, settings: Settings) -> tuple[Recording, list[Recording]]:
        """Less the files of the cameras that an earlier run found in its folder."""
        source, others = self.store.sources.at(location_of(recording)) if recording.location else None, []
        for prefix in source.archive.split_off if source else ():
            theirs = []
            for path in recording.files:
                with suppress(SourceError):
                    theirs += [path] * (prefix_of(path, settings) == prefix)
            others += [cameras.split_off(recording, prefix, theirs)] * bool(theirs)
            recording = replace(recording, files=tuple(sorted(set(recording.files) - set(theirs))))
        return recording, others

    @contextmanager
    def _claimed(self, name: str) -> Iterator[None]:
        """Another run, or another copy in this one, may have it."""
        while not self.stop.is_set():
            with self.store.claim(name) as ours:
                if ours:
                    yield
                    return
        raise _Stopped

    def _record(self, recording: Recording, settings: Settings, threads: int, outcome: Outcome) -> list[Recording]:
        """Returns the other cameras that turn up in it."""
        store, start = self.store, given_start(recording, settings)
        catalogue, again = Catalogue(store, recording, settings, self.stop), self._read if self.replacing else None
        with self._claimed(catalogue.read(everything=self.replacing or start is not None)):
            found = catalogue.source(again)
            outcome.report.problems = catalogue.problems
            if found is None:
                outcome.finished = not self.stop.is_set()
                return []
            with self._claimed(found.key):
                source = replace(store.sources.get(found.key) or found, location=found.location)
                held = catalogue.holdings(source, again)
                dates = {part: part.date for part in held.parts if part.laid_out}
                source, layout, others = _laid_out(source, held, recording, settings, start)
                anew = [part for part in held.given if again is not None and part.key not in again]
                update = Update(store, source, layout, held, settings, outcome, self.announce)
                update.run(self.runner, self.stop, threads, anew, dates, self.watching)
                if update.left_open:
                    self._open[source.key] = time.monotonic() + min(layout.parts[-1].duration + _LATE, _LONGEST_WAIT)
                if outcome.finished and not (outcome.repeats and source.key in self._open):
                    self._close(source.key, but=update.left_open)
                self._read.update(part.key for part in anew if outcome.finished)
        if outcome.repeats or outcome.continues:  # they may have been stored without
            self._identify(source, settings, outcome)
        outcome.in_all = store.shots.count(source.key)
        if settings.groups_people:
            outcome.people = store.shots.people_of(source.key)
        return others + cameras.other_streams(recording, held.given)

    def _identify(self, source: StoredSource, settings: Settings, outcome: Outcome) -> None:
        if settings.groups_people or settings.known:
            faces = StoredFaces(self.store, settings)
            if settings.known and source.key not in self._named:
                self._named.add(source.key)
                faces.identify(self.store.shots.ids(source.key))
            elif settings.groups_people:
                faces.identify(faces.ungrouped(source.key))
            outcome.report.problems += faces.problems


def _laid_out(
    source: StoredSource, held: Holdings, recording: Recording, settings: Settings, start: float | None
) -> tuple[StoredSource, Layout, list[Recording]]:
    """The holdings lose the new files that prove to be other cameras'."""
    layout, others = Layout(held.parts, settings.max_gap, held.earlier), []
    while strangers := cameras.strangers(layout, held.new):
        prefix = strangers[0].prefix
        others.append(cameras.split_off(recording, prefix, (part.path for part in strangers)))
        source = replace(source, archive=replace(source.archive, split_off=[*source.archive.split_off, prefix]))
        held.changed += layout.compared
        held.drop(strangers)
        layout = Layout(held.parts, settings.max_gap, held.earlier)
    held.changed += layout.compared
    if start is not None and (first := _first_for(start, source, held, layout, settings)):
        for part in (part for part in layout.parts if part.given == start or part is first):
            part.given = start if part is first else None
            held.changed.append(part)
        layout = Layout(held.parts, settings.max_gap, held.earlier)
    return source, layout, others


def _first_for(start: float, source: StoredSource, held: Holdings, layout: Layout, settings: Settings) -> Part | None:
    """The part that the `start` setting now speaks of, if that is news. It stays with a file that has gone."""
    given = set(held.given)
    first = next((part for part in layout.parts if part.given == start or part in given), None)
    if first is None or first.given == start:
        return None
    starts = {part.given for part in layout.parts} - {None}
    changed = json.loads(source.settings).get("start") != json.loads(described(settings))["start"]
    return first if start in starts or ((held.new or not first.read) and (changed or not starts)) else None
