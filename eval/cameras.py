"""Cameras through a real RTSP server on loopback. It needs `mediamtx` and `ffmpeg`.

python -m eval.cameras WORK [--only PART]
"""

import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from bestshot.core.arrays import Array
from bestshot.store.store import Store
from eval import clips, crowd
from eval.measure import BESTSHOT
from eval.parts import run_parts
from eval.rtsp import RtspServer

_CLEAR_WIDTH = 40
_LULL_FRAMES = 540
_PAIR: dict[str, tuple[str, str | None]] = {"door": ("door", "door-sub")}


class Run:
    """`bestshot run` on the server's streams. Each event gets the time at which it came, as `heard`."""

    def __init__(self, server: RtspServer, cameras: dict[str, tuple[str, str | None]], out: Path, *flags: str) -> None:
        """Each camera has the paths of its main stream and its sub-stream."""
        self._port, site = free_port(), out.with_suffix(".yaml")
        entries = {
            name: {"url": server.url(main), "substream": small and server.url(small)}
            for name, (main, small) in cameras.items()
        }
        site.write_text(json.dumps({"cameras": entries, "metrics": {"port": self._port}, "output": str(out)}))
        command = [*BESTSHOT, "run", "--config", str(site), "--json", *flags]
        self.process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.events: list[dict[str, Any]] = []
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        for line in self.process.stdout:
            self.events.append(json.loads(line) | {"heard": time.time()})

    def finals(self, camera: str | None = None) -> list[dict[str, Any]]:
        return [event for event in self.events if event["event"] == "final" and camera in (None, event["source"])]

    def delay(self, final: dict[str, Any], since_frame: int) -> float:
        """From the arrival of that frame of a stream at 30 fps until the visit's first event."""
        first = next(event for event in self.events if event["id"] == final["id"])
        taken = datetime.fromisoformat(first["recorded_at"]).timestamp()
        return float(first["heard"] - taken + (first["frame"] - since_frame) / 30)

    def cpu(self) -> float:
        return float(sum(self.process.cpu_times()[:2]))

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
def rig(waiting: bool = False) -> Iterator[tuple[RtspServer, Path]]:
    with tempfile.TemporaryDirectory() as folder, RtspServer(Path(folder)) as server:
        try:
            yield server.start(waiting), Path(folder, "out")
        finally:
            for child in psutil.Process().children():
                child.kill()


def publish_pair(server: RtspServer, clip: Path, path: str = "door") -> None:
    small = clips.substream(clip, 0)
    server.publish(clip, path)
    server.publish(small, f"{path}-sub")


def _played_once(clip: Path, delays: dict[str, float | None]) -> Run:
    """By a camera for each name, whose sub-stream is that late, or which has none."""
    smalls = {name: clips.substream(clip, delay) for name, delay in delays.items() if delay is not None}
    with rig(waiting=True) as (server, out):
        run = Run(server, {name: ("main", name if name in smalls else None) for name in delays}, out, "--timeout", "15")
        time.sleep(8)
        for publisher in [server.publish(each, path, loop=False) for path, each in ({"main": clip} | smalls).items()]:
            publisher.wait()
        run.end()
    return run


def _in_the_crowd(final: dict[str, Any]) -> tuple[int, Array]:
    return final["frame"] % (_LULL_FRAMES + crowd.FRAMES) - _LULL_FRAMES, clips.placed(final)[2]


def people(work: Path) -> None:
    """A lull and then the crowd, at 1080p: who is found, and how long first events take."""
    labels = crowd.truth()
    trials: list[dict[str, float | None]] = [{"alone": None, "pair": 0}, {"early": -0.5, "late": 0.5}]
    for delays in trials:
        run = _played_once(clips.lull_and_crowd(work), delays)
        for name in delays:
            waits: dict[int, float] = {}
            for final in run.finals(name):
                if person := crowd.owner(labels, *_in_the_crowd(final)):
                    clear = labels[(labels[:, 1] == person) & (labels[:, 4] >= _CLEAR_WIDTH), 0].min()
                    waits[person] = min(run.delay(final, _LULL_FRAMES + clear), waits.get(person, np.inf))
            print(
                f"{name}: people and surplus {crowd.count(map(_in_the_crowd, run.finals(name)))}; first event after a "
                f"labelled face is {_CLEAR_WIDTH} px wide: 95% within {np.percentile(list(waits.values()), 95):.2f} s"
            )


def glances(work: Path) -> None:
    """Ten visits of 0.4 s, each a tenth further into the 2 s between key frames."""
    starts = [round(10 + 6.2 * number, 1) for number in range(10)]
    run = _played_once(clips.watched_lobby(work, starts), {"early": -0.5, "late": 0.5})
    for name in ("early", "late"):
        found = [
            (at, final) for at in starts for final in run.finals(name) if 0 <= final["frame"] / 30 - at + 0.1 < 0.6
        ]
        waits = [run.delay(final, round(30 * at)) for at, final in found]
        print(
            f"{name}: {len(found)} of {len(starts)} visits, in {len(run.finals(name))} shots; "
            f"first event after {np.median(waits):.2f} s, at worst {max(waits):.2f} s"
        )


def idle(work: Path) -> None:
    """Nobody in view, at 1080p30: two main streams alone, beside ten pairs."""
    with rig() as (server, out):
        publish_pair(server, clips.watched_lobby(work))
        runs = {
            count: Run(server, {f"c{n}": ("door", small) for n in range(count)}, out.with_name(f"out{count}"))
            for count, small in ((2, None), (10, "door-sub"))
        }
        time.sleep(45)
        before = {count: run.cpu() for count, run in runs.items()}
        time.sleep(40)
        alone, pair = ((run.cpu() - before[count]) / 40 / count for count, run in runs.items())
        memory = runs[10].process.memory_info().rss / 2**20
    print(f"Of a core: {alone:.1%} alone, {pair:.2%} as a pair: {pair / alone:.2f}, or {1 / pair:.0f} a core")
    print(f"Ten pairs take {memory:.0f} MB")


def overload(work: Path) -> None:
    """Twenty 1080p cameras on one core, each with one person who stays for half a minute."""
    with rig() as (server, out):
        server.publish(clips.one_person(work))
        run = Run(server, {f"c{number}": ("door", None) for number in range(20)}, out)
        for thread in run.process.threads():
            os.sched_setaffinity(thread.id, [min(os.sched_getaffinity(0))])
        time.sleep(40)
        skipped, frames = sum(run.metric("frames_skipped_total")), sum(run.metric("frames_total"))
        run.end()
    cameras = {final["source"] for final in run.finals()}
    print(f"{len(run.finals())} shots from {len(cameras)} cameras; {skipped / frames:.0%} of the frames skipped")


def kills(work: Path) -> None:
    clip, delays, usage = clips.variant(work, "540p", "-vf scale=720:540 -b:v 1M"), [], []
    with rig() as (server, out):
        run = Run(server, _PAIR, out)
        for kill in range(21):
            publish_pair(server, clip)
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
        publish_pair(server, clips.lull_and_crowd(work))
        run = Run(server, _PAIR, out, "--webhook", f"http://127.0.0.1:{port}")
        time.sleep(40)
        run.end(signal.SIGKILL)
        run = Run(server, _PAIR, out, "--webhook", f"http://127.0.0.1:{port}")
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
    """Two 1080p pairs for half an hour, each showing a lull and then the crowd, over and over."""
    _lasting(clips.lull_and_crowd(work), 2, 30)


def capacity(work: Path) -> None:
    """Two 1080p pairs that always show the crowd, for a minute."""
    _lasting(clips.once(work), 2, 1)


def _lasting(clip: Path, count: int, minutes: float) -> None:
    lags, memory = [], []
    with rig() as (server, out):
        publish_pair(server, clip)
        run = Run(server, {f"c{number}": _PAIR["door"] for number in range(count)}, out)
        time.sleep(10)
        start, cpu = time.monotonic(), run.cpu()
        while time.monotonic() - start < 60 * minutes:
            lags += run.metric("lag_seconds")
            held = run.process.memory_info()  # less the libraries' pages, which the kernel may take back at any time
            memory.append((held.rss - held.shared) / 2**20)
            time.sleep(1)
        load = (run.cpu() - cpu) / (time.monotonic() - start)
        skipped, idle, frames = (sum(run.metric(f"frames{kind}_total")) for kind in ("_skipped", "_idle", ""))
        run.end()
    sixths = [float(part.mean()) for part in np.array_split(np.array(memory), 6)]
    print(
        f"{minutes:g} minutes: {len(run.finals())} shots; {frames:.0f} frames, {idle:.0f} idle, {skipped:.0f} skipped"
    )
    print(f"Lag: median {np.median(lags):.3f} s, at worst {max(lags):.2f} s")
    print(f"Its own MB in each sixth: {np.round(sixths)}; last against second {sixths[-1] / sixths[1] - 1:+.1%}")
    print(f"{load:.2f} cores, which is {count / load:.1f} cameras a core")
    if minutes > 1:
        print(f"Whole passes, by the people found in them: {_passes(run.finals('c0')) + _passes(run.finals('c1'))}")


def _passes(finals: list[dict[str, Any]]) -> Counter[int]:
    """Frames count from the connection, so the offset that matches most people in the first passes is taken."""
    length = _LULL_FRAMES + crowd.FRAMES

    def counts(offset: int, some: list[dict[str, Any]]) -> list[int]:
        shifted = sorted(
            (final | {"frame": final["frame"] + offset} for final in some), key=lambda final: final["frame"]
        )
        return [
            crowd.count(map(_in_the_crowd, each))[0] for _, each in groupby(shifted, lambda e: e["frame"] // length)
        ]

    totals = np.array([sum(counts(offset, finals[:60])) for offset in range(450)])
    return Counter(counts(int(np.median(np.flatnonzero(totals == totals.max()))), finals)[:-1])


if __name__ == "__main__":
    run_parts(__doc__, ["work"], people, glances, idle, overload, kills, outage, capacity, soak)
