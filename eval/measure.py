"""Whole-process CPU time, wall time and peak memory of a command."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BESTSHOT = (sys.executable, "-m", "bestshot")


@dataclass(frozen=True)
class Measured:
    cpu: float
    wall: float
    megabytes: float
    out: str

    @property
    def records(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.out.splitlines() if line.startswith("{")]

    @property
    def cells(self) -> list[str]:
        return [f"{self.cpu:.2f}", f"{self.wall:.2f}", f"{self.megabytes:.0f}"]


COLUMNS = ["CPU s", "Wall s", "Peak MB"]


def measure(*command: object, cores: int | None = None) -> Measured:
    """The argument OUT becomes a new folder."""
    limit = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))] if cores else []
    with tempfile.TemporaryDirectory() as folder:
        usage = Path(folder, "usage")
        words = [f"{folder}/out" if word == "OUT" else str(word) for word in command]
        start = time.perf_counter()
        # GNU time, because a child of this process would start with this process's peak memory.
        done = subprocess.run([*limit, "time", "-o", usage, "-f", "%U %S %M", *words], capture_output=True, text=True)
        wall = time.perf_counter() - start
        if done.returncode:
            raise SystemExit(f"{' '.join(words)} failed:\n{done.stderr}")
        user, system, kilobytes = map(float, usage.read_text().split())
    return Measured(user + system, wall, kilobytes / 1024, done.stdout)
