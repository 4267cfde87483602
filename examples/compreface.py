"""Passes each final shot on to CompreFace, and prints whom it recognises.

COMPREFACE_KEY=... python examples/compreface.py http://localhost:8000 [PORT]
bestshot run SOURCE --webhook http://127.0.0.1:8001/ --webhook-events final
"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

URL = f"{sys.argv[1].rstrip('/')}/api/v1/recognition/recognize?limit=1"  # a neighbour's face may be in the margin
HEADERS = {"Content-Type": "application/json", "x-api-key": os.environ["COMPREFACE_KEY"]}
SAME_PERSON = 0.9


def recognise(face_jpeg: str) -> str:
    request = Request(URL, json.dumps({"file": face_jpeg}).encode(), HEADERS)
    with build_opener(ProxyHandler({})).open(request, timeout=20) as answer:
        subjects = [subject for face in json.load(answer)["result"] for subject in face["subjects"]]
    return subjects[0]["subject"] if subjects and subjects[0]["similarity"] >= SAME_PERSON else "a stranger"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        event, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), 204
        try:
            if event["event"] == "final":
                print(event["id"], recognise(event["face_jpeg"]), flush=True)
        except HTTPError as error:
            status = error.code  # bestshot sets a 400 aside, and tries again after a wrong key or a server's fault
        except OSError:
            status = 503
        self.send_response(status)
        self.end_headers()


with HTTPServer(("127.0.0.1", int(sys.argv[2]) if sys.argv[2:] else 8001), Receiver) as server:
    print(f"http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()
