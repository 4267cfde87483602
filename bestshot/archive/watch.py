"""Follows folders, and names each file once it has stopped changing."""

import os
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import watchfiles

from bestshot.archive.part import Stamp, stamp_of
from bestshot.core.errors import SourceError
from bestshot.video.discover import is_output
from bestshot.video.file import VideoFile
from bestshot.video.images import is_image

_SETTLED = 2.0
"""Seconds without a change after which a file is taken to be whole. If it grows after all, the rest is read then."""
_ABANDONED = 60.0
"""Likewise for one that cannot be opened, as an MP4 cannot until it is closed."""
_LEAST_SWEEP_PAUSE, _CPU_SHARE, _WALL_SHARE = 3.0, 0.004, 0.1
"""A network share tells nobody of changes. So the folders are also listed, for at most those shares of the time."""
_TICK_MS = 500


class Watcher:
    def __init__(self, roots: Sequence[Path], stop: threading.Event) -> None:
        self._roots, self._stop = roots, stop
        self._given: dict[str, Stamp] = {}
        self._waiting: dict[str, tuple[Stamp, float]] = {}
        """Each with when it last changed."""
        self._held: dict[Path, float] = {}

    def batches(self) -> Iterator[set[Path]]:
        """About twice a second until `stop` is set: the files that are there, and then those that come or change."""
        sweep_at, first = 0.0, True
        for changes in self._notifications():
            if time.monotonic() >= sweep_at:
                cpu, wall = time.thread_time(), time.monotonic()
                self._sweep(first)
                pause = max((time.thread_time() - cpu) / _CPU_SHARE, (time.monotonic() - wall) / _WALL_SHARE)
                sweep_at, first = time.monotonic() + max(pause, _LEAST_SWEEP_PAUSE), False
            for path in changes:
                self._notice(_listing(path))
            yield self._ready()

    def hold(self, paths: Iterable[Path], seconds: float) -> None:
        """Give these files again after that long."""
        self._held.update(dict.fromkeys(paths, time.monotonic() + seconds))

    def _notifications(self) -> Iterator[list[str]]:
        """The paths that the system has reported, about twice a second."""
        yield []
        # The system's limit on watches may be too low, and a share may be away. The sweeps then do it alone.
        with suppress(OSError, RuntimeError):
            for changes in watchfiles.watch(
                *self._roots,
                watch_filter=None,
                debounce=_TICK_MS,
                step=_TICK_MS // 2,
                stop_event=self._stop,
                rust_timeout=_TICK_MS,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                yield [given for path in {path for _, path in changes} for given in self._as_given(Path(path))]
        while not self._stop.wait(_TICK_MS / 1000):
            yield []

    def _as_given(self, path: Path) -> Iterator[str]:
        for root in self._roots:
            if path.is_relative_to(root.absolute()):
                below = path.relative_to(root.absolute())
                steps = [root / each for each in (below, *below.parents[:-1])]
                if not any(step.name.startswith(".") or is_output(step) for step in steps if step != root):
                    yield os.path.join(root, below) if below.parts else str(root)  # noqa: PTH118

    def _sweep(self, first: bool) -> None:
        found = {path: stamp for root in self._roots for path, stamp in _listing(str(root))}
        self._notice(found.items(), trust_the_clock=first)
        for path in self._given.keys() - found.keys():
            del self._given[path]

    def _notice(self, files: Iterable[tuple[str, Stamp]], trust_the_clock: bool = False) -> None:
        for path, stamp in files:
            if self._given.get(path) != stamp and path not in self._waiting:
                age = max(time.time() - stamp.modified / 1e9, 0) if trust_the_clock else 0
                self._waiting[path] = stamp, time.monotonic() - age

    def _ready(self) -> set[Path]:
        now = time.monotonic()
        ready = {path for path, until in self._held.items() if until <= now}
        self._held = {path: until for path, until in self._held.items() if until > now}
        for name, (before, since) in list(self._waiting.items()):
            try:
                stamp = stamp_of(path := Path(name))
            except SourceError:
                del self._waiting[name]
                continue
            if stamp != before:
                self._waiting[name] = stamp, now
            elif now - since >= _ABANDONED or (now - since >= _SETTLED and _opens(path)):
                self._given[name] = self._waiting.pop(name)[0]
                ready.add(path)
        return ready


def _listing(path: str, parents: tuple[tuple[int, int], ...] = ()) -> Iterator[tuple[str, Stamp]]:
    """The files at or below a path. Hidden ones are left out, as programs give such names to what they are writing."""
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116  (a Path for each file would triple a sweep's cost)
        if not os.path.isdir(path):  # noqa: PTH112
            yield path, Stamp(status.st_size, status.st_mtime_ns)
        elif (identity := (status.st_dev, status.st_ino)) not in parents:
            entries = list(os.scandir(path))
            in_store = any(entry.name == "shots.db" for entry in entries)
            for entry in entries:
                if entry.name[0] == "." or (in_store and is_output(entry.path)):
                    continue
                if entry.is_dir():
                    yield from _listing(entry.path, (*parents, identity))
                    continue
                with suppress(OSError):
                    status = entry.stat()
                    yield entry.path, Stamp(status.st_size, status.st_mtime_ns)


def _opens(path: Path) -> bool:
    if is_image(path) or not path.is_file():
        return True
    with suppress(SourceError), VideoFile(path):
        return True
    return False
