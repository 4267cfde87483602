"""Whole-process CPU time, wall time and peak memory of commands."""

import json
import os
import signal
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


class Command:
    """A command that runs only while it is given a turn. The argument OUT becomes a new folder."""

    def __init__(self, *words: object, cores: int | None = None, turn: float = 0.5) -> None:
        """Make `turn` proportional to its length, so that commands which take turns end at about the same time."""
        self._folder, self._turn, self._wall = tempfile.TemporaryDirectory(), turn, 0.0
        self._usage, self._out, self._err = (Path(self._folder.name, name) for name in ("usage", "stdout", "stderr"))
        limit = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))] if cores else []
        self._words = [f"{self._folder.name}/out" if word == "OUT" else str(word) for word in words]
        # GNU time, because a child of this process would start with this process's peak memory.
        timed = [*limit, "time", "-o", str(self._usage), "-f", "%U %S %M", *self._words]
        with self._out.open("w") as out, self._err.open("w") as err:
            self._process = subprocess.Popen(timed, stdout=out, stderr=err, process_group=0)
        os.killpg(self._process.pid, signal.SIGSTOP)

    def take_turn(self, alone: bool) -> bool:
        """Whether it needs another."""
        start = time.perf_counter()
        os.killpg(self._process.pid, signal.SIGCONT)
        try:
            self._process.wait(None if alone else self._turn)
        except subprocess.TimeoutExpired:
            os.killpg(self._process.pid, signal.SIGSTOP)
        self._wall += time.perf_counter() - start
        return self._process.poll() is None

    def alone(self) -> Measured:
        return measure(self)[0]

    def result(self) -> Measured:
        with self._folder:
            if self._process.returncode:
                raise SystemExit(f"{' '.join(self._words)} failed:\n{self._err.read_text()}")
            user, system, kilobytes = map(float, self._usage.read_text().split())
            return Measured(user + system, self._wall, kilobytes / 1024, self._out.read_text())


def measure(*commands: Command) -> list[Measured]:
    """One runs at a time, in short turns. A shared machine's speed drifts by half, and so it does for all alike."""
    running = list(commands)
    while running:
        running = [command for command in running if command.take_turn(alone=len(running) == 1)]
    return [command.result() for command in commands]
