"""What a run costs over an archive that is already read, and what watching it costs.

python -m eval.archive WORK [SEGMENTS]
"""

import shutil
import struct
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median

import psutil

from eval.tables import table
from examples import demo

_LAYOUTS = {
    "One folder, `--join`": ("%Y%m%d_%H%M%S.mp4", ["--join", "--name-time", "%Y%m%d_%H%M%S"]),
    "Frigate's folders": ("%Y-%m-%d/%H/door/%M.%S.mp4", ["--name-time", "%Y-%m-%d/%H/{camera}/%M.%S.mp4"]),
    "One folder, each file alone": ("%Y%m%d_%H%M%S.mp4", []),
}
_TRIES, _IDLE_SECONDS = 3, 60


def _write(folder: Path, pattern: str, index: int, content: bytes) -> None:
    """Each has a box of its own at its end, so that no two are alike."""
    path = folder / (datetime(2026, 5, 1) + timedelta(seconds=10 * index)).strftime(pattern)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content + struct.pack(">I4sI", 12, b"free", index))


def _seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def _idle_share(command: list[str]) -> float:
    with subprocess.Popen([*command, "--watch"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as watching:
        time.sleep(_IDLE_SECONDS / 4)
        share = psutil.Process(watching.pid).cpu_percent(_IDLE_SECONDS)
        watching.terminate()
    return float(share)


def main(work: Path, count: int) -> None:
    work.mkdir(parents=True, exist_ok=True)
    empty = ["-f", "lavfi", "-i", "color=gray:96x64:rate=1/5:duration=10", str(work / "empty.mp4")]
    subprocess.run(["ffmpeg", "-v", "error", "-y", *empty], check=True)
    old, new = (work / "empty.mp4").read_bytes(), demo.write_clip(work / "new.mp4", demo.frames()).read_bytes()
    rows = []
    for name, (pattern, flags) in _LAYOUTS.items():
        shutil.rmtree(site := work / "site", ignore_errors=True)
        for index in range(count):
            _write(site / "cctv", pattern, index, old)
        run = [sys.executable, "-m", "bestshot", "run", "--timezone", "UTC"]
        command = [*run, str(site / "cctv"), *flags, "-o", str(site / "shots")]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        following, alone = [], []
        for index in range(_TRIES):
            _write(site / "cctv", pattern, count + 2 * index, new)
            following.append(_seconds(command))
            alone.append(_seconds([*run, str(work / "new.mp4"), "-o", str(site / f"alone-{index}")]))
        rows.append([name, f"{median(following):.1f} s", f"{median(alone):.1f} s", f"{_idle_share(command):.1f}%"])
    table(f"{count:,} segments", ["Layout", "With one new segment", "That segment alone", "Watching, of a core"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 10_000)
