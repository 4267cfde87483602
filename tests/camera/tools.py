import socket
import socketserver
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress

import bestshot
from bestshot.camera.camera import Camera
from bestshot.camera.source import CameraSource

AWKWARD = "a@b#c/d%41"  # MediaMTX itself cannot take a colon
LONG = "!$&'()*+,;=<>[]^{|}~ \"`@é#/?" * 2


def watch(url, seconds=20, **settings):
    """A camera and its frames, which end after that long."""
    stop = threading.Event()
    timer = threading.Timer(seconds, stop.set)
    timer.daemon = True
    timer.start()
    camera = Camera(CameraSource.parse(url), bestshot.Settings(**settings), stop)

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


def trouble(url, **settings):
    """What a camera says of its first failure."""
    camera, frames = watch(url, **settings)
    return next((camera.status.error for _ in frames if camera.status.error), None)


@contextmanager
def tcp_server(serve):
    """Calls `serve(connection)` for each one, and gives the port."""

    def handle(connection, *_):
        with suppress(OSError):
            serve(connection)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def slow_relay(port, step, seconds):
    """A relay to an RTSP server, which takes that long over one of the requests."""

    def serve(client):
        with socket.create_connection(("127.0.0.1", port)) as server:

            def answer():
                with suppress(OSError):
                    while chunk := server.recv(1 << 16):
                        client.sendall(chunk)

            threading.Thread(target=answer, daemon=True).start()
            while request := client.recv(1 << 16):
                time.sleep(seconds * request.startswith(step))
                server.sendall(request)

    return tcp_server(serve)
