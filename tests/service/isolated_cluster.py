"""A Ray cluster of two nodes, started as the manual says. Only `test_cluster.py` runs this, where it is safe to."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from eval.rtsp import RtspServer
from tests.tools import Running, ffmpeg, program, stored, wait_for

MANUAL = (Path(__file__).parents[2] / "docs" / "scaling.md").read_text()


@pytest.fixture(scope="module")
def cluster():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Ray may start only where there is no network"
    assert os.getpid() == 1, "and where its processes end with ours"
    # Ray's sockets need a shorter path than pytest's folders have.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", home)
        patch.setenv("RAY_TMPDIR", home)
        patch.setenv("RAY_worker_niceness", "0")  # or the tests that run beside these starve its workers
        commands = re.findall(r"^    (ray .*?) *#", MANUAL, re.MULTILINE)
        assert len(commands) == 3
        for command in commands:
            subprocess.run(command.replace("HEAD", "127.0.0.1").split(), check=True, stdout=subprocess.DEVNULL)
        yield "127.0.0.1:6379"


def workers():
    return [each for each in psutil.process_iter(["cmdline"]) if "ray::_Worker" in " ".join(each.info["cmdline"] or [])]


def kill_workers():
    for process in (found := workers()):
        with suppress(psutil.Error):
            process.kill()
    return found


def test_a_cluster_gives_the_local_shots_though_its_workers_are_killed(cli, cluster, clip, out, tmp_path):
    for name, loops in (("a.mp4", 5), ("b.mp4", 6)):
        ffmpeg("-stream_loop", loops, "-i", clip, "-c", "copy", tmp_path / name)
    files = [tmp_path / "a.mp4", tmp_path / "b.mp4", "c.mp4", "missing.mp4", "empty.mp4"]
    shutil.copy(clip, tmp_path / "c.mp4")
    (tmp_path / "empty.mp4").touch()
    with Running("run", *files, "-o", tmp_path / "local", "--max-gap", 0.3, cwd=tmp_path) as local:
        assert local.end() == 1
    with Running("run", *files, "-o", out, "--max-gap", 0.3, "--json", "--ray", cluster, cwd=tmp_path) as run:
        wait_for(run.events, 90)
        assert kill_workers()
        assert run.end() == 1 and run.said("its worker was lost") and run.said("empty.mp4: the file is empty")
    assert (
        sorted(map(str, run.events())) == sorted(map(str, stored(out))) == sorted(map(str, stored(tmp_path / "local")))
    )


def test_a_camera_comes_before_files_and_moves_to_another_worker(cluster, clip, out, tmp_path):
    program("mediamtx")
    ffmpeg("-i", clip, "-bf", 0, "-g", 10, tmp_path / "stream.mp4")
    files = [tmp_path / f"{number}.mp4" for number in range(2 * os.cpu_count())]  # as many as both nodes have CPUs
    for path in files:
        ffmpeg("-i", clip, "-t", 1, "-c", "copy", "-metadata", f"title={path.stem}", path)

    def live(kind=None):
        return [event for event in run.events(kind) if not event["video"]]

    with (
        RtspServer(tmp_path) as server,
        Running("run", *files, server.url(), "-o", out, "--json", "--ray", cluster) as run,
    ):
        server.start().publish(tmp_path / "stream.mp4")
        wait_for(lambda: live() and len(run.events()) - len(live()) == len(files), 90)
        wait_for(lambda: len(workers()) == 1)
        assert kill_workers()
        wait_for(lambda: len({event["id"].split("-")[0] for event in live()}) == 2, 90)
        assert run.end(signal.SIGTERM) == 0
    assert sorted(event["id"] for event in live("early")) == sorted(event["id"] for event in live("final"))


def test_a_missing_token_is_named(cluster, clip, out, tmp_path):
    with Running("run", clip, "-o", out, "--ray", cluster, env=os.environ | {"HOME": str(tmp_path)}) as run:
        assert run.end() == 2 and run.said("~/.ray/auth_token") and not run.said("Traceback")
