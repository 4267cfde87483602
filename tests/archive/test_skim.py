"""`--skim`, on two minutes with three visitors, one of whom comes and goes between two key frames."""

import re

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bestshot
from bestshot.archive.plan import Stretch, common, outside, union
from tests.archive.recorder import FPS, NAMED, Recorder, encoded
from tests.tools import ffmpeg, on_a_wall, stored

WALKS, GLANCE, SECONDS = (31, 92.5), 60.6, 120


def frames(faces):
    rng = np.random.default_rng(0)
    noises = rng.integers(0, 5, (7, 360, 640, 1), np.uint8).repeat(3, axis=3)
    for number in range(FPS * SECONDS):
        image, time = on_a_wall() + np.uint8(number / FPS / 10), number / FPS
        for face, entry in zip(faces, WALKS, strict=False):
            if 0 <= time - entry < 3.6:
                x = round(20 + 130 * (time - entry))
                image[130:250, x : x + 96] = face
        if 0 <= time - GLANCE < 0.9:
            image[130:250, 300:396] = faces[2]
        image = cv2.putText(image, f"08:{time // 60:02.0f}:{int(time) % 60:02}", (20, 25), 0, 0.6, (255,) * 3, 2)
        yield cv2.add(image, noises[number % 7])


@pytest.fixture(scope="module")
def hallway(strangers, tmp_path_factory):
    return encoded(frames(strangers), tmp_path_factory.mktemp("hallway") / "hallway.ts", gop=20)


def entries(shots):
    return sorted(round(shot["first_seen"]) for shot in shots)


def said(result):
    seconds, gap = re.search(r"(\d+) s of it skimmed, with at most ([\d.]+) s", result.out).groups()
    return int(seconds), float(gap)


def test_a_later_plain_run_reads_just_what_was_skimmed(cli, hallway, out, decoded):
    first = cli("run", hallway, "-o", out, "--skim")
    walkers, (seconds, gap) = stored(out), said(first)
    assert first.status == 0 and entries(walkers) == pytest.approx(WALKS, abs=1)
    assert seconds > 70 and gap == 2 and len(decoded) == pytest.approx(FPS * (SECONDS - seconds), abs=15)
    assert "already done (" in cli("run", hallway, "-o", out, "--skim").out
    decoded.clear()
    second = cli("run", hallway, "-o", out)
    assert "1 new visit" in second.out and "other settings" not in second.out
    assert entries(stored(out)) == pytest.approx([31, 61, 92.5], abs=1) and len(decoded) < FPS * (seconds + 25)
    assert "already done (" in cli("run", hallway, "-o", out).out
    assert cli("run", hallway, "-o", out, "--skim", "--replace").status == 0 and len(stored(out)) == 3


@pytest.mark.parametrize(
    ("name", "options", "gap"),
    [
        ("open.mp4", "-c:v libx265 -x265-params log-level=none:keyint=20:scenecut=0:bframes=3:b-adapt=0", 2),
        ("reordered.mkv", "-c:v libx264 -g 30 -bf 2", 3),
        ("rare.mp4", "-c:v libx264 -g 70", 4),
        ("raw.h264", "-c:v libx264 -g 5", 1),
    ],
)
def test_shots_keep_their_frames_and_times(hallway, tmp_path, name, options, gap):
    ffmpeg("-i", hallway, "-ss", 65, "-preset", "ultrafast", "-sc_threshold", 0, *options.split(), tmp_path / name)
    with pytest.warns(UserWarning, match=f"of it skimmed, with at most {gap}.0 s"):
        (skimmed,) = bestshot.select(tmp_path / name, skim=True)
    (plain,) = bestshot.select(tmp_path / name)
    assert (skimmed.frame, skimmed.time) == (plain.frame, plain.time)


def test_segments_are_skimmed_and_then_read_in_full(cli, hallway, tmp_path, out):
    recorder = Recorder(hallway, tmp_path / "cctv")
    for since in (0, 40, 80):
        recorder.export(since, since + 40)
    assert said(cli("run", recorder.folder, *NAMED, "-o", out, "--skim"))[0] > 55 and len(stored(out)) == 2
    assert "1 new visit" in cli("run", recorder.folder, *NAMED, "-o", out).out
    assert "already done" in cli("run", recorder.folder, *NAMED, "-o", out).out and len(stored(out)) == 3


def test_it_says_when_it_could_skim_nothing(cli, clip, out):
    assert "nothing was skimmed" in cli("run", clip, "-o", out, "--skim").out and len(stored(out)) == 2


stretches = st.lists(st.builds(Stretch, st.integers(0, 30), st.integers(0, 30))).map(union)


@given(stretches, stretches)
def test_stretches_intersect_as_sets_do(some, others):
    def seconds(each):
        return {second for since, until in each for second in range(since, until)}

    assert seconds(common(some, others)) == seconds(some) & seconds(others)
    assert seconds(common(some, outside(others))) == seconds(some) - seconds(others)
