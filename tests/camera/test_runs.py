"""Cameras, through a real RTSP server."""

import json
import os
import resource
import signal
import sqlite3
import threading
import time
from contextlib import closing
from datetime import datetime
from itertools import pairwise

import cv2
import psutil
import pytest

import bestshot
from bestshot.core.listen import listener
from bestshot.store.store import Store
from eval.rtsp import PASSWORD
from tests.camera.tools import fetch, first_frame, watch
from tests.tools import Running, ffmpeg, free_port, rows, stored, wait_for, webhook


def test_a_site_runs_through_a_late_start_a_kill_and_a_stop(server, stream, out, tmp_path):
    port = free_port()
    cameras = {
        "door": {"url": server.url(login="admin"), "password": "${DOOR}"},
        "wrong": server.url(login="admin:hush"),
    }
    (tmp_path / "site.yaml").write_text(json.dumps({"cameras": cameras, "max_gap": 0.6, "metrics": {"port": port}}))
    with Running(
        "run", "--config", tmp_path / "site.yaml", "-o", out, "--json", env=os.environ | {"DOOR": PASSWORD}
    ) as run:
        wait_for(lambda: run.said("door: nothing listens on port"))
        process, usage = psutil.Process(run.process.pid), []
        for _kill in range(3):
            finals = len(run.events("final"))
            server.start().publish(stream)
            wait_for(lambda finals=finals: len(run.events("final")) > finals)
            usage.append((process.num_threads(), len(process.net_connections())))
            server.kill()
        assert usage[-1] <= usage[0]
        server.start().publish(stream)
        earlies = len(run.events("early"))
        wait_for(
            lambda: 'bestshot_reconnections_total{source="door"} 3.0' in fetch(f"http://127.0.0.1:{port}/metrics")[1]
        )
        status, health = fetch(f"http://127.0.0.1:{port}/health")
        assert (status, json.loads(health)["cameras"]) == (503, {"door": True, "wrong": False})
        assert {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}
        wait_for(lambda: len(run.events("early")) > earlies)
        assert run.end(signal.SIGTERM) == 0
    assert sum("wrong: wrong user name or password" in line for line in run.err) == 1
    assert sorted(e["id"] for e in run.events("early")) == sorted(e["id"] for e in run.events("final"))
    assert run.events("final") == stored(out) and all((out / event["face"]).exists() for event in run.events())
    assert abs(datetime.fromisoformat(run.events()[-1]["recorded_at"]).timestamp() - time.time()) < 10
    everything = (
        "".join(run.out + run.err + [str(path) for path in out.rglob("*")]).encode() + (out / "shots.db").read_bytes()
    )
    assert b"s3cr" not in everything and b"hush" not in everything


def test_a_crash_loses_no_one_who_was_announced(server, stream, out):
    port = free_port()
    server.start().publish(stream)
    command = ("run", server.url(), "-o", out, "--json", "--people", "--webhook", f"http://127.0.0.1:{port}")
    with Running(*command) as crashed:
        announced = wait_for(crashed.events)[0]["id"]
    server.kill()
    with webhook(port=port) as (_, events), Running(*command) as run:
        wait_for(lambda: events and events[-1]["event"] == "final")
        assert run.end(signal.SIGINT) == 0
    assert [event["id"] for event in run.events()] == [announced] and "s3cr" not in json.dumps(events)
    assert events[-1]["person"] == announced
    assert events[0]["event"] == "early" and [event["revision"] for event in events] == list(range(1, len(events) + 1))


def test_a_shot_that_is_deleted_while_its_person_is_in_view_stays_deleted(server, stream, out, tmp_path):
    ffmpeg("-i", stream, "-vf", "transpose=2", "-bf", 0, "-g", 10, tmp_path / "sideways.mp4")
    server.start().publish(tmp_path / "sideways.mp4")
    with Running("run", server.url(), "-o", out, "--json", "--max-gap", 60) as run:
        doomed = wait_for(lambda: [event for event in run.events() if event["size"] == [640, 360]])[0]["id"]
        with Store(out) as store:
            store.shots.delete([doomed])
        time.sleep(1)
        assert run.end(signal.SIGTERM) == 0 and run.said("turned 90° clockwise")
    assert doomed not in [shot["id"] for shot in stored(out)] and not list(out.rglob(f"{doomed}-f*"))


def test_a_full_disk_is_said_and_work_resumes(server, stream, out):
    server.start().publish(stream)
    with Running("run", server.url(), "-o", out, "--json", "--max-gap", 0.6) as run:
        wait_for(lambda: run.events("final"))
        usual = resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (1000, usual[1]))
        wait_for(lambda: run.said("cannot use the output folder"))
        finals = len(run.events("final"))
        time.sleep(3)
        resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, usual)
        wait_for(lambda: len(run.events("final")) > finals)
        assert run.end(signal.SIGTERM) == 0 and run.said("being stored again")
    assert all(cv2.imread(str(out / shot["scene"])) is not None for shot in stored(out))


def test_select_takes_a_camera(server, stream):
    server.start().publish(stream)
    shots = bestshot.select(server.url(), max_gap=0.6)
    shot = next(shots)
    shots.close()
    assert (shot.event, shot.source) == ("final", f"rtsp://127.0.0.1:{server.port}/door") and shot.recorded_at
    wait_for(lambda: not any(thread.name == f"receive {shot.source}" for thread in threading.enumerate()))


def test_a_locked_store_holds_up_no_analysis(server, stream, out):
    server.start().publish(stream)
    with Running("run", server.url(), "-o", out, "--json", "--max-gap", 0.6) as run:
        wait_for(run.events)
        with closing(sqlite3.connect(out / "shots.db", timeout=20)) as other:
            other.execute("BEGIN IMMEDIATE")
            time.sleep(6)
        assert run.end(signal.SIGTERM) == 0
    times = sorted(shot["first_seen"] for shot in stored(out))
    assert len(times) >= 2 and max(b - a for a, b in pairwise(times)) < 4.5  # someone comes every 3 s
    assert json.loads(rows(out, "SELECT status FROM sources")[0][0])["skipped"] < 50


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_a_busy_metrics_port_is_a_fault_that_may_pass(cli, clip, out, tmp_path, host):
    with listener(host, 0) as busy:
        (tmp_path / "site.yaml").write_text(json.dumps({"metrics": {"host": host, "port": busy.getsockname()[1]}}))
        refused = cli("run", clip, "-o", out, "--config", tmp_path / "site.yaml")
    assert refused.status == 1 and "another program has that port" in refused.err
    assert cli("run", clip, "-o", out, "--config", tmp_path / "site.yaml").status == 0


def test_check_says_what_a_camera_sends_and_what_to_change(cli, server, stream):
    server.start().publish(stream)
    assert first_frame(watch(server.url())[1])
    result = cli(
        "check", server.url(), "--substream", server.url("missing"), "--seconds", 3, "--min-face", 100, "--json"
    )
    (checkup,) = result.records
    video = checkup["stream"]
    assert (video["codec"], video["size"], video["key_interval"], video["transport"]) == (
        "h264",
        [640, 360],
        0.4,
        "tcp",
    )
    assert 22 < video["frame_rate"] < 26 and 0 < checkup["cores"] < 2
    assert 50 < checkup["faces"][0]["width"] < 100 and "set min_face to" in checkup["advice"][0]
    assert result.status == 1 and "sub-stream: it has no stream at that path" in result.err
    refused = cli("check", server.url(login="admin:hush"))
    assert refused.status == 1 and "wrong user name or password" in refused.err and "hush" not in refused.err


def test_check_takes_a_file(cli, clip):
    said = cli("check", clip).out
    assert "H.264, 640×360, 25 fps, a key frame every 1 s" in said and "2 in 6 s" in said
