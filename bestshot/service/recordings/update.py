"""Brings the store up to date with one source's files: runs the job, and keeps track of what has been read."""

import json
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import repeat
from pathlib import Path

from bestshot.archive import plan
from bestshot.archive.bookmark import Bookmark
from bestshot.archive.layout import Layout
from bestshot.archive.part import Part
from bestshot.archive.reader import Reader
from bestshot.config.settings import Settings
from bestshot.core.arrays import Image
from bestshot.core.errors import SourceError
from bestshot.core.files import make_private_folder
from bestshot.core.text import counted, slug
from bestshot.export.tracks import write_mot, write_video
from bestshot.pipeline.zones import blanked
from bestshot.service.jobs import Begun, Ended, Job, Message, Progress, Reading, Restarted, Runner, Tracks
from bestshot.service.outcome import Outcome, described, difference
from bestshot.service.recordings.holdings import Holdings
from bestshot.service.recordings.joins import Earlier, EarlierVisits, Joins
from bestshot.service.recordings.merge import Change, Merger
from bestshot.store.faces import StoredFaces
from bestshot.store.images import TRACK_FILES
from bestshot.store.records import Record, Report, StoredSource
from bestshot.store.store import Store
from bestshot.video.geometry import Geometry

_SAVE_EVERY = 2.0
_AHEAD = 32
"""Messages that may wait to be stored."""


class Update:
    def __init__(
        self,
        store: Store,
        source: StoredSource,
        layout: Layout,
        held: Holdings,
        settings: Settings,
        outcome: Outcome,
        announce: Callable[[Record], None],
    ) -> None:
        self._store, self._source, self._layout, self._held = store, source, layout, held
        self._settings, self._outcome, self._announce = settings, outcome, announce
        self._earlier = EarlierVisits(store, layout, settings.max_gap)
        self._staged: list[Change] | None = None
        """When replacing: the new results, until they are whole."""
        self._kept: set[str] = set()
        """The stored visits that new tracks have met."""
        self._anew: set[Part] = set()
        self._unsaved, self._unnoted, self._unspanned = set(held.changed), held.files, held.changed
        self.left_open: set[str] = set()

    def run(
        self,
        runner: Runner,
        stop: threading.Event,
        threads: int,
        anew: list[Part],
        dates: Mapping[Part, float | None],
        more: bool,
    ) -> None:
        """The parts `anew` are read whatever has been. `dates` are those that the stored shots were given.

        If `more` segments are expected, the visits at the end are left open.
        """
        before, outcome = self._source, self._outcome
        self._anew = set(anew)
        self._staged = None if self._anew.issubset(self._held.new) else []
        unread = plan.unread(self._layout, self._settings.skims)
        new = plan.union(unread + (plan.whole(anew) if self._staged is not None else []))
        passes, archive = self._passes(new), before.archive
        geometry = Geometry(archive.aspect, archive.turn) if self._staged is None else Geometry()
        self._source = replace(before, settings=described(self._settings)) if passes else before
        if self._staged is not None or (passes and before.report and self._source.settings != before.settings):
            self._source = replace(self._source, generation=before.generation + 1)
        job = Job(
            Reading(before.name, passes, archive.joined, geometry),
            self._settings,
            before.key,
            _folder(self._source),
            threads,
        )
        for generation in (before.generation, before.generation + 1):
            _remove_partial_files(self._store.folder / _folder(replace(before, generation=generation)))
        with closing(runner(job, stop)) as messages:
            if not isinstance(begun := next(messages, None), Begun):
                return
            self._compare(before, begun, reading=bool(passes))
            merger = Merger(
                self._store, self._source, self._layout, self._earlier, self._settings, self._staged is not None
            )
            if self._staged is None:
                self._save(merger, dates)
                if more and archive.joined and passes and not self._layout.parts[-1].still:
                    merger.goes_on_at, self.left_open = max(part.end for part in self._layout.parts), merger.left_open
            with _read_ahead(messages) as ready:
                report = self._read(passes, ready, merger, stop) if passes else Report()
        if report and not stop.is_set():
            report.seconds = sum(until - since for since, until in new)
            self._finish(before, report, merger, new, dates)
        outcome.visits = merger.added
        outcome.report.problems += [message for part in dict.fromkeys(self._held.given) for message in part.messages()]

    def _passes(self, new: list[plan.Stretch]) -> list[plan.Pass]:
        settings = self._settings
        passes = plan.plan(self._layout, new, self._earlier.stretches, settings.max_gap)
        if passes and (settings.save_tracks or settings.save_video or settings.detections):  # they cover the whole
            passes = [plan.Pass(plan.pieces(self._layout, -math.inf, math.inf), new)]
        for each in passes:
            self._earlier.load(*each.reach)
        return passes

    def _compare(self, before: StoredSource, begun: Begun, reading: bool) -> None:
        outcome, replacing = self._outcome, self._staged is not None
        differs = difference(before.settings, before.weights, described(self._settings), begun.weights)
        was_read = bool(before.report or self._store.shots.count(before.key))
        if differs and was_read and not (before.report or replacing):
            then = before.settings if differs == "settings" else json.dumps(before.weights)
            raise SourceError(f"{outcome.name}: was begun with the {differs} {then}; use those, or --replace")
        if not replacing:
            outcome.continues, outcome.differs = was_read and reading, differs if was_read else None
        if reading:
            outcome.name, self._source = before.name, replace(self._source, weights=begun.weights)
        else:
            outcome.repeats = before.name

    def _save(self, merger: Merger, dates: Mapping[Part, float | None]) -> None:
        """The source and its files, and the shots that new footage has moved in time."""
        store, held, events = self._store, self._held, []
        moved = [part for part, date in dates.items() if abs((part.date or 0) - (date or 0)) > 1e-3]
        if not (self._unsaved or moved or self._source != store.sources.get(self._source.key)):
            return
        with store.transaction():
            store.sources.put(self._source)
            for part in held.mended:
                store.parts.remove(part.key)
            for file, part in self._unnoted:
                store.parts.note_file(file, part)
            store.parts.put(self._source.key, self._unsaved.union(moved))
            for part in (part for part in moved if part.named is None and part not in self._anew):
                events += merger.redate(part)
            merger.respan([part for part in self._unspanned if part not in self._anew])
        self._unsaved, self._unnoted, self._unspanned = set(), [], []
        for event in events:
            self._announce(event)

    def _read(
        self, passes: list[plan.Pass], messages: Iterator[Message], merger: Merger, stop: threading.Event
    ) -> Report | None:
        for each in passes:
            joins = Joins(self._store, self._earlier, each, self._settings.max_gap, self._odds)
            bookmark, saved = Bookmark(self._layout, each), time.monotonic()
            for message in messages:
                match message:
                    case Ended() if (matches := joins.match(message)) is not None:
                        self._store_track(
                            merger, merger.prepare(message, matches, each.reach._replace(since=message.began))
                        )
                    case Restarted():
                        self._unsaved |= bookmark.rewind()
                        merger.passed_over.clear()
                        saved = -math.inf
                    case Tracks():
                        self._save_tracks(message, each, stop)
                    case Progress():
                        self._outcome.done, geometry = message.done, message.geometry
                        self._unsaved |= bookmark.advance(message.reached, message.troubles, message.skimmed)
                        self._remember(geometry)
                        if self._staged is None and (
                            message.reached == math.inf or time.monotonic() - saved > _SAVE_EVERY
                        ):
                            self._save(merger, {})
                            saved = time.monotonic()
                        if message.reached == math.inf:
                            break
            self._kept |= joins.taken
        return next((message for message in messages if isinstance(message, Report)), None)

    def _remember(self, geometry: Geometry) -> None:
        """What the faces decided holds for later footage. What the settings say does not."""
        turn = geometry.turn if self._settings.rotate is None else 0
        aspect = geometry.aspect if self._settings.aspect is None else None
        self._source = replace(self._source, archive=replace(self._source.archive, turn=turn, aspect=aspect))

    def _store_track(self, merger: Merger, change: Change) -> None:
        if self._staged is not None:
            self._staged.append(change)
            return
        with self._store.transaction():
            event = merger.apply(change)
        self._outcome.visits = merger.added
        if change.matches:
            self._store.images.sweep(self._source.key)
        if event:
            self._announce(event)

    def _odds(self, shot_id: str, ended: Ended) -> float:
        stored = self._store.shots.get(shot_id)
        with suppress(SourceError):
            if stored and ended.shot:
                return StoredFaces(self._store, self._settings).odds(stored, ended.shot)
        return 0

    def _finish(
        self,
        before: StoredSource,
        report: Report,
        merger: Merger,
        new: list[plan.Stretch],
        dates: Mapping[Part, float | None],
    ) -> None:
        store, outcome, events = self._store, self._outcome, list[Record]()
        with store.transaction() if self._staged is not None else nullcontext():
            if self._staged is not None:
                events += filter(None, map(merger.apply, self._staged))
                left = self._superseded(new)
                merger.remove(left)
                merger.passed_over["labelled"] += sum(bool(store.labels.of(visit.id)) for visit in left)
            report.passed_over = {cause: n for cause, n in merger.passed_over.items() if cause and n > 0}
            earlier = (before.report if self._staged is None else None) or Report()
            self._source = replace(self._source, report=earlier if outcome.repeats else _sum(earlier, report, merger))
            self._save(merger, dates if self._staged is not None else {})
        if self._staged is not None:
            store.images.sweep(before.key)
            store.erase_log()
            _remove_tracks(store.folder / _folder(before))
        for event in events:
            self._announce(event)
        shown, problems = earlier if outcome.repeats else report, outcome.report.problems + report.problems
        notes = shown.notes + self._layout.notes(self._held.new) + self._unread_files()
        outcome.report, outcome.finished = replace(shown, problems=problems, notes=notes), True

    def _superseded(self, new: list[plan.Stretch]) -> list[Earlier]:
        """The stored visits that no new track has met, though their frames were read again."""
        failed = plan.unread(self._layout)
        return [
            visit
            for since, until in new
            for visit in self._earlier.between(since, until)
            if visit.id not in self._kept
            and since <= (time := visit.first if visit.chosen is None else visit.chosen) < until
            and not any(each.since <= time < each.until for each in failed)
        ]

    def _unread_files(self) -> list[str]:
        notes = []
        if gone := plan.lost(self._layout):
            notes.append(f"{counted(len(gone), 'file')}, such as {gone[0].path}, went before it was read to the end")
        if copies := [file.path for file, part in self._held.files if file.path != part.path]:
            notes.append(f"{counted(len(copies), 'file')}, such as {copies[0]}, only repeated another")
        return notes

    def _save_tracks(self, tracks: Tracks, each: plan.Pass, stop: threading.Event) -> None:
        settings, folder, name = self._settings, self._store.folder / _folder(self._source), self._source.name

        def images() -> Iterator[tuple[Image, float, int]]:
            for frame, seconds, number in Reader(name, each.pieces, settings, joined=False).frames():
                assert frame
                if stop.is_set():
                    raise SourceError(f"{name}: stopped while its video was being written")
                yield blanked(settings.zones, tracks.geometry.applied(frame).bgr()), seconds, number

        with self._store.failures():
            make_private_folder(folder)
        if settings.save_tracks:
            write_mot(tracks.rows, folder / "tracks.txt")
        if settings.save_video:
            write_video(tracks.rows, images(), folder / "tracks.mp4")


@contextmanager
def _read_ahead(messages: Iterator[Message]) -> Iterator[Iterator[Message]]:
    """The job goes on in a thread of its own, or it would wait for the disk at every shot."""

    def ready() -> Iterator[Message]:
        for message in thread.map(next, repeat(messages), repeat(None), buffersize=_AHEAD):
            if message is None:
                return
            yield message

    thread = ThreadPoolExecutor(1, "job")
    try:
        yield ready()
    finally:
        thread.shutdown(cancel_futures=True)


def _sum(earlier: Report, report: Report, merger: Merger) -> Report:
    passed_over = Counter(earlier.passed_over) + merger.passed_over
    causes = {cause: n for cause, n in passed_over.items() if cause not in ("", "deleted", "labelled")}
    return Report(earlier.frames + report.frames, earlier.seconds + report.seconds, causes, [], report.notes)


def _folder(source: StoredSource) -> str:
    generation = f"-{source.generation + 1}" if source.generation else ""
    return f"{slug(Path(source.name).stem)}-{source.key[:8]}{generation}"


def _remove_partial_files(folder: Path) -> None:
    """Those that a killed run was writing."""
    with suppress(OSError):
        for path in (*folder.glob(".*.mp4"), *folder.glob(".*.txt")):
            path.unlink()


def _remove_tracks(folder: Path) -> None:
    with suppress(OSError):
        for name in TRACK_FILES:
            (folder / name).unlink(missing_ok=True)
        folder.rmdir()
