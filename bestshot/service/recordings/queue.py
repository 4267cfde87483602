"""Works through recordings, a few at a time, as they are given or as they arrive."""

import json
import logging
import threading
import traceback
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Self

from av import FFmpegError

from bestshot.archive.part import stamp_of
from bestshot.config.addresses import redact
from bestshot.config.settings import Settings
from bestshot.core.errors import BestshotError, SourceError
from bestshot.pipeline.models import load_models
from bestshot.service.cores import Cores
from bestshot.service.outcome import Outcome, described, difference
from bestshot.service.recordings.recorder import FileRecorder
from bestshot.service.sources import Files, Sources
from bestshot.store.parts import stored_paths
from bestshot.video.recording import Recording

_MANY = 20
"""From this many single files, those that are done are passed over in one query, and only counted."""
_RETRY_AFTER = 30.0
"""Seconds after which watched files are tried again, if the store or a worker failed."""

log = logging.getLogger(__name__)


def guarded(task: Callable[[Outcome], None], outcome: Outcome, say: bool) -> None:
    """A failure ends only its own source. It is said at once if the summary may be months away."""
    try:
        task(outcome)
    except Exception as error:
        cause = str(error) if isinstance(error, BestshotError) else f"{outcome.name}: {_unexpected(error)}"
        outcome.report.problems.append(cause)
        outcome.finished = outcome.failed = True
        if say:
            log.error("%s", cause)
    outcome.done = 1


def _unexpected(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, FFmpegError):
        return str(error.strerror)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"a fault in bestshot ({redact(repr(error))} in {Path(place.filename).name}, line {place.lineno})"


class FileQueue:
    def __init__(self, recorder: FileRecorder, workers: int, cores: Cores, lasting: bool, local: bool) -> None:
        """A `lasting` run says what goes wrong at once. A `local` one has its networks on this machine."""
        self._recorder, self._cores, self._lasting, self._local = recorder, cores, lasting, local
        self._pool = ThreadPoolExecutor(workers, "file")
        self.outcomes: list[Outcome] = []
        self.done_before = Counter[str | None]()
        self._totals: dict[str, Outcome] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.shutdown()
        self._recorder.close_visits(overdue_only=False)

    def add(self, recordings: list[tuple[Recording, Settings]]) -> set[Future[None]]:
        tasks = [(task, Outcome(recording.name)) for recording, task in self._tasks(recordings)]
        self.outcomes += [outcome for _, outcome in tasks]
        return {self._pool.submit(guarded, *task, self._lasting) for task in tasks}

    def watch(self, sources: Sources) -> None:
        """Until the run is stopped. Files that arrive while their source is being read wait for it, and go together."""
        from bestshot.archive.watch import Watcher

        watcher = Watcher([Path(given) for paths in sources.paths for given in paths.given], self._recorder.stop)
        running: dict[str, tuple[Future[None], Recording, Outcome]] = {}
        log.info("Watching for new video")
        for ready in watcher.batches():
            for name in [name for name, (future, *_) in running.items() if future.done()]:
                future, recording, outcome = running.pop(name)
                future.result()
                if outcome.failed:
                    watcher.hold(recording.files, _RETRY_AFTER)
            self._recorder.close_visits(overdue_only=True)
            files = sources.files(ready) if ready else Files()
            for line in files.problems + [f"{name}: skipped, as not video" for name in files.skipped[:_MANY]]:
                log.warning("%s", line)
            for recording, _ in files.recordings:
                if _identity(recording) in running:
                    watcher.hold(recording.files, 0)
            for recording, task in self._tasks(
                [each for each in files.recordings if _identity(each[0]) not in running]
            ):
                outcome = Outcome(recording.name)
                running[_identity(recording)] = self._pool.submit(self._follow, task, outcome), recording, outcome

    def _follow(self, task: Callable[[Outcome], None], outcome: Outcome) -> None:
        guarded(task, outcome, say=False)
        for each in outcome.with_others():
            with self._lock:
                total = self._totals.setdefault(each.repeats or each.name, each)
                notes = [note for note in each.report.notes if total is each or note not in total.report.notes]
                problems, each.report.problems = each.report.problems, []
                if total is each:
                    self.outcomes.append(each)
                else:
                    total.absorb(each)
                each.finished, each.others, total.storing = True, [], not each.failed
            for line in problems + [f"{each.name}: {note}" for note in notes]:
                log.warning("%s", line)

    def _tasks(self, recordings: list[tuple[Recording, Settings]]) -> list[tuple[Recording, Callable[[Outcome], None]]]:
        def record(recording: Recording, settings: Settings, size: int, outcome: Outcome) -> None:
            if not self._recorder.stop.is_set():
                self._recorder.record(recording, settings, self._cores.share(size, outcome), outcome)

        sized = [(recording, settings, recording.size()) for recording, settings in self._without_done(recordings)]
        self._cores.expect(sum(size for _, _, size in sized))
        return [(each[0], partial(record, *each)) for each in sized]

    def _without_done(self, recordings: list[tuple[Recording, Settings]]) -> list[tuple[Recording, Settings]]:
        if sum(not recording.joined for recording, _ in recordings) < _MANY or self._recorder.replacing:
            return recordings
        paths = stored_paths(recording.files[0] for recording, _ in recordings)
        done, left = self._recorder.store.parts.done_alone(paths), []
        by_id = {id(settings): settings for _, settings in recordings}

        @cache
        def differs(settings: str, weights: str | None, now: int) -> str | None:
            weights_now = load_models(by_id[now]).weights if self._local else None
            return difference(settings, json.loads(weights or "null"), described(by_id[now]), weights_now)

        for (recording, settings), path in zip(recordings, paths, strict=True):
            with suppress(KeyError, SourceError):
                before, weights, has_shots = done[path, *stamp_of(recording.files[0])]
                if not recording.joined and not (has_shots and (settings.groups_people or settings.known)):
                    self.done_before[differs(before, weights, id(settings))] += 1
                    continue
            left.append((recording, settings))
        return left


def _identity(recording: Recording) -> str:
    return f"{recording.location or recording.name}/{recording.camera}"
