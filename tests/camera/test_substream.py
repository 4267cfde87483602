"""A main stream that rests while its sub-stream shows no movement."""

import json
import signal

import cv2
import numpy as np
import pytest

from bestshot.video.movement import Movement
from eval import clips
from examples import demo
from tests.tools import Running, ffmpeg, rows, scene, stored, wait_for

STARTS = (4.2, 8.7, 13.2, 17.7)
"""Of visits of 0.4 s, at four phases of a key-frame interval of 2 s."""


def with_clock(image, time):
    return cv2.putText(image, f"12:{int(time) // 60:02}:{int(time) % 60:02}", (20, 24), 0, 0.6, (255, 255, 255), 2)


def test_brief_visits_are_found_whatever_the_substream_does(server, portraits, out, tmp_path):
    def frame(time):
        people = [(portraits[n % 2], 150 + 100 * n, 200, 0.8) for n, at in enumerate(STARTS) if at <= time < at + 0.4]
        return with_clock(scene(*people), time)

    master = demo.write_clip(tmp_path / "master.mp4", map(frame, np.arange(0, 20, 1 / demo.FPS)))
    quick = ("-preset", "ultrafast", "-bf", 0, "-sc_threshold", 0)
    ffmpeg("-i", master, *quick, "-g", 50, tmp_path / "main.mp4")
    ffmpeg("-i", master, *quick, "-g", 1000, tmp_path / "long.mp4")
    ffmpeg("-f", "lavfi", "-i", "smptebars=320x180:10:d=20", *quick, "-g", 10, tmp_path / "bars.mp4")
    streams = {name: tmp_path / f"{name}.mp4" for name in ("main", "long", "bars")}
    streams |= {"late": clips.substream(master, 0.5, "320:180"), "early": clips.substream(master, -0.5, "240:180")}
    pairs = {"late": ("main", "late"), "early": ("main", "early"), "long": ("long", "late")}
    pairs |= {"other": ("main", "bars"), "dead": ("main", "none")}
    cameras = {name: {"url": server.url(main), "substream": server.url(small)} for name, (main, small) in pairs.items()}
    (tmp_path / "site.yaml").write_text(json.dumps({"cameras": cameras, "max_gap": 0.5}))
    server.start(waiting=True)
    with Running("run", "--config", tmp_path / "site.yaml", "-o", out, "--timeout", 20) as run:
        wait_for(lambda: (out / "shots.db").exists() and len(list(out.glob(".locks/*"))) > len(cameras))
        publishers = [server.publish(path, name, loop=False) for name, path in streams.items()]
        assert [publisher.wait(40) for publisher in publishers] == [0] * len(streams)
        assert run.end(signal.SIGTERM) == 0
    statuses = {name: json.loads(status) for name, status in rows(out, "SELECT name, status FROM sources")}
    for name in cameras:
        shots = [shot for shot in stored(out) if shot["source"] == name]
        assert [(shot["size"], round(shot["box"][0] / 100 - 1)) for shot in shots] == [
            ([640, 360], n) for n in range(4)
        ]
    assert statuses["late"]["idle"] > 20 and run.said("early: the sub-stream is in use")
    assert statuses["other"]["idle"] == statuses["dead"]["idle"] == 0
    assert run.said("other: sub-stream: it does not show what the main stream does") and run.said("dead: sub-stream:")


@pytest.mark.parametrize("noise", [0, 6])
def test_a_small_face_is_movement_and_a_clock_or_noise_is_not(portraits, noise):
    movement, rng = Movement(32 / 1920), np.random.default_rng(0)

    def moves(time, *people):
        grey = cv2.cvtColor(with_clock(scene(*people), time), cv2.COLOR_BGR2GRAY)
        return movement.shows_in((grey + rng.normal(0, noise, grey.shape)).clip(0, 255).astype(np.uint8), time, True)

    moments = [time for time in np.arange(40, 75, 0.2) if moves(time)]
    assert max(moments) < 46 and moves(75, (portraits[1], 300, 200, 0.15))


def test_a_substream_is_for_one_camera(cli, clip, out):
    assert "one camera" in cli("run", clip, "-o", out, "--substream", "rtsp://127.0.0.1:9/a").err
    assert "main stream's" in cli("run", "rtsp://127.0.0.1:9/a", "-o", out, "--substream", "rtsp://127.0.0.1:9/a").err
