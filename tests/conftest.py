import json
import logging
import os
import signal
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import settings

import bestshot
from bestshot.cli import main
from eval import crowd
from examples import demo

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
cv2.setNumThreads(1)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Count a skipped test as a failure.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def shared():
    if "BESTSHOT_DATA" not in os.environ:
        pytest.skip("BESTSHOT_DATA does not name the folder of real footage")
    return Path(os.environ["BESTSHOT_DATA"]).absolute()


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """The demo: one person who is sharp from 1.5 s to 2.1 s, and one who is well lit from 4.2 s."""
    return demo.write_clip(tmp_path_factory.mktemp("clip") / "lobby.mp4", demo.frames())


@pytest.fixture(scope="session")
def portraits():
    return demo.portraits()


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command line in this process, which spares each test the imports."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["bestshot", *map(str, arguments)])
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        logging.getLogger("bestshot").handlers.clear()
        for number, handler in handlers.items():
            signal.signal(number, handler)
        return Finished(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def filled(cli, clip, out):
    """An output folder with the demo's two shots, and their kept frames."""
    assert (
        cli("run", clip, "-o", out, "--keep-frames", 8, "--start", "2026-05-01T08:00:00Z", "--timezone", "UTC").status
        == 0
    )
    return out


@pytest.fixture(scope="session")
def strangers(shared):
    """A face of each of the crowd's 24 people, 120 px high with its margin."""
    labels, faces = crowd.truth(), {}
    with warnings.catch_warnings(action="ignore"):
        for shot in sorted(bestshot.select(crowd.clip(), margin=0.2, scene=False), key=lambda shot: shot.quality):
            faces[crowd.owner(labels, shot.frame, np.array(shot.box))] = cv2.resize(shot.face, (96, 120))
    faces.pop(None, None)
    assert len(faces) == 24
    return list(faces.values())
