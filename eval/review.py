"""How quickly the review page's API answers with 100,000 shots, and how soon clips start.

python -m eval.review WORK [--only PART]
"""

import json
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

import bestshot
from bestshot.pipeline.shot import utc_text
from bestshot.store.encode import encode, local_time
from bestshot.store.records import StoredSource
from bestshot.store.store import Store
from eval import clips
from eval.measure import BESTSHOT, COLUMNS, Command
from eval.parts import run_parts
from eval.tables import table
from examples import demo

REQUESTS = [
    "sources?",
    "shots?",
    "shots?source=camera7",
    "shots?since=22:00&until=06:00",
    "shots?since=2026-05-03&until=2026-05-04T12:00",
    "shots?person=77",
    "shots?min_quality=99.9",
    "shots?order=best&source=camera7&since=08:00&until=08:05",
    "shots?offset=99000",
    "shots/777?",
    "timeline?",
    "timeline?since=22:00&until=06:00",
    "people?",
    "people?since=2026-05-03&offset=15000",
    "people?person=77",
    "zones?source=camera7",
    "labels?labeller=Ada",
    "tracks?labeller=Ada&offset=99000",
]


def fill(folder: Path) -> None:
    """The demo's first shot, stored 100,000 times: over a month, from 20 cameras, and of 20,000 people."""
    shot = next(bestshot.select(demo.write_clip(folder / "lobby.mp4", demo.frames()), keep_frames=8))
    encoded, rng = encode(shot, "lobby", bestshot.Settings()), np.random.default_rng(0)
    encoded.images, start = {}, datetime(2026, 5, 1, tzinfo=UTC).timestamp()
    with Store(folder, create=True) as store, store.transaction():
        for number in range(100_000):
            source, at = f"camera{number % 20}", datetime.fromtimestamp(start + 30 * 86400 * rng.random(), UTC)
            encoded.record.update({"id": str(number), "source": source, "quality": 100 * rng.random()})
            encoded.record.update({"recorded_at": utc_text(at), "person": str(rng.integers(20_000))})
            encoded.local_time = local_time(at, UTC)
            if number < 20:
                store.sources.put(StoredSource(source, source, "{}"))
            store.shots.add(source, encoded)


@contextmanager
def served(folder: Path) -> Iterator[Callable[[str], str]]:
    """Gives a function that makes a request's whole address."""
    with subprocess.Popen([*BESTSHOT, "review", folder, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        origin, _, token = server.stdout.readline().strip().partition("?")
        urllib.request.urlopen(f"{origin}?{token}").close()
        yield lambda request: f"{origin}api/{request}&{token}"
        server.terminate()


def seconds_for(url: str, until: bytes | None = None) -> float:
    start, content = time.perf_counter(), b""
    with urllib.request.urlopen(url) as answer:
        while (chunk := answer.read1()) and not (until and until in (content := content + chunk)):
            pass
        return time.perf_counter() - start


def views(work: Path) -> None:
    if not (folder := work / "hundred-thousand").exists():
        folder.mkdir()
        fill(folder)
    with served(folder) as address:
        rows = [[f"`{each}`", f"{1000 * max(seconds_for(address(each)) for _ in range(5)):.0f}"] for each in REQUESTS]
    table("100,000 shots", ["Request", "Slowest of five, ms"], rows)


def video(work: Path) -> None:
    """Until the first second of the last visit's clip has come; and a case of every visit."""
    sources = {
        "1080p H.264, 81 s": clips.busy(work),
        "1080p H.265": clips.h265(work),
        "4K H.264": clips.ultra_hd(work),
    }
    rows = []
    for name, path in sources.items():
        with tempfile.TemporaryDirectory() as out:
            shots = subprocess.run(
                [*BESTSHOT, "run", path, "-o", out, "--json"], capture_output=True
            ).stdout.splitlines()
            with served(Path(out)) as address:
                wait = seconds_for(address(f"shots/{json.loads(shots[-1])['id']}/clip.mp4?"), b"mdat")
            case = Command(*BESTSHOT, "export", out, "-o", f"{out}/case.zip").alone()
        rows.append([name, f"{wait:.2f}", str(len(shots)), *case.cells])
    table("Clips and cases", ["Video", "Clip starts, s", "Visits in the case", *COLUMNS], rows)


if __name__ == "__main__":
    run_parts(__doc__, ["work"], views, video)
