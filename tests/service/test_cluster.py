"""A Ray cluster of two nodes, on loopback."""

import shutil
import signal
from contextlib import suppress

import psutil
import pytest

from eval.rtsp import RtspServer
from tests.tools import Running, ffmpeg, program, stored, wait_for


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # With clusters off, Ray takes the loopback address for its own, and binds every server to it.
        for name in ("RAY_USAGE_STATS_ENABLED", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"):
            patch.setenv(name, "0")
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20}
        cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        cluster.add_node(**node)
        yield cluster.address
        cluster.shutdown()


def kill_workers():
    killed = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "ray::_Worker" in " ".join(process.cmdline()):
                process.kill()
                killed += 1
    return killed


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


def test_a_camera_moves_to_another_worker(cluster, clip, out, tmp_path):
    program("mediamtx")
    ffmpeg("-i", clip, "-bf", 0, "-g", 10, tmp_path / "stream.mp4")
    with RtspServer(tmp_path) as server, Running("run", server.url(), "-o", out, "--json", "--ray", cluster) as run:
        server.start().publish(tmp_path / "stream.mp4")
        wait_for(run.events, 90)
        assert kill_workers()
        wait_for(lambda: len({event["id"].split("-")[0] for event in run.events()}) == 2, 90)
        assert run.end(signal.SIGTERM) == 0
    assert sorted(event["id"] for event in run.events("early")) == sorted(event["id"] for event in run.events("final"))
