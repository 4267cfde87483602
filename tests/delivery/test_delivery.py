import base64
import json
import subprocess
import sys
import time

import paho.mqtt.client as paho
import pytest

from bestshot.config.site import Mqtt, Retention
from bestshot.delivery.mqtt import MqttReceiver
from bestshot.store.store import Store
from tests.tools import free_port, listening, program, rows, started, stored, wait_for, webhook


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


def test_mqtt(cli, clip, out, tmp_path):
    port, messages = free_port(), {}
    (tmp_path / "broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    site = {"mqtt": f"mqtt://127.0.0.1:{port}", "files": {"lobby": str(clip)}}
    (tmp_path / "site.yaml").write_text(json.dumps(site))
    command = ("run", "--config", tmp_path / "site.yaml", "-o", out)
    assert "2 events left" in cli(*command).out
    with started(program("mosquitto"), "-c", tmp_path / "broker.conf"):
        wait_for(lambda: listening(port))
        client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.on_message = lambda _c, _d, message: messages.setdefault(message.topic, []).append(message.payload)
        client.on_subscribe = lambda *details: messages.setdefault("subscribed", [])
        client.connect("127.0.0.1", port)
        client.subscribe("#", 1)
        client.loop_start()
        wait_for(lambda: messages)
        assert cli(*command).status == 0
        wait_for(lambda: messages.get("bestshot/status") == [b"online", b"offline"])
        announcer = MqttReceiver(Mqtt(url=site["mqtt"]), ["lobby"])
        entity = wait_for(lambda: messages.get("homeassistant/image/bestshot_lobby/face/config"))[0]
        announcer.close()
        client.loop_stop()
    assert [json.loads(event) for event in messages["bestshot/lobby/event"]] == stored(out)
    assert messages[json.loads(entity)["image_topic"]] == [(out / shot["face"]).read_bytes() for shot in stored(out)]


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
    with Store(filled, receivers=["webhook"]) as store:
        store.enforce(Retention(**retention))
    assert len(stored(filled)) == left and len(list(filled.rglob("*.jpg"))) == 10 * left


def test_the_size_limit_takes_the_oldest_and_no_more(cli, clip, filled):
    newest = stored(filled)[1:]
    size = sum(path.stat().st_size for path in filled.rglob("*.jpg"))
    assert "Retention deleted 1 old shot" in cli("run", clip, "-o", filled, "--keep-gigabytes", (size - 1) / 1e9).out
    assert stored(filled) == newest
