"""Runs jobs on a Ray cluster. The messages stream back to the driver, which alone writes the store."""

import logging
import math
import os
import signal
import threading
import time
from collections import Counter
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import cv2

from bestshot.camera.source import CameraSource
from bestshot.core.errors import BestshotError, SettingsError, SourceError, require
from bestshot.service.jobs import Begun, Job, Message, WorkerLost, work

_TRIES = 5
_CAMERA_CPUS = 0.2
"""What Ray reserves for a camera, which is about what a 1080p one takes that shows a crowd half of the time."""
_IDLE_LIFE = 10
"""Seconds for which a worker that has done a file waits for another."""
_SILENT_WAIT = 15

log = logging.getLogger(__name__)


class _Worker:
    """The driver asks for one message at a time, so a worker never runs ahead of the store."""

    def begin(self, job: Job) -> None:
        cv2.setNumThreads(1)
        self._stop = threading.Event()
        self._messages = work(job, self._stop)

    def following(self, stop: bool) -> Message | BestshotError | None:
        if stop:
            self._stop.set()
        try:
            return next(self._messages, None)
        except BestshotError as error:
            return error  # raised, Ray would wrap it in a traceback


class Cluster:
    def __init__(self, address: str, cameras: int) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        self._ray = ray = require("ray", "ray")
        on_terminate = signal.getsignal(signal.SIGTERM)
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except ray.exceptions.AuthenticationError:
            raise SettingsError(
                f"--ray: the cluster at {address} wants its token; copy the head's ~/.ray/auth_token"
            ) from None
        except (ConnectionError, ValueError, RuntimeError) as error:
            # It may only not be up yet.
            raise BestshotError(f"--ray: cannot join the cluster at {address} ({str(error).splitlines()[0]})") from None
        signal.signal(signal.SIGTERM, on_terminate)  # Ray's own handler would exit without finishing open tracks
        spare = ray.cluster_resources().get("CPU", 1) - cameras * _CAMERA_CPUS
        self.cores = max(int(spare + 1e-6), 1)
        """For files."""
        self._file_cpus = min(max(round(spare, 2), 0), 1)
        self._actors = ray.remote(_Worker)
        self._turn = threading.Condition()
        self._idle: list[tuple[Any, threading.Timer]] = []
        self._unplaced = cameras
        """Cameras that have no worker. No file begins while there are any."""
        self._placed: set[str] = set()
        self._losses: Counter[str] = Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        while self._take_idle():
            pass
        self._ray.shutdown()

    def work(self, job: Job, stop: threading.Event) -> Generator[Message]:
        ray, live = self._ray, isinstance(job.source, CameraSource)
        if not live:
            self._wait_for_cameras(stop)
        worker = self._worker(job)
        started = reusable = False
        try:
            begun = worker.begin.remote(_with_absolute_paths(job))
            if not self._wait_for_room(job, begun, stop):
                return
            ray.get(begun)
            while (message := ray.get(worker.following.remote(stop.is_set()))) is not None:
                if isinstance(message, BestshotError):
                    raise message
                started = started or not isinstance(message, Begun)
                yield message
            reusable = True
        except GeneratorExit:
            reusable = not started  # a file that is already done is asked only for its weights
            raise
        except ray.exceptions.RayTaskError as error:
            raise SourceError(f"{job.source.name}: failed on a worker ({error.cause!r})") from None
        except ray.exceptions.RayError:
            self._losses[job.key] += 1
            if self._losses[job.key] >= _TRIES and not (live and started):
                raise SourceError(f"{job.source.name}: {_TRIES} workers died on it") from None
            log.warning("%s: its worker was lost; starting again on another", job.source.name)
            raise WorkerLost from None
        finally:
            if reusable and not live:
                self._keep(worker)
            else:
                ray.kill(worker)

    def _wait_for_cameras(self, stop: threading.Event) -> None:
        """If the cluster has no room for them all, files go on with what they leave."""
        deadline = time.monotonic() + _SILENT_WAIT
        with self._turn:
            while self._unplaced > 0 and not stop.is_set() and time.monotonic() < deadline:
                self._turn.wait(0.25)

    def _wait_for_room(self, job: Job, begun: Any, stop: threading.Event) -> bool:
        live, warn_at = isinstance(job.source, CameraSource), time.monotonic() + _SILENT_WAIT
        with self._turn:
            self._unplaced += live and job.key in self._placed  # it has lost its worker
            self._placed.add(job.key)
        try:
            while not self._ray.wait([begun], timeout=0.25)[0] and not stop.is_set():
                while live and (idle := self._take_idle()):
                    self._ray.kill(idle)
                if time.monotonic() > warn_at:
                    log.warning("%s: waits for room in the cluster; add a node, or run less on it", job.source.name)
                    warn_at = math.inf
            return not stop.is_set()
        finally:
            with self._turn:
                self._unplaced -= live
                self._turn.notify_all()

    def _keep(self, worker: Any) -> None:
        """For a while, as it has the networks loaded."""
        timer = threading.Timer(_IDLE_LIFE, lambda: (idle := self._take_idle(0)) and self._ray.kill(idle))
        timer.daemon = True
        with self._turn:
            self._idle.append((worker, timer))
            timer.start()

    def _take_idle(self, index: int = -1) -> Any:
        with self._turn:
            if not self._idle:
                return None
            worker, timer = self._idle.pop(index)
        timer.cancel()
        return worker

    def _worker(self, job: Job) -> Any:
        live = isinstance(job.source, CameraSource)
        if not live and (idle := self._take_idle()):
            return idle
        gpus = 0.05 if job.settings.device == "cuda" else 0
        options = {
            "num_cpus": _CAMERA_CPUS if live else self._file_cpus,
            "num_gpus": gpus,
            "scheduling_strategy": "SPREAD",
        }
        return self._actors.options(**options).remote()


def _with_absolute_paths(job: Job) -> Job:
    """Workers have another working folder."""
    settings = job.settings.changed({name: value.absolute() for name, value in job.settings if isinstance(value, Path)})
    if isinstance(job.source, CameraSource):
        return replace(job, settings=settings)
    passes = [
        replace(each, pieces=[p._replace(part=replace(p.part, path=p.part.path.absolute())) for p in each.pieces])
        for each in job.source.passes
    ]
    return replace(job, settings=settings, source=replace(job.source, passes=passes))
