"""Reaching cameras as they are sold, and what is said when that fails."""

import hashlib
import re
import signal
import socket
import ssl
import subprocess
import time
from urllib.parse import quote

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestshot.camera.source import CameraSource
from bestshot.config.addresses import redact
from eval.rtsp import PASSWORD, RtspServer
from tests.camera.tools import AWKWARD, LONG, first_frame, slow_relay, tcp_server, trouble, watch
from tests.tools import ffmpeg, free_port, http_server, program, scene


@pytest.mark.parametrize("written", [AWKWARD, quote(AWKWARD, safe="")])
def test_awkward_passwords_connect(server, stream, written):
    server.start().publish(stream)
    assert first_frame(watch(server.url(login=f"awkward:{written}"))[1])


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


def test_a_password_of_many_symbols_connects_or_is_said_to_be_too_long(server, stream):
    server.start().publish(stream)
    assert first_frame(watch(server.url(login=f"long:{quote(LONG, safe='')}"))[1])
    assert "shorter password" in trouble(server.url(login=f"long:{'%23' * 42}"))


def test_each_failure_names_its_cause(server):
    server.start()
    with tcp_server(lambda peer: peer.recv(999) and peer.sendall(b"HTTP/1.1 200 OK\r\n\r\n<html>")) as web:
        assert "usually on 554" in trouble(f"rtsp://127.0.0.1:{web}/door")
        assert "does not speak TLS" in trouble(f"rtsps://127.0.0.1:{web}/door")
        assert "web page" in trouble(f"http://127.0.0.1:{web}/door")
    assert "nothing listens" in trouble(f"http://127.0.0.1:{free_port()}/door")
    assert "no stream at that path" in trouble(server.url("other"))
    assert "it wants a login" in trouble(f"rtsp://127.0.0.1:{server.port}/door")
    assert "no such device" in trouble("/dev/video987")


@pytest.mark.parametrize("step", [b"OPTIONS", b"PLAY"])
def test_later_tries_wait_for_a_slow_camera(server, stream, step):
    server.start().publish(stream)
    with slow_relay(server.port, step, 0.7) as port:
        camera, frames = watch(server.url().replace(str(server.port), str(port)), timeout=0.5)
        assert first_frame(frames) and camera.main.link.transport == "tcp"


def test_the_other_transport_is_tried_unless_one_is_given(stream, tmp_path):
    program("mediamtx")
    with RtspServer(tmp_path, udp_only=True) as server:
        server.start().publish(stream)
        assert first_frame(watch(server.url())[1])
        assert "set transport" in trouble(server.url(), transport="tcp")


def certificate(folder, name, *extensions):
    files = (folder / f"{name}.crt", folder / f"{name}.key")
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-out", files[0], "-keyout", files[1]]
    subprocess.run([program("openssl"), *request, "-subj", f"/CN={name}", *extensions], check=True, capture_output=True)
    return files


def test_a_certificate_with_a_serial_number_for_a_name_can_be_pinned(stream, tmp_path, monkeypatch):
    program("mediamtx")
    files, asked = certificate(tmp_path, "00408C12AB34"), []
    with RtspServer(tmp_path, certificate=files) as server, tcp_server(asked.append) as proxy:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy}")
        monkeypatch.setenv("no_proxy", "")
        server.start().publish(stream)
        url = f"rtsps://admin:{PASSWORD}@127.0.0.1:{server.tls_port}/door"
        subprocess.run(re.search("`(.*)`", trouble(url))[1], shell=True, check=True, cwd=tmp_path, capture_output=True)
        assert first_frame(watch(url, ca_file=tmp_path / "camera.pem")[1])
        assert first_frame(watch(url, verify_tls=False)[1])
        assert "not signed" in trouble(url, ca_file=certificate(tmp_path, "another")[0]) and not asked


def test_the_systems_authorities_are_trusted_for_the_right_name(stream, tmp_path, monkeypatch):
    program("mediamtx")
    root = certificate(tmp_path, "root")
    files = certificate(
        tmp_path, "localhost", "-addext", "subjectAltName=DNS:localhost", "-CA", root[0], "-CAkey", root[1]
    )
    monkeypatch.setenv("SSL_CERT_FILE", str(root[0]))
    with RtspServer(tmp_path, certificate=files) as server:
        server.start().publish(stream)
        assert first_frame(watch(f"rtsps://admin:{PASSWORD}@localhost:{server.tls_port}/door")[1])
        assert "for another name" in trouble(f"rtsps://admin:{PASSWORD}@127.0.0.1:{server.tls_port}/door")


def answer(handler, body, status=200, **headers):
    handler.send_response(status)
    for name, value in headers.items():
        handler.send_header(name.replace("_", "-"), value)
    handler.end_headers()
    handler.wfile.write(body)


def test_a_snapshot_camera_is_polled_with_its_digest_login(portraits):
    picture, refused = cv2.imencode(".jpg", scene((portraits[0], 200, 180)))[1].tobytes(), []

    def respond(handler):
        def md5(text):
            return hashlib.md5(text.encode()).hexdigest()

        login = handler.headers.get("Authorization", "")
        if md5(f"{md5(f'admin:camera:{PASSWORD}')}:n:{md5(f'GET:{handler.path}')}") in login:
            return answer(handler, picture, Content_Type="image/jpeg")
        refused.extend(filter(None, [login]))
        answer(handler, b"", 401, WWW_Authenticate='Digest realm="camera", nonce="n"')

    with http_server(respond) as address:
        camera, frames = watch(address.replace("//", f"//admin:{PASSWORD}@") + "/snap.jpeg?channel=2", 2.5)
        assert 5 <= sum(frame is not None for frame, _ in frames) <= 14 and not camera.status.reconnections
        assert "wrong user name" in trouble(address.replace("//", "//admin:hush@") + "/snap.jpeg") and len(refused) == 1


def test_a_pinned_camera_over_https(portraits, tmp_path):
    files, context = certificate(tmp_path, "00408C12AB34"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*files)
    picture = cv2.imencode(".jpg", scene((portraits[0], 200, 180)))[1].tobytes()

    def serve(peer):
        with context.wrap_socket(peer, server_side=True) as secure:
            secure.recv(9999)
            secure.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(picture), picture))

    with tcp_server(serve) as port:
        assert "pin it" in trouble(f"https://127.0.0.1:{port}/snap")
        assert first_frame(watch(f"https://127.0.0.1:{port}/snap", ca_file=files[0])[1])


@pytest.mark.parametrize("name", ["a.h264", "a.ts", "a.flv"])
def test_bare_video_over_http_is_read(stream, tmp_path, name):
    ffmpeg("-i", stream, "-c", "copy", tmp_path / name)
    with http_server(lambda handler: answer(handler, (tmp_path / name).read_bytes())) as address:
        assert first_frame(watch(f"{address}/video")[1]).grey.shape == (360, 640)


def test_a_playlist_is_refused_by_name_and_a_redirect_is_not_followed(cli, out):
    asked = []

    def respond(handler):
        asked.append(handler.path)
        answer(handler, b"#EXTM3U\n#EXTINF:2,\n/other.ts\n", 200 if handler.path == "/live" else 302, Location="/other")

    with http_server(respond) as address:
        assert "HLS" in trouble(f"{address}/live") and "not followed" in trouble(f"{address}/moved")
        assert "HLS" in cli("run", f"{address}/live.m3u8", "-o", out).err
    assert set(asked) == {"/live", "/moved"}


@pytest.mark.parametrize(
    "shape",
    [
        "rtsp://nvr/user=admin_password=hush_channel={}_stream=0.sdp?real_stream",
        "rtsp://nvr/user=admin&password=hush&channel={}&stream=0.sdp",
        "rtsp://nvr/live?user=admin&pwd=hush&cam={}",
        "http://nvr/flv?port=1935&app=bcs&stream=channel{}_main.bcs&user=admin&password=hush",
        "rtsps://nvr:7441/x7hushQ2mKp9Lw4{}?enableSrtp",
        "http://nvr/0a1bhush2c3d4e5f60718293a4b5c6d{}/mjpeg",
    ],
)
def test_two_channels_get_two_names_and_no_secret(shape):
    names = {redact(CameraSource.parse(shape.format(number)).name) for number in (1, 2)}
    assert len(names) == 2 and "hush" not in str(names)


@pytest.mark.parametrize(
    "path",
    ["h264Preview_01_main", "Streaming/Channels/101", "cam/realmonitor?channel=1&subtype=0", "front_door_camera_sub"],
)
def test_a_plain_path_stays_in_the_name(path):
    assert CameraSource.parse(f"rtsp://admin:hush@nvr/{path}").name == f"rtsp://nvr/{path}"


@given(st.text("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", min_size=16, max_size=64))
def test_no_token_is_shown(token):
    assert token not in CameraSource.parse(f"rtsp://nvr/{token}").name
