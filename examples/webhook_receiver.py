"""Receives bestshot's webhook, and keeps the latest face of each visit.

python examples/webhook_receiver.py FOLDER [PORT]
bestshot run SOURCE --webhook http://127.0.0.1:8000/
"""

import base64
import json
import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

folder = Path(sys.argv[1])
folder.mkdir(0o700, exist_ok=True)


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if re.fullmatch(r"[0-9a-f-]+", event["id"]):
            # An event may come twice. A visit's events come in order, so writing it again does no harm.
            (folder / f"{event['id']}.jpg").write_bytes(base64.b64decode(event["face_jpeg"]))
            print(event["event"], event["id"], round(event["quality"]), flush=True)
            self.send_response(204)  # only now: bestshot forgets an event once it is acknowledged
        else:
            self.send_response(400)
        self.end_headers()


with HTTPServer(("127.0.0.1", int(sys.argv[2]) if sys.argv[2:] else 8000), Receiver) as server:
    print(f"http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()
