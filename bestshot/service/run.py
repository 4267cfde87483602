"""A whole run: files a few at a time, cameras all at once, and the services beside them."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial

from bestshot.camera.tls import Trust
from bestshot.config.site import Site
from bestshot.core.cores import usable_cores
from bestshot.core.errors import OutputError
from bestshot.core.progress import share_done
from bestshot.delivery.sender import Receiver, Sender
from bestshot.pipeline.models import load_models
from bestshot.service.camera_recorder import CameraRecorder
from bestshot.service.cores import Cores
from bestshot.service.jobs import Runner, work
from bestshot.service.outcome import Outcome
from bestshot.service.recordings.queue import FileQueue, guarded
from bestshot.service.recordings.recorder import FileRecorder
from bestshot.service.sources import Files, Sources
from bestshot.store.outbox import Depth
from bestshot.store.records import Record
from bestshot.store.retention import make_room
from bestshot.store.store import Expired, Store

_RETENTION_INTERVAL = 30.0


@dataclass
class RunResult:
    files: list[Outcome] = field(default_factory=list)
    cameras: list[Outcome] = field(default_factory=list)
    done_before: Counter[str | None] = field(default_factory=Counter)
    """Single files that are too many for an outcome each, by what was different then."""
    undelivered: dict[str, Depth] = field(default_factory=dict)
    """By receiver."""
    expired: Expired = field(default_factory=Expired)

    def outcomes(self) -> list[Outcome]:
        return [each for outcome in (*self.files, *self.cameras) for each in outcome.with_others()]


def run(
    sources: Sources,
    files: Files | None,
    site: Site,
    stop: threading.Event,
    on_event: Callable[[Record], None],
    *,
    replace: bool = False,
    workers: int | None = None,
    ray: str | None = None,
) -> RunResult:
    """With no `files`, the paths are watched until `stop` is set."""
    for settings in () if ray else [each.settings for each in sources.paths] + [each for _, each in sources.cameras]:
        load_models(settings)  # a wrong model or certificate fails before anything is written
        Trust(settings)
    result = RunResult(cameras=[Outcome(live.name) for live, _ in sources.cameras])
    with ExitStack() as stack:
        lasting = files is None or bool(sources.cameras)
        receivers = _receivers(site, [camera.name for camera, _ in sources.cameras], lasting)
        store = stack.enter_context(_opened(site, {receiver.name: receiver.events for receiver in receivers}))
        _tidy(store, site, result)
        for _, settings in sources.cameras:
            if settings.groups_people:  # reading the vectors takes a moment, which a camera must not wait for
                store.people.index(load_models(settings).recogniser.weights)
        runner: Runner = work
        if ray:
            from bestshot.service.cluster import Cluster

            cluster = stack.enter_context(Cluster(ray, len(sources.cameras)))
            runner, workers = cluster.work, workers or cluster.cores
        if site.metrics:
            from bestshot.service.metrics import serve_metrics

            stack.enter_context(serve_metrics(site.metrics, store, result.outcomes))
        senders = [Sender(store, receiver) for receiver in receivers]

        def announce(record: Record) -> None:
            for sender in senders:
                sender.wake()
            on_event(record)

        def report_state(camera: str, up: bool) -> None:
            for receiver in receivers:
                receiver.set_state(camera, up)

        workers = workers or usable_cores()
        cores = Cores(1 if ray else workers - len(sources.cameras))
        queue = FileQueue(
            FileRecorder(store, runner, stop, announce, replace, watching=files is None),
            workers,
            cores,
            lasting,
            local=not ray,
        )
        result.files, result.done_before = queue.outcomes, queue.done_before
        _supervise(queue, CameraRecorder(store, runner, stop, announce, report_state), sources, files, site, result)
        for sender in senders:
            sender.finish()
        for sender in senders:
            sender.wait(stop)
            result.undelivered[sender.receiver.name] = store.outbox.depth(sender.receiver.name)
        result.expired.add(store.enforce(site.retention))
    return result


def _opened(site: Site, receivers: dict[str, Collection[str]]) -> Store:
    try:
        return Store(site.output, create=True, receivers=receivers)
    except OutputError:  # the disk may be full
        make_room(site.output, site.retention, list(receivers))
        return Store(site.output, create=True, receivers=receivers)


def _tidy(store: Store, site: Site, result: RunResult) -> None:
    with suppress(OutputError):  # on a full disk, the sources say so
        result.expired.add(store.enforce(site.retention))


def _receivers(site: Site, cameras: list[str], lasting: bool) -> list[Receiver]:
    receivers: list[Receiver] = []
    if site.webhook:
        from bestshot.delivery.webhook import WebhookReceiver

        receivers.append(WebhookReceiver(site.webhook))
    if site.mqtt:
        from bestshot.delivery.mqtt import MqttReceiver

        receivers.append(MqttReceiver(site.mqtt, cameras, lasting))
    return receivers


def _supervise(
    queue: FileQueue, recorder: CameraRecorder, sources: Sources, files: Files | None, site: Site, result: RunResult
) -> None:
    stop = recorder.stop
    with queue, ThreadPoolExecutor(len(sources.cameras) + 1, "camera") as pool:
        try:
            running = {
                pool.submit(guarded, partial(recorder.record, *source), outcome, say=True)
                for outcome, source in zip(result.cameras, sources.cameras, strict=True)
            }
            running |= {pool.submit(queue.watch, sources)} if files is None else queue.add(files.recordings)
            tidied, listed = time.monotonic(), list(queue.outcomes) if files else []
            with share_done(len(listed)) as bar:
                while running:
                    if time.monotonic() - tidied > _RETENTION_INTERVAL:
                        tidied = time.monotonic()
                        _tidy(recorder.store, site, result)
                    finished, running = wait(running, 0.25)
                    for future in finished:
                        future.result()
                    if not bar.disable:
                        bar.n = sum(outcome.done for outcome in listed)
                        bar.set_description(f"{sum(outcome.visits for outcome in result.outcomes())} visits")
        except BaseException:
            stop.set()
            raise
