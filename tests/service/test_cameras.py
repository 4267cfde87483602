"""Cameras, through a real RTSP server."""

import base64
import hashlib
import json
import os
import resource
import signal
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
from datetime import datetime
from urllib.parse import quote

import cv2
import psutil
import pytest

import bestshot
from bestshot.store.store import Store
from bestshot.video.camera import Camera, camera_address
from eval.rtsp import PASSWORD, RtspServer
from tests.tools import Running, ffmpeg, free_port, http_server, program, scene, stored, wait_for, webhook

AWKWARD = "a@b#c/d%41"  # MediaMTX itself cannot take a colon


@pytest.fixture(scope="module")
def stream(clip, tmp_path_factory):
    """Two seconds of one person, then one of nobody, encoded as a camera would."""
    path = tmp_path_factory.mktemp("stream") / "stream.mp4"
    ffmpeg(
        "-i", clip, "-vf", "trim=0.4:2.4,setpts=PTS-STARTPTS,tpad=stop_duration=1:color=gray", "-bf", 0, "-g", 10, path
    )
    return path


@pytest.fixture
def server(tmp_path):
    program("mediamtx")
    digest = base64.b64encode(hashlib.sha256(AWKWARD.encode()).digest()).decode()
    with RtspServer(tmp_path, {"awkward": f"sha256:{digest}"}) as server:
        yield server


def watch(url, seconds=20, **settings):
    """A camera and its frames, which end after that long."""
    stop = threading.Event()
    timer = threading.Timer(seconds, stop.set)
    timer.daemon = True
    timer.start()
    camera = Camera("test", camera_address(url), bestshot.Settings(**settings), stop)

    def frames():
        try:
            yield from ((frame, time) for frame, time, _ in camera.frames())
        finally:
            stop.set()

    return camera, frames()


def first_frame(frames):
    return next((frame for frame, _ in frames if frame), None)


def fetch(url):
    try:
        with urllib.request.urlopen(url) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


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
        wait_for(lambda: run.said("door: Connection refused"))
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


@pytest.mark.parametrize("written", [AWKWARD, quote(AWKWARD, safe="")])
def test_awkward_passwords_connect(server, stream, written):
    server.start().publish(stream)
    assert first_frame(watch(server.url(login=f"awkward:{written}"))[1])


def test_select_takes_a_camera(server, stream):
    server.start().publish(stream)
    shots = bestshot.select(server.url(), max_gap=0.6)
    shot = next(shots)
    shots.close()
    assert (shot.event, shot.source) == ("final", f"rtsp://127.0.0.1:{server.port}/door") and shot.recorded_at
    wait_for(lambda: not any(thread.name == f"receive {shot.source}" for thread in threading.enumerate()))


def test_h265(server, stream, tmp_path):
    ffmpeg(
        "-i",
        stream,
        "-c:v",
        "libx265",
        "-preset",
        "ultrafast",
        "-x265-params",
        "log-level=none:keyint=10",
        tmp_path / "a.mp4",
    )
    server.start().publish(tmp_path / "a.mp4")
    assert first_frame(watch(server.url())[1]).bgr().shape == (360, 640, 3)


def test_rtsps_checks_the_certificate(stream, tmp_path):
    program("mediamtx")
    files = (tmp_path / "camera.crt", tmp_path / "camera.key")
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    request = [
        program("openssl"),
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-out",
        files[0],
        "-keyout",
        files[1],
    ]
    subprocess.run([*request, *subject], check=True, capture_output=True)
    with RtspServer(tmp_path, certificate=files) as server:
        server.start().publish(stream)
        url = f"rtsps://admin:{PASSWORD}@localhost:{server.tls_port}/door"
        assert first_frame(watch(url, ca_file=files[0])[1]) and first_frame(watch(url, verify_tls=False)[1])
        assert not first_frame(watch(url, 3)[1])


def test_http_mjpeg_is_timed_by_its_arrival(portraits):
    picture = cv2.imencode(".jpg", scene((portraits[0], 200, 180)))[1].tobytes()

    def respond(handler):
        handler.send_response(200)
        handler.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        handler.end_headers()
        for _ in range(25):
            handler.wfile.write(
                b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(picture), picture)
            )
            time.sleep(0.1)

    with http_server(respond) as address:
        times = [seconds for frame, seconds in watch(f"{address}/video", 2.5)[1] if frame]
    assert len(times) > 10 and times[-1] / len(times) > 0.06


def test_a_stream_that_goes_silent_is_given_up_and_resumed(server, stream):
    publisher = server.start().publish(stream)
    camera, frames = watch(server.url(), 40, timeout=1)
    assert first_frame(frames)
    publisher.send_signal(signal.SIGSTOP)
    assert any("no video for 1 s" in (camera.status.error or "") for _ in frames)
    publisher.send_signal(signal.SIGCONT)
    assert any(frame and camera.status.reconnections for frame, _ in frames)


def test_a_server_that_never_answers_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        camera, frames = watch(f"rtsp://127.0.0.1:{silent.getsockname()[1]}/door", timeout=0.5)
        assert any("no answer for 0.5 s" in (camera.status.error or "") for _ in frames)


def test_slow_analysis_skips_frames_and_keeps_up(server, stream):
    server.start().publish(stream)
    camera, frames = watch(server.url(), 7)
    lateness = []
    for frame, seconds in frames:
        if frame:
            lateness.append(time.time() - camera.recorded_at(seconds).timestamp())
            time.sleep(0.25)
    assert camera.status.skipped > 3 * len(lateness) > 20 and max(lateness) < 2.5


@pytest.mark.parametrize(
    "url", ["rtsp://a:hush@", "rtsp://a:hush@host:port/x", "ftp://a:hush@host", "rtsp:/a:hush@host/x", "a:hush@host/x"]
)
def test_a_mistyped_address_does_not_show_its_password(cli, out, url):
    result = cli("run", url, "-o", out)
    assert result.status and "hush" not in result.out + result.err


def test_a_proxy_in_the_environment_is_not_used(monkeypatch):
    asked = {"proxy": [], "camera": []}
    with (
        http_server(lambda handler: asked["proxy"].append(handler.path)) as proxy,
        http_server(lambda handler: asked["camera"].append(handler.path)) as address,
    ):
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.delenv("no_proxy", raising=False)
        assert first_frame(watch(f"{address}/video", seconds=1)[1]) is None
    assert asked["camera"] and not asked["proxy"]
