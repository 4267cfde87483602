"""Through a real broker."""

import json
import signal
from collections import defaultdict
from contextlib import contextmanager

import paho.mqtt.client as paho
import pytest

from eval.rtsp import RtspServer
from tests.tools import Running, ffmpeg, free_port, listening, program, started, stored, wait_for


@contextmanager
def broker(folder, port, settings=""):
    """Gives every payload so far, by topic."""
    (folder / "broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n{settings}\n")
    messages, client = defaultdict(list), paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.on_message = lambda _c, _d, message: messages[message.topic].append(message.payload)
    client.on_subscribe = lambda *details: messages["subscribed"]
    with started(program("mosquitto"), "-c", folder / "broker.conf"):
        wait_for(lambda: listening(port))
        client.connect("127.0.0.1", port)
        client.subscribe("#", 1)
        client.loop_start()
        wait_for(lambda: messages)
        yield messages
        client.loop_stop()


def test_events_wait_for_the_broker(cli, clip, out, tmp_path):
    port = free_port()
    (tmp_path / "site.yaml").write_text(json.dumps({"mqtt": f"mqtt://127.0.0.1:{port}", "files": {"lobby": str(clip)}}))
    command = ("run", "--config", tmp_path / "site.yaml", "-o", out)
    assert "2 events left" in cli(*command).out
    with broker(tmp_path, port) as messages:
        assert cli(*command).status == 0
        wait_for(lambda: len(messages["bestshot/lobby/event"]) == 2)
    assert [json.loads(event) for event in messages["bestshot/lobby/event"]] == stored(out)
    assert messages["bestshot/lobby/face"] == [(out / shot["face"]).read_bytes() for shot in stored(out)]


@pytest.mark.parametrize("limit", ["message_size_limit", "max_packet_size"])
def test_an_event_that_is_too_large_blocks_no_other(cli, clip, filled, tmp_path, limit):
    port, sizes = free_port(), [(filled / shot["face"]).stat().st_size for shot in stored(filled)]
    with broker(tmp_path, port, f"{limit} {sum(sizes) // 2}") as messages:
        result = cli("run", clip, "-o", filled, "--replace", "--mqtt", f"mqtt://127.0.0.1:{port}")
        wait_for(lambda: any(topic.endswith("/event") for topic in list(messages)))
    assert "0 events left for the next run, 1 rejected" in result.out


def test_home_assistant_gets_finals_names_and_each_cameras_availability(cli, clip, out, tmp_path):
    program("mediamtx")
    ffmpeg("-i", clip, "-t", 3, "-bf", 0, "-g", 10, tmp_path / "stream.mp4")
    port = free_port()
    with RtspServer(tmp_path) as server, broker(tmp_path, port) as messages:
        server.start().publish(tmp_path / "stream.mp4", loop=True)
        mqtt, cameras = f"mqtt://127.0.0.1:{port}", {"door": server.url(), "yard": server.url("none")}
        (tmp_path / "site.yaml").write_text(
            json.dumps({"mqtt": {"url": mqtt, "events": ["final"]}, "cameras": cameras})
        )
        with Running("run", "--config", tmp_path / "site.yaml", "-o", out, "--json") as run:
            wait_for(lambda: run.events("early") and messages["bestshot/door/status"][-1:] == [b"online"])
            assert cli("run", clip, "-o", tmp_path / "files", "--mqtt", mqtt).status == 0
            assert messages["bestshot/status"] == [b"online"] and messages["bestshot/yard/status"] == [b"offline"]
            server.kill()
            wait_for(lambda: messages["bestshot/door/event"] and messages["bestshot/door/status"][-1] == b"offline")
            server.start().publish(tmp_path / "stream.mp4")
            wait_for(lambda: messages["bestshot/door/status"][-1] == b"online")
            run.end(signal.SIGKILL)
        wait_for(lambda: messages["bestshot/door/status"][-1] == messages["bestshot/status"][-1] == b"offline")
    assert {json.loads(event)["event"] for event in messages["bestshot/door/event"]} == {"final"}
    person = json.loads(messages["homeassistant/sensor/bestshot_door/person/config"][0])
    assert (person["state_topic"], person["availability_topic"]) == ("bestshot/door/event", "bestshot/door/status")
    assert "value_json.name" in person["value_template"]
    face = json.loads(messages["homeassistant/image/bestshot_door/face/config"][0])
    assert len(messages[face["image_topic"]]) == len(messages["bestshot/door/event"])
