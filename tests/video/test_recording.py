import shutil
from itertools import pairwise

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bestshot
from bestshot.video.timeline import LiveClock, Timeline
from examples import demo
from tests.tools import ffmpeg


def test_a_folder_of_frames_is_read_in_natural_order(cli, out, tmp_path):
    (tmp_path / "frames").mkdir()
    for number, frame in enumerate(demo.frames(), 1):
        cv2.imwrite(str(tmp_path / "frames" / f"{number}.JPG"), frame)
    (tmp_path / "frames" / "9.JPG").write_bytes(b"broken")
    result = cli("run", tmp_path / "frames", "-o", out, "--json")
    assert len(result.records) == 2 and 33 < result.records[0]["frame"] < 58
    assert result.records[0]["time"] == result.records[0]["frame"] / 25
    assert result.status == 1 and "9.JPG: not an image" in result.err


def test_folders_are_searched_and_stray_files_named(cli, clip, tmp_path):
    (tmp_path / "day" / "night").mkdir(parents=True)
    shutil.copy(clip, tmp_path / "day" / "A.MP4")
    ffmpeg("-i", clip, "-c", "copy", "-f", "mpegts", tmp_path / "day" / "night" / "no suffix")
    (tmp_path / "day" / "notes.txt").write_text("words " * 500)
    cv2.imwrite(str(tmp_path / "day" / "A.jpg"), demo.lobby())
    result = cli("run", tmp_path / "day", "-o", tmp_path / "day" / "shots", "--json")
    assert (result.status, len({shot["id"] for shot in result.records})) == (0, 4)
    assert "notes.txt" in result.err and "A.jpg" in result.err
    again = cli("run", tmp_path / "day", "-o", tmp_path / "day" / "shots", "--json")
    assert (again.status, again.records) == (0, [])


def test_a_person_at_the_join_gets_one_shot(cli, clip, out, tmp_path):
    (tmp_path / "camera").mkdir()
    ffmpeg("-i", clip, "-t", 2, tmp_path / "camera" / "ch1_20260501_080000.mp4")
    ffmpeg("-i", clip, "-ss", 2, tmp_path / "camera" / "ch1_20260501_080002.mp4")
    assert len(list(bestshot.select(tmp_path / "camera"))) == 3
    dated = ("--name-time", "%Y%m%d_%H%M%S", "--timezone", "Europe/Berlin")
    _, second = cli("run", *sorted((tmp_path / "camera").iterdir()), "--join", *dated, "-o", out, "--json").records
    assert second["segment"].endswith("080002.mp4") and second["segment_time"] == pytest.approx(second["time"] - 2)
    assert second["recorded_at"] == f"2026-05-01T06:00:{second['time']:06.3f}Z"
    (tmp_path / "camera" / "ch1_20260501_080002.mp4").rename(tmp_path / "camera" / "ch1_20260501_090000.mp4")
    assert len(cli("run", tmp_path / "camera", "--join", *dated, "-o", out, "--json", "--replace").records) == 3


@pytest.mark.parametrize(
    ("metadata", "settings", "expected"),
    [
        (None, {}, None),
        ("1970-01-01T00:00:05Z", {}, None),
        ("2026-03-04T05:06:00Z", {}, "2026-03-04T05:06"),
        ("2026-03-04T05:06:00Z", {"start": "2026-07-01T10:00+02:00"}, "2026-07-01T08:00"),
        (None, {"start": "2026-01-01 10:00", "timezone": "America/New_York"}, "2026-01-01T15:00"),
    ],
)
def test_the_time_of_day_is_never_guessed(clip, tmp_path, metadata, settings, expected):
    path = tmp_path / "20260101_000000.mp4"
    ffmpeg("-i", clip, "-t", 2, "-c", "copy", *(["-metadata", f"creation_time={metadata}"] if metadata else []), path)
    (shot,) = bestshot.select(path, **settings)
    assert (shot.record()["recorded_at"] or "")[:16] == (expected or "")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"start": "2026-01-01 10:00"}, "needs a time zone"),
        ({"start": "01/02/2026"}, "must be written like"),
        ({"start": "2026-10-25 02:30", "timezone": "Europe/Berlin"}, "the clocks changed"),
        ({"name_time": "%Y%m%d_%H%M", "timezone": "UTC"}, "its name holds no time"),
        ({"name_time": "%H%M", "timezone": "UTC"}, "needs each of"),
    ],
)
def test_an_unclear_start_is_refused(clip, settings, cause):
    with pytest.raises(bestshot.BestshotError, match=cause):
        list(bestshot.select(clip, **settings))


STAMPS = st.lists(st.none() | st.floats(-1e6, 1e6), max_size=40)


@given(STAMPS)
def test_file_times_never_run_backwards(stamps):
    timeline = Timeline(0.04)
    times = [0, *map(timeline.time_of, stamps)]
    assert times == sorted(times)


@given(STAMPS)
def test_live_times_keep_near_the_machines_clock(stamps):
    clock = LiveClock()
    times = [clock.time_of(stamp, 100 + 0.1 * index) for index, stamp in enumerate(stamps)]
    assert all(0 <= later - earlier <= 2.11 for earlier, later in pairwise(times))


def test_live_times_follow_the_timestamps_through_a_burst():
    clock = LiveClock()
    assert [clock.time_of(7 + n / 10, 100) for n in range(3)] == pytest.approx([0, 0.1, 0.2])
    assert clock.monotonic_of(0.2) == pytest.approx(100)
