import base64
import json
import os
import signal
import subprocess
import sys
import time

import pytest

from bestshot.config.site import Retention
from bestshot.store.store import Store
from tests.tools import Running, free_port, http_server, rows, started, stored, wait_for, webhook


def test_a_webhook_gets_the_face_and_the_scene_only_on_request(cli, clip, out, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "letmein")
    with webhook() as (address, events):
        shots = cli("run", clip, "-o", out, "--json", "--webhook", address).records
        assert [base64.b64decode(event["face_jpeg"]) for event in events] == [
            (out / s["face"]).read_bytes() for s in shots
        ]
        assert "scene_jpeg" not in events[0] and rows(out, "SELECT * FROM outbox") == []
        (tmp_path / "site.yaml").write_text(
            f"webhook:\n  url: {address}\n  scene: yes\n  headers:\n    X-Token: ${{TOKEN}}"
        )
        assert cli("run", clip, "-o", out, "--replace", "--config", tmp_path / "site.yaml").status == 0
        assert events[-1]["scene_jpeg"] and events[-1]["headers"]["X-Token"] == "letmein"


def test_events_wait_out_an_outage_and_a_restart(cli, clip, out):
    port = free_port()
    command = ("run", clip, "-o", out, "--webhook", f"http://user:hush@127.0.0.1:{port}/hush?key=hush")
    failed = cli(*command)
    assert (
        failed.status == 1 and "2 events left for the next run" in failed.out and "hush" not in failed.out + failed.err
    )
    with webhook(port=port) as (_, events):
        assert cli(*command).status == 0
    assert [event["id"] for event in events] == [shot["id"] for shot in stored(out)]


@pytest.mark.parametrize(
    ("status", "fate"), [(422, "0 events left for the next run, 1 rejected"), (500, "1 event left")]
)
def test_an_event_that_is_turned_down_blocks_no_other(cli, clip, out, status, fate):
    with webhook(lambda event: status if event["time"] < 3 else 200) as (address, events):
        result = cli("run", clip, "-o", out, "--webhook", address)
    assert len(events) == 1 and fate in result.out


def test_the_example_receiver(cli, clip, out, tmp_path):
    with started(
        sys.executable, "examples/webhook_receiver.py", tmp_path / "got", 0, stdout=subprocess.PIPE, text=True
    ) as server:
        shots = cli("run", clip, "-o", out, "--json", "--webhook", server.stdout.readline().strip()).records
    assert {path.stem for path in (tmp_path / "got").iterdir()} == {shot["id"] for shot in shots}


def test_an_event_that_gets_no_answer_blocks_no_other(clip, out):
    with (
        webhook(lambda event: time.sleep(20 * (event["time"] < 3)) or 204) as (address, events),
        Running("run", clip, "-o", out, "--webhook", address) as run,
    ):
        assert (
            run.end() == 1 and "1 event left" in "".join(run.out) and [event["time"] > 3 for event in events] == [True]
        )


def test_a_stop_cuts_a_long_delivery_short(clip, filled):
    for shot in stored(filled) * 200:
        rows(
            filled,
            "INSERT INTO outbox (receiver, shot_id, record) VALUES ('webhook', ?, ?)",
            shot["id"],
            json.dumps(shot),
        )
    with (
        webhook(lambda event: time.sleep(0.3) or 204) as (address, events),
        Running("run", clip, "-o", filled, "--webhook", address) as run,
    ):
        wait_for(lambda: len(events) > 4)
        assert run.end(signal.SIGTERM) == 1 and "left for the next run" in "".join(run.out)
    assert len(events) < 60 and len(events) + len(rows(filled, "SELECT 1 FROM outbox")) >= 400


def test_the_compreface_example(cli, clip, out):
    requests = []

    def compreface(handler):
        requests.append((handler.path, handler.headers, handler.rfile.read(int(handler.headers["Content-Length"]))))
        handler.send_response(200)
        handler.end_headers()
        handler.wfile.write(b'{"result": [{"subjects": [{"similarity": 0.97, "subject": "Ada"}]}]}')

    options = {"stdout": subprocess.PIPE, "text": True, "env": os.environ | {"COMPREFACE_KEY": "key"}}
    with (
        http_server(compreface) as address,
        started(sys.executable, "examples/compreface.py", address, 0, **options) as bridge,
    ):
        hook = bridge.stdout.readline().strip()
        shots = cli("run", clip, "-o", out, "--json", "--webhook", hook, "--webhook-events", "Final").records
        assert bridge.stdout.readline().split() == [shots[0]["id"], "Ada"]
    for shot, (path, headers, body) in zip(shots, requests, strict=True):
        assert path.startswith("/api/v1/recognition/recognize?") and headers["x-api-key"] == "key"
        assert base64.b64decode(json.loads(body)["file"]) == (out / shot["face"]).read_bytes()


@pytest.mark.parametrize(
    ("retention", "protection", "left"),
    [
        ({}, None, 2),
        ({"days": 5}, None, 1),
        ({"days": 0.5}, None, 0),
        ({"gigabytes": 1}, None, 2),
        ({"gigabytes": 1e-9}, "INSERT INTO marks VALUES (?, 'A', '[1]', '[2]')", 1),
        ({"days": 0.5}, "INSERT INTO outbox (receiver, shot_id, record) VALUES ('webhook', ?, '{}')", 1),
    ],
)
def test_retention(filled, retention, protection, left):
    for shot, days in zip(stored(filled), (10, 1), strict=True):
        rows(filled, "UPDATE shots SET stored_at = ? WHERE id = ?", time.time() - days * 86400, shot["id"])
    if protection:
        rows(filled, protection, stored(filled)[0]["id"])
    with Store(filled, receivers={"webhook": ["final"]}) as store:
        store.enforce(Retention(**retention))
    assert len(stored(filled)) == left and len(list(filled.rglob("*.jpg"))) == 10 * left


def test_the_size_limit_takes_the_oldest_and_no_more(cli, clip, filled):
    newest = stored(filled)[1:]
    size = sum(path.stat().st_size for path in filled.rglob("*.jpg"))
    assert "Retention deleted 1 old shot" in cli("run", clip, "-o", filled, "--keep-gigabytes", (size - 1) / 1e9).out
    assert stored(filled) == newest
