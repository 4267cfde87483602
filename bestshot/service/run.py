"""A whole run: files a few at a time, cameras all at once, and the services beside them."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from av import FFmpegError
from tqdm import tqdm

from bestshot.config.site import Site
from bestshot.core.errors import BestshotError, OutputError
from bestshot.delivery.sender import Receiver, Sender
from bestshot.inference.runtime import usable_cores
from bestshot.pipeline.models import load_models
from bestshot.service.cores import Cores
from bestshot.service.jobs import Runner, work
from bestshot.service.recorder import Outcome, Recorder
from bestshot.service.sources import Sources
from bestshot.store.outbox import Depth
from bestshot.store.records import Record
from bestshot.store.store import Store

_RETENTION_INTERVAL = 30.0

log = logging.getLogger(__name__)


@dataclass
class RunResult:
    outcomes: list[Outcome] = field(default_factory=list)
    undelivered: dict[str, Depth] = field(default_factory=dict)
    """By receiver."""
    deleted: int = 0


def run(
    sources: Sources,
    site: Site,
    stop: threading.Event,
    on_event: Callable[[Record], None],
    *,
    replace: bool = False,
    workers: int | None = None,
    ray: str | None = None,
) -> RunResult:
    for _, settings in () if ray else (*sources.recordings, *sources.cameras):
        load_models(settings)  # a wrong model fails before anything is written
    result = RunResult(
        [Outcome(file.name) for file, _ in sources.recordings] + [Outcome(live.name) for live, _ in sources.cameras]
    )
    with ExitStack() as stack:
        receivers = _receivers(site, [camera.name for camera, _ in sources.cameras])
        store = stack.enter_context(
            Store(site.output, create=True, receivers=[receiver.name for receiver in receivers])
        )
        for _, settings in sources.cameras:
            if settings.groups_people:  # reading the vectors takes a moment, which a camera must not wait for
                store.people.index(load_models(settings).recogniser.weights)
        runner: Runner = work
        if ray:
            from bestshot.service.cluster import Cluster

            cluster = stack.enter_context(Cluster(ray))
            runner, workers = cluster.work, workers or cluster.cores
        if site.metrics:
            from bestshot.service.metrics import serve_metrics

            stack.enter_context(serve_metrics(site.metrics, store, result.outcomes))
        senders = [Sender(store, receiver) for receiver in receivers]

        def announce(record: Record) -> None:
            for sender in senders:
                sender.wake()
            on_event(record)

        recorder = Recorder(store, runner, stop, announce, replace)
        _supervise(recorder, sources, site, result, workers or usable_cores(), decode_threads=not ray)
        for sender in senders:
            sender.close(patience=3 if stop.is_set() else 600)
            result.undelivered[sender.receiver.name] = store.outbox.depth(sender.receiver.name)
        result.deleted += store.enforce(site.retention)
    return result


def _receivers(site: Site, cameras: list[str]) -> list[Receiver]:
    receivers: list[Receiver] = []
    if site.webhook:
        from bestshot.delivery.webhook import WebhookReceiver

        receivers.append(WebhookReceiver(site.webhook))
    if site.mqtt:
        from bestshot.delivery.mqtt import MqttReceiver

        receivers.append(MqttReceiver(site.mqtt, cameras))
    return receivers


def _supervise(
    recorder: Recorder, sources: Sources, site: Site, result: RunResult, workers: int, decode_threads: bool
) -> None:
    files, cameras = result.outcomes[: len(sources.recordings)], result.outcomes[len(sources.recordings) :]
    sizes = [recording.size() for recording, _ in sources.recordings]
    cores = Cores(workers - len(cameras) if decode_threads else 1, sum(sizes))

    def record(index: int, outcome: Outcome) -> None:
        recorder.recording(*sources.recordings[index], cores.share(sizes[index], outcome), outcome)

    def guarded(outcome: Outcome, task: Callable[..., None], *arguments: object) -> None:
        try:
            if not recorder.stop.is_set():
                task(*arguments, outcome)
        except (BestshotError, FFmpegError, MemoryError) as error:
            problem = (
                str(error) if isinstance(error, BestshotError) else f"{outcome.name}: {str(error) or 'out of memory'}"
            )
            outcome.report.problems.append(problem)
            outcome.finished = True
            if cameras:  # the summary may be months away
                log.error("%s", problem)
        outcome.done = 1

    with (
        ThreadPoolExecutor(workers, "file") as file_pool,
        ThreadPoolExecutor(max(len(cameras), 1), "camera") as camera_pool,
        tqdm(
            total=len(files), disable=None if files else True, leave=False, bar_format="{l_bar}{bar}| {remaining} left"
        ) as bar,
    ):
        running: set[Future[None]] = {
            file_pool.submit(guarded, outcome, record, index) for index, outcome in enumerate(files)
        } | {
            camera_pool.submit(guarded, outcome, recorder.camera, *source)
            for outcome, source in zip(cameras, sources.cameras, strict=True)
        }
        try:
            tidied = -_RETENTION_INTERVAL
            while running:
                if time.monotonic() - tidied > _RETENTION_INTERVAL:
                    tidied = time.monotonic()
                    with suppress(OutputError):  # on a full disk, the cameras say so
                        result.deleted += recorder.store.enforce(site.retention)
                finished, running = wait(running, 0.25)
                for future in finished:
                    future.result()
                bar.n = sum(outcome.done for outcome in files)
                bar.set_description(f"{sum(outcome.visits for outcome in result.outcomes)} visits")
        except BaseException:
            recorder.stop.set()
            raise
