"""Runs jobs on a Ray cluster. The messages stream back to the driver, which alone writes the store."""

import logging
import os
import queue
import signal
import threading
from collections import Counter
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import cv2

from bestshot.core.errors import BestshotError, SettingsError, SourceError, require
from bestshot.service.jobs import Begun, CameraSource, Job, Message, WorkerLost, work

_TRIES = 5
_CAMERA_CPUS = 0.2
"""What Ray reserves for a camera, which is about what a busy 1080p one takes on a slow core."""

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
    def __init__(self, address: str) -> None:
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
            raise SettingsError(f"--ray: cannot join the cluster at {address} ({str(error).splitlines()[0]})") from None
        signal.signal(signal.SIGTERM, on_terminate)  # Ray's own handler would exit without finishing open tracks
        self.cores = max(int(ray.cluster_resources().get("CPU", 1)), 1)
        self._actors = ray.remote(_Worker)
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._losses: Counter[str] = Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._ray.shutdown()

    def work(self, job: Job, stop: threading.Event) -> Generator[Message]:
        ray, live = self._ray, isinstance(job.source, CameraSource)
        worker = self._worker(job)
        started = reusable = False
        try:
            begun = worker.begin.remote(_with_absolute_paths(job))
            while not ray.wait([begun], timeout=0.25)[0]:  # the cluster may have no room yet
                if stop.is_set():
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
                self._idle.put(worker)  # it has the networks loaded
            else:
                ray.kill(worker)

    def _worker(self, job: Job) -> Any:
        live = isinstance(job.source, CameraSource)
        with suppress(queue.Empty):
            if not live:
                return self._idle.get_nowait()
        gpus = 0.05 if job.settings.device == "cuda" else 0
        options = {"num_cpus": _CAMERA_CPUS if live else 1, "num_gpus": gpus, "scheduling_strategy": "SPREAD"}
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
