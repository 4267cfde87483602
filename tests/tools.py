"""Real programs and servers for the tests, all on loopback."""

import json
import shutil
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np
import onnx
import pytest

import bestshot
from examples import demo


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"{name} is not installed")


def ffmpeg(*arguments):
    subprocess.run([program("ffmpeg"), "-v", "error", "-nostdin", "-y", *map(str, arguments)], check=True)


def copied(source, target, prepare=lambda stream: None):
    with av.open(source) as reader, av.open(target, "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        prepare(stream)
        for packet in reader.demux():
            if packet.size:
                packet.stream = stream
                writer.mux(packet)
    return target


def write_edge_network(path):
    """A user's extractor of features: the strength of edges in each colour."""
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        edges (float[N, 3, H, W] image) => (float[N, 3, H, W] edges) {
            smooth = AveragePool<kernel_shape = [5, 5], pads = [2, 2, 2, 2]>(image)
            detail = Sub(image, smooth)
            edges = Abs(detail)
        }""")
    onnx.save(model, path)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def rows(folder, statement, *values):
    with closing(sqlite3.connect(folder / "shots.db", timeout=20)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def stored(folder):
    return [json.loads(record) for (record,) in rows(folder, "SELECT record FROM shots ORDER BY seq")]


def scene(*people, size=(demo.WIDTH, demo.HEIGHT)):
    """A frame with each (portrait, x, y) or (portrait, x, y, scale) in it."""
    image = demo.lobby(*size)
    for person in people:
        demo.place(image, *person)
    return image


def on_a_wall(face=None, x=270, y=120):
    image = np.full((demo.HEIGHT, demo.WIDTH, 3), 80, np.uint8)
    if face is not None:
        image[y : y + face.shape[0], x : x + face.shape[1]] = face
    return image


def play(frame_at, seconds, fps=10, **settings):
    """The shots of a scene that is given as a function of time."""
    selector = bestshot.Selector(**settings)
    shots = [shot for n in range(round(seconds * fps)) for shot in selector.update(frame_at(n / fps), n / fps)]
    return shots + selector.flush()


@contextmanager
def started(*command, **options):
    with subprocess.Popen([str(part) for part in command], stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Running:
    """bestshot in a process of its own, with its output gathered as it comes."""

    def __init__(self, *arguments, **options):
        command = [sys.executable, "-m", "bestshot", *map(str, arguments)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
        self.out, self.err = [], []
        pipes = ((self.process.stdout, self.out), (self.process.stderr, self.err))
        self._readers = [threading.Thread(target=self._gather, args=pipe, daemon=True) for pipe in pipes]
        for reader in self._readers:
            reader.start()

    @staticmethod
    def _gather(pipe, lines):
        with pipe:
            for line in pipe:
                lines.append(line)

    def events(self, kind=None):
        return [event for event in map(json.loads, list(self.out)) if kind in (None, event["event"])]

    def said(self, text):
        return any(text in line for line in list(self.err))

    def end(self, signal=None):
        if signal:
            self.process.send_signal(signal)
        status = self.process.wait(90)
        for reader in self._readers:
            reader.join(5)
        return status

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.end()
        print("".join(self.err))


@contextmanager
def http_server(respond, port=0):
    """Calls `respond(handler)` for every request, and gives the server's address."""

    class Handler(BaseHTTPRequestHandler):
        do_GET = do_POST = respond

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def webhook(status=lambda event: 204, port=0):
    """A receiver's address, and the list of the events that it accepted."""
    accepted = []

    def respond(handler):
        event = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))
        code = status(event)
        if code < 300:
            accepted.append(event | {"headers": dict(handler.headers)})
        handler.send_response(code)
        handler.end_headers()

    with http_server(respond, port) as address:
        yield address, accepted
