"""CameraSource cameras through a real RTSP server on loopback. It needs `mediamtx` and `ffmpeg`.

python -m eval.cameras WORK [--only PART]
"""

import json
import re
import signal
import socket
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import bestshot
from bestshot.store.store import Store
from eval import clips, crowd
from eval.measure import BESTSHOT
from eval.parts import run_parts
from eval.rtsp import RtspServer

_CLEAR_WIDTH = 40


class Run:
    """`bestshot run` on the server's streams. Each event gets the time at which it came, as `heard`."""

    def __init__(self, server: RtspServer, paths: list[str], out: Path, *flags: str) -> None:
        self._port = free_port()
        command = [
            *BESTSHOT,
            "run",
            *map(server.url, paths),
            "-o",
            str(out),
            "--json",
            "--metrics-port",
            str(self._port),
            *flags,
        ]
        self.process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.events: list[dict[str, Any]] = []
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        for line in self.process.stdout:
            self.events.append(json.loads(line) | {"heard": time.time()})

    def announced_after(self, moment: float) -> bool:
        return any(event["event"] == "early" and event["heard"] > moment for event in self.events)

    def metric(self, name: str) -> list[float]:
        with urllib.request.urlopen(f"http://127.0.0.1:{self._port}/metrics") as answer:
            return [float(value) for value in re.findall(rf"^bestshot_{name}{{.*}} (.*)", answer.read().decode(), re.M)]

    def end(self, how: signal.Signals = signal.SIGTERM) -> None:
        self.process.send_signal(how)
        self.process.wait()
        self._listener.join()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def wait(condition: Callable[[], object], seconds: float = 60) -> float:
    start = time.monotonic()
    while not condition():
        if time.monotonic() - start > seconds:
            raise SystemExit("timed out")
        time.sleep(0.02)
    return time.monotonic() - start


@contextmanager
def rig() -> Iterator[tuple[RtspServer, Path]]:
    with tempfile.TemporaryDirectory() as folder, RtspServer(Path(folder)) as server:
        try:
            yield server.start(), Path(folder, "out")
        finally:
            for child in psutil.Process().children():
                child.kill()


def people(work: Path) -> None:
    """The crowd as a file and live, and how long first events take."""
    with rig() as (server, out):
        run = Run(server, ["door"], out)
        time.sleep(3)
        server.publish(crowd.clip(), loop=False).wait()
        run.end()
    from_file = [(shot.frame, np.array(shot.box)) for shot in bestshot.select(crowd.clip())]
    finals = [event for event in run.events if event["event"] == "final"]
    # The frames before the connection are not counted live, so the offset that matches most people is taken.
    counts = [crowd.count((e["frame"] + offset, np.array(e["box"])) for e in finals) for offset in range(150)]
    offset = int(np.median(np.flatnonzero([count == max(counts, key=lambda c: (c[0], -c[1])) for count in counts])))
    print(f"People and surplus shots: {crowd.count(from_file)} from the file, {counts[offset]} live")
    labels = crowd.truth()
    first_events: dict[int, float] = {}
    for final in finals:
        early = next(event for event in run.events if event["id"] == final["id"])
        taken = datetime.fromisoformat(early["recorded_at"]).timestamp()
        if person := crowd.owner(labels, final["frame"] + offset, np.array(final["box"])):
            clear = labels[(labels[:, 1] == person) & (labels[:, 4] >= _CLEAR_WIDTH), 0]
            delay = early["heard"] - taken + (early["frame"] + offset - clear.min()) / 30
            first_events[person] = min(delay, first_events.get(person, np.inf))
    delays = list(first_events.values())
    print(
        f"First event after a labelled face is {_CLEAR_WIDTH} px wide: "
        f"median {np.median(delays):.2f} s, 95% {np.percentile(delays, 95):.2f} s"
    )


def kills(work: Path) -> None:
    clip, delays, usage = clips.variant(work, "360p", "-vf scale=480:360 -b:v 600k"), [], []
    with rig() as (server, out):
        run = Run(server, ["door"], out)
        for kill in range(21):
            server.publish(clip)
            delays.append(wait(partial(run.announced_after, time.time() + 0.5)))
            usage.append((run.process.num_threads(), run.process.num_fds()))
            server.kill()
            time.sleep(1 + kill % 5)
            server.start()
        run.end()
    print(f"20 kills: shots resumed after {np.median(delays[1:]):.1f} s, at worst {max(delays[1:]):.1f} s")
    print(f"Threads and open files: {usage[0]} before, {usage[-1]} after, at most {max(usage)}")


def outage(work: Path) -> None:
    port, received = free_port(), set()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.add((event["id"], event["event"]))
            self.send_response_only(204)
            self.end_headers()

    with rig() as (server, out):
        server.publish(crowd.clip())
        run = Run(server, ["door"], out, "--webhook", f"http://127.0.0.1:{port}")
        time.sleep(40)
        run.end(signal.SIGKILL)
        run = Run(server, ["door"], out, "--webhook", f"http://127.0.0.1:{port}")
        time.sleep(20)
        with HTTPServer(("127.0.0.1", port), Receiver) as receiver, Store(out) as store:
            threading.Thread(target=receiver.serve_forever, daemon=True).start()
            wait(lambda: run.metric("outbox_depth") == [0])
            run.end()
            stored = {(record["id"], "final") for record in store.shots.records()}
            receiver.shutdown()
    print(
        f"Receiver down for a minute, with a kill -9: {len(stored & received)} of {len(stored)} final shots delivered"
    )


def soak(work: Path) -> None:
    """Four busy 1080p cameras, for half an hour."""
    _four_cameras(clips.once(work), 30)


def capacity(work: Path) -> None:
    """Four busy 1080p cameras, for a minute."""
    _four_cameras(clips.once(work), 1)


def _four_cameras(clip: Path, minutes: float) -> None:
    paths, lags, memory = [f"camera{number}" for number in range(4)], [], []
    with rig() as (server, out):
        for path in paths:
            server.publish(clip, path)
            time.sleep(2)
        run = Run(server, paths, out)
        time.sleep(10)
        start, cpu = time.monotonic(), sum(run.process.cpu_times()[:2])
        while time.monotonic() - start < 60 * minutes:
            lags += run.metric("lag_seconds")
            held = run.process.memory_info()  # less the libraries' pages, which the kernel may take back at any time
            memory.append((held.rss - held.shared) / 2**20)
            time.sleep(1)
        load = (sum(run.process.cpu_times()[:2]) - cpu) / (time.monotonic() - start)
        skipped, frames = sum(run.metric("frames_skipped_total")), sum(run.metric("frames_total"))
        run.end()
    finals = sum(event["event"] == "final" for event in run.events)
    sixths = [float(part.mean()) for part in np.array_split(np.array(memory), 6)]
    print(f"{minutes:g} minutes: {finals} shots; {skipped:.0f} of {frames:.0f} frames skipped")
    print(f"Lag: median {np.median(lags):.3f} s, at worst {max(lags):.2f} s")
    print(f"Its own MB in each sixth: {np.round(sixths)}; last against second {sixths[-1] / sixths[1] - 1:+.1%}")
    print(f"{load:.2f} cores, which is {len(paths) / load:.1f} cameras a core")


if __name__ == "__main__":
    run_parts(__doc__, ["work"], people, kills, outage, capacity, soak)
