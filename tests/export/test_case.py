"""What is handed over."""

import json
import shutil
import subprocess
import zipfile
from datetime import datetime, time

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bestshot
from bestshot.core.text import short_names
from bestshot.core.times import parse_time
from tests.tools import ffmpeg, program, stored


def unpacked(cli, out, folder, *flags, status=0):
    result = cli("export", out, "-o", folder.with_suffix(".zip"), *flags)
    assert result.status == status, result.err
    zipfile.ZipFile(folder.with_suffix(".zip")).extractall(folder)
    checked = subprocess.run([program("sha256sum"), "-c", "SHA256SUMS"], cwd=folder, capture_output=True, check=True)
    assert checked.stdout.count(b"OK") == sum(path.is_file() for path in folder.rglob("*")) - 1
    return [json.loads(line) for line in (folder / "shots.jsonl").read_text().splitlines()]


def frames(path):
    with av.open(path) as container:
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in container.decode(video=0)]


def at(clip, seconds):
    return min(frames(clip), key=lambda timed: abs(timed[0] - seconds))[1]


@pytest.mark.parametrize(
    ("suffix", "encoding"),
    [
        ("mp4", "-c:v libx264 -preset veryfast"),
        ("mkv", "-c:v libx264 -preset veryfast"),
        ("ts", "-c:v libx265 -preset ultrafast -x265-params log-level=none:open-gop=0"),
        ("h264", "-preset ultrafast"),
        ("avi", "-c:v mjpeg -q:v 3"),
    ],
)
def test_the_stated_frame_of_the_original_shows_the_same_face(cli, clip, out, tmp_path, suffix, encoding):
    (tmp_path / "door").mkdir()
    for start, length in ((0, 3), (3, 4)):
        ffmpeg(
            "-ss",
            start,
            "-t",
            length,
            "-i",
            clip,
            *encoding.split(),
            "-g",
            20,
            tmp_path / "door" / f"20260501_08000{start}.{suffix}",
        )
    dating = ("--name-time", "%Y%m%d_%H%M%S", "--timezone", "Europe/Berlin", "--clock-offset", -90)
    assert cli("run", tmp_path / "door", "--join", *dating, "-o", out).status == 0
    (shot,) = unpacked(cli, out, tmp_path / "case", "--since", "2026-05-01 07:58:34")
    video = shot["video"]
    assert subprocess.check_output(["sha256sum", video["path"]], text=True).split()[0] == video["sha256"]
    frame, (x, y, width, height) = frames(video["path"])[video["frame"]][1], map(round, shot["box"])
    assert cv2.PSNR(frame, cv2.imread(str(tmp_path / "case" / shot["scene"]))) > 35
    there = frame[max(y - height, 0) : y + 2 * height, max(x - width, 0) : x + 2 * width]
    assert bestshot.embed(there) @ bestshot.embed(tmp_path / "case" / shot["face"]) > 0.8
    copy = tmp_path / "case" / shot["clip"]["path"]
    assert shot["clip"]["copied"] and len(frames(copy)) == 175 and np.array_equal(at(copy, shot["clip"]["time"]), frame)
    page = (tmp_path / "case" / "index.html").read_text()
    assert all(text in page for text in ("Europe/Berlin (UTC+02:00)", "-90 s", video["sha256"], "ranker-int8.onnx@"))


def test_a_clip_from_deep_in_a_long_file_is_the_right_one(cli, clip, out, tmp_path):
    lead = "scale=320:180,fps=10,tpad=start_duration=130:color=gray"
    ffmpeg(
        "-t", 2.4, "-i", clip, "-vf", lead, "-c:v", "libx264", "-preset", "ultrafast", "-g", 20, tmp_path / "long.ts"
    )
    assert cli("run", tmp_path / "long.ts", "-o", out, "--min-face", 20).status == 0
    (shot,) = unpacked(cli, out, tmp_path / "case")
    copy = tmp_path / "case" / shot["clip"]["path"]
    assert 50 < len(frames(copy)) < 80 and np.array_equal(
        at(copy, shot["clip"]["time"]), frames(tmp_path / "long.ts")[shot["frame"]][1]
    )


def test_an_excluded_zone_is_black_in_a_turned_clip(cli, clip, out, tmp_path):
    ffmpeg("-i", clip, "-t", 2.4, "-vf", "transpose=2", tmp_path / "side.mp4")
    (tmp_path / "site.yaml").write_text("zones: {exclude: [[[0.8, 0], [1, 0], [1, 1], [0.8, 1]]]}")
    assert cli("run", tmp_path / "side.mp4", "-o", out, "--config", tmp_path / "site.yaml").status == 0
    (shot,) = unpacked(cli, out, tmp_path / "case")
    pictures = [picture for _, picture in frames(tmp_path / "case" / shot["clip"]["path"])]
    assert not shot["clip"]["copied"] and shot["turn"] == 90 and len(pictures) == 60
    assert all(picture[:, 520:].max() < 12 and picture[:, :500].mean() > 60 for picture in pictures)


def test_what_is_missing_or_changed_is_said_by_every_export(cli, clip, out, tmp_path):
    shutil.copy(clip, path := tmp_path / "door.mp4")
    first, second = cli("run", path, "-o", out, "--json").records
    (out / first["face"]).unlink()
    for name in ("a.html", "a.png", "a.zip"):
        result = cli("export", out, "-o", tmp_path / name)
        assert result.status == 1 and first["face"] in result.err and (tmp_path / name).exists()
    path.write_bytes(path.read_bytes()[:-1] + b"x")
    (shot,) = unpacked(cli, out, tmp_path / "case", "--id", second["id"], status=1)
    assert (shot["video"]["state"], shot["clip"]) == ("changed", None)
    assert "has changed since it was read" in (tmp_path / "case" / "index.html").read_text()
    shutil.copy(clip, tmp_path / "moved.mp4")
    cli("run", tmp_path / "moved.mp4", "-o", out)
    assert unpacked(cli, out, tmp_path / "again", "--id", second["id"])[0]["video"]["path"].endswith("moved.mp4")


def test_a_case_says_who_made_each_match(cli, clip, filled, tmp_path):
    ffmpeg("-i", clip, "-t", 2.4, tmp_path / "again.mp4")
    cli("run", tmp_path / "again.mp4", "-o", filled, "--start", "2026-05-02T08:00:00Z", "--timezone", "Asia/Tokyo")
    cli("people", filled)
    shots = unpacked(cli, filled, tmp_path / "case", "--person", stored(filled)[0]["person"])
    assert [shot["matched_by"]["person"] for shot in shots] == [None, "machine"]
    assert cli("export", filled, "-o", tmp_path / "a.html").status == 0
    report = (tmp_path / "a.html").read_text()
    assert all(text in report for text in ("Asia/Tokyo (UTC+09:00)", "2026-05-02 17:00:0", "(machine match)"))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--since 2026-05-01T08:00:03.2 --until 2026-05-01T08:00:03.3", [0, 1]),
        ("--since 2026-05-01t10:00:05+02:00", [1]),
        ("--until 1.5.2026", [0, 1]),
        ("--until 2026/04/30", []),
        ("--since 23:00 --until 08:00:01", [0]),
        ("--since 08:00:06 --until 08:00:06", [1]),
        ("--since 2026-05-01 --until 8:00:01", [0]),
    ],
)
def test_a_visit_counts_if_any_part_of_it_is_in_the_range(cli, filled, flags, expected):
    assert cli("export", filled, "--format", "jsonl", *flags.split()).records == [stored(filled)[n] for n in expected]


def test_a_filter_that_cannot_be_meant_is_refused(cli, filled):
    wrong = {"--since 01/05/2026": "day or the month", "--since 2026-05-02 --until 2026-05-01": "ends before"}
    for flags, said in (
        wrong | {"--person Ada": "there is no", "--id x": "there is no", "--until noon": "no time"}
    ).items():
        result = cli("export", filled, *flags.split())
        assert result.status == 2 and said in result.err


@given(
    st.datetimes(datetime(1990, 1, 1)),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S", "%d.%m.%Y %H:%M:%S", " %Y/%m/%d  %H:%M:%S"]),
)
def test_times_are_read_in_any_spelling(moment, spelling):
    assert parse_time(moment.strftime(spelling)) == moment.replace(microsecond=0)
    assert parse_time(f"{moment.hour}:{moment.minute:02}") == time(moment.hour, moment.minute)


@given(st.sets(st.lists(st.sampled_from(["a", "b", "stream1", "", "rtsp:/"]), min_size=1, max_size=4).map("/".join)))
def test_short_names_tell_sources_apart(names):
    assert len(set(short_names(names).values())) == len(names)
