import cv2
import numpy as np
import pytest

import bestshot
from bestshot.video.file import VideoFile
from examples import demo
from tests.tools import ffmpeg

CAMERA = "-preset veryfast -g 25 -sc_threshold 0"


@pytest.fixture(scope="module")
def long_clip(clip, tmp_path_factory):
    """525 frames of a camera's kind, and the same with B-frames."""
    folder = tmp_path_factory.mktemp("long")
    for name, between in (("camera", 0), ("reordered", 3)):
        ffmpeg("-stream_loop", 2, "-i", clip, "-s", "320x180", *CAMERA.split(), "-bf", between, folder / f"{name}.mp4")
    return folder


@pytest.mark.parametrize("threads", [1, 2, 3])
@pytest.mark.parametrize("name", ["camera.mp4", "camera.ts", "camera.h264", "reordered.mp4", "reordered.ts"])
def test_a_draft_can_always_be_had_in_full(long_clip, tmp_path, name, threads):
    path = tmp_path / name
    ffmpeg("-i", long_clip / f"{path.stem}.mp4", "-c", "copy", path)
    with VideoFile(path) as video:
        expected = [(frame.grey.tobytes(), time) for frame, time, _ in video.frames()]
    wakings, rough, repeated, full = {0, 137, 138, 272, 400}, [], [], set()
    with VideoFile(path, threads=threads, preview_gap=0.3) as video:
        for frame, time, number in video.frames():
            pixels, true_time = expected[number]
            rough += [number] * (frame.grey.tobytes() != pixels)
            repeated += [number] * frame.repeated
            full |= set() if frame.preview else {number}
            assert time == true_time and (frame.preview or frame.grey.tobytes() == pixels)
            video.idle = number not in wakings
    assert wakings < full and number == len(expected) - 1
    assert rough == [*range(125, 138), *range(250, 273), *range(375, 401)] and not video.damage.problems()
    assert repeated == ([*range(269, 273), *range(394, 400)] if name in ("camera.mp4", "camera.ts") else [])


def test_no_reordered_picture_is_left_undecoded_though_its_timestamps_look_in_order(long_clip, tmp_path):
    ffmpeg("-i", long_clip / "reordered.mp4", "-c", "copy", "-bsf:v", "setts=pts=DTS", tmp_path / "a.ts")
    with VideoFile(tmp_path / "a.ts", preview_gap=0.3) as video:
        video.idle = True
        frames = [(frame.preview, frame.repeated) for frame, *_ in video.frames()]
    assert set(frames) == {(False, False), (True, False)}


def test_a_glance_is_found_wherever_it_falls_among_the_drafts(portraits, tmp_path):
    wall = cv2.resize(demo.lobby(640, 360), (320, 180))
    visited = wall.copy()
    demo.place(visited, portraits[0], 160, 90, 0.8)
    starts = 160 + np.arange(25) * 226  # one at each place between two IDRs
    images = (visited if ((starts <= n) & (n < starts + 10)).any() else wall for n in range(starts[-1] + 30))
    ffmpeg("-i", demo.write_clip(tmp_path / "a.mp4", images), *CAMERA.split(), "-bf", 0, tmp_path / "b.mp4")
    frames = np.array([shot.frame for shot in bestshot.select(tmp_path / "b.mp4")])
    assert len(frames) == 25 and ((starts <= frames) & (frames < starts + 10)).all()
