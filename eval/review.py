"""How quickly the review page's API answers with 100,000 shots.

python -m eval.review
"""

import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

import numpy as np

import bestshot
from bestshot.store.encode import encode
from bestshot.store.records import StoredSource
from bestshot.store.store import Store
from eval.measure import BESTSHOT
from eval.tables import table
from examples import demo

REQUESTS = [
    "sources?",
    "shots?",
    "shots?source=camera7",
    "shots?since=22:00&until=06:00",
    "shots?min_quality=99.9",
    "shots?order=best&source=camera7&since=08:00&until=08:05",
    "shots?offset=99000",
    "labels?labeller=Ada",
]


def fill(folder: Path) -> None:
    """The demo's first shot, stored 100,000 times under other ids, sources, times and qualities."""
    shot = next(bestshot.select(demo.write_clip(folder / "lobby.mp4", demo.frames()), keep_frames=8))
    encoded, rng = encode(shot, "lobby", None), np.random.default_rng(0)
    encoded.images = {}
    with Store(folder, create=True) as store, store.transaction():
        for number in range(100_000):
            source = f"camera{number % 20}"
            encoded.record.update({"id": str(number), "source": source, "quality": 100 * rng.random()})
            encoded.local_time = f"2026-05-01T{rng.integers(24):02}:{rng.integers(60):02}:00+00:00"
            store.sources.put(StoredSource(source, source, "{}"))
            store.shots.add(source, encoded)


def slowest(url: str) -> str:
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        with urllib.request.urlopen(url) as answer:
            answer.read()
        seconds.append(time.perf_counter() - start)
    return f"{1000 * max(seconds):.0f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        fill(Path(scratch))
        with subprocess.Popen(
            [*BESTSHOT, "review", scratch, "--port", "0"], stdout=subprocess.PIPE, text=True
        ) as server:
            assert server.stdout
            origin, _, token = server.stdout.readline().strip().partition("?")
            slowest(f"{origin}?{token}")
            rows = [[f"`{request}`", slowest(f"{origin}api/{request}&{token}")] for request in REQUESTS]
            server.terminate()
    table("100,000 shots", ["Request", "Slowest of five, ms"], rows)
