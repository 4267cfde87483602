import csv
import io
import json
import random
import shutil
import signal
import stat
import subprocess
import sys
import time

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from bestshot import Selector
from bestshot.inference.manifest import MANIFEST
from bestshot.store.migrate import FORMAT
from tests.tools import Running, ffmpeg, rows, stored, wait_for

KEYS = (
    "event id revision source frame time first_seen last_seen recorded_at box quality attributes face scene"
).split()


@pytest.fixture(scope="module")
def long_clip(clip, tmp_path_factory):
    """The demo ten times over, with pauses in which everyone has gone: twenty visits."""
    folder = tmp_path_factory.mktemp("long")
    ffmpeg("-i", clip, "-vf", "tpad=stop_duration=3:color=gray", "-preset", "ultrafast", folder / "once.mp4")
    ffmpeg("-stream_loop", 9, "-i", folder / "once.mp4", "-c", "copy", folder / "long.mp4")
    return folder / "long.mp4"


def assert_whole(folder, tidy=True):
    assert rows(folder, "PRAGMA integrity_check") == [("ok",)]
    named = {folder / shot[kind] for shot in stored(folder) for kind in ("face", "scene")}
    for path in named:
        Image.open(path).load()
    assert not tidy or named == {path for path in folder.glob("*/*/*") if path.is_file()}


def test_one_shot_for_each_person(cli, clip, out):
    result = cli("run", clip, "-o", out, "--json")
    assert result.status == 0 and f"Found 2 visits. The shots are in {out}" in result.err
    assert result.records == stored(out) and all(set(KEYS) <= set(shot) for shot in result.records)
    for shot in result.records:
        assert (
            shot["first_seen"] <= shot["time"] == pytest.approx(shot["frame"] / 25)
            and shot["time"] <= shot["last_seen"]
        )
        assert Image.open(out / shot["face"]).size == pytest.approx(np.array(shot["box"][2:]) * 1.8, abs=2)
        assert Image.open(out / shot["scene"]).size == (640, 360)
    assert stat.S_IMODE(out.stat().st_mode) == 0o700 and rows(out, "PRAGMA user_version") == [(FORMAT,)]


def test_what_is_kept_follows_the_settings(cli, clip, out):
    for shot in cli("run", clip, "-o", out, "--json", "--no-scene", "--aligned", "--top", 3).records:
        pictures = [shot, *shot["runners_up"]]
        assert shot["scene"] is None and len(pictures) == 3
        assert np.diff(sorted(picture["time"] for picture in pictures)).min() >= 0.5
        assert [picture["quality"] for picture in pictures] == sorted((p["quality"] for p in pictures), reverse=True)
        assert all(Image.open(out / picture["aligned"]).size == (112, 112) for picture in pictures)


@pytest.mark.parametrize(
    ("flags", "cause"), [(("--min-face", 110), "2 faces seen but too small"), (("--min-quality", 99), "2 faces below")]
)
def test_a_miss_does_not_look_like_nobody_came(cli, clip, out, flags, cause):
    result = cli("run", clip, "-o", out, *flags)
    assert result.status == 0 and "0 visits" in result.out and cause in result.out


def test_bad_files_get_a_line_each_and_the_rest_is_done(cli, clip, out, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "words.txt").write_text("not a video " * 900)
    ffmpeg("-f", "lavfi", "-i", "sine=d=1", tmp_path / "sound.wav")
    result = cli(
        "run", *(tmp_path / name for name in ("missing.mp4", "empty.mp4", "words.txt", "sound.wav")), clip, "-o", out
    )
    assert result.status == 1 and "Found 2 visits" in result.out
    causes = (
        "missing.mp4: no such file",
        "empty.mp4: the file is empty",
        "words.txt: not a video",
        "sound.wav: it holds no video",
    )
    assert all(cause in line for cause, line in zip(causes, result.err.splitlines(), strict=True))


def test_files_are_known_by_their_content(cli, clip, out, tmp_path):
    path = shutil.copy(clip, tmp_path / "export.mp4")
    first = cli("run", path, clip, "-o", out, "--json")
    again = cli("run", clip, "-o", out, "--json", "--top", 2)
    assert len(first.records) == 2 and (again.status, again.records) == (0, [])
    assert "already done" in again.err and "with other settings" in again.err
    ffmpeg("-i", clip, "-t", 2, path)
    assert len(cli("run", path, "-o", out, "--json").records) == 1 and len(stored(out)) == 3
    assert [shot["id"] for shot in cli("run", clip, "-o", tmp_path / "other", "--json").records] == [
        s["id"] for s in first.records
    ]


def test_replacing(cli, clip, out):
    before = cli("run", clip, "-o", out, "--json").records
    after = cli("run", clip, "-o", out, "--json", "--replace", "--margin", 0).records
    assert stored(out) == after and [shot["revision"] for shot in before + after] == [1, 1, 2, 2]
    assert_whole(out)


def test_a_killed_run_is_completed_without_duplicates(cli, long_clip, out, tmp_path):
    expected = cli("run", long_clip, "-o", tmp_path / "unbroken", "--json").records
    assert len(expected) == 20
    for pause in random.Random(0).sample(range(60), 3):
        with Running("run", long_clip, "-o", out, "--json") as run:
            wait_for(run.events)
            time.sleep(pause / 1000)
        assert_whole(out, tidy=False)
    assert "use those, or --replace" in cli("run", long_clip, "-o", out, "--top", 2).err
    assert cli("run", long_clip, "-o", out).status == 0 and stored(out) == expected
    assert_whole(out)
    with Running("run", long_clip, "-o", out, "--replace", "--margin", 0):
        wait_for(lambda: list(out.glob("*-2/faces/*.jpg")))
    assert cli("run", long_clip, "-o", out).status == 0 and stored(out) == expected
    assert_whole(out)


def test_ctrl_c_on_a_file_says_that_it_is_unfinished(long_clip, out):
    with Running("run", long_clip, "-o", out, "--json") as run:
        wait_for(run.events)
        assert run.end(signal.SIGINT) == 1 and run.said("run the same command to go on") and not run.said("Traceback")


def test_two_runs_share_a_folder(clip, long_clip, out):
    with (
        Running("run", clip, long_clip, "-o", out, "--json") as one,
        Running("run", long_clip, clip, "-o", out, "--json") as two,
    ):
        assert (one.end(), two.end()) == (0, 0)
        assert len(one.out + two.out) == len(stored(out)) == 22
    assert_whole(out)


def test_an_unusable_folder_fails_before_any_work(cli, clip, out):
    out.write_text("a file")
    result = cli("run", clip, "-o", out)
    assert (result.status, result.out) == (1, "") and "not a folder" in result.err


def test_a_store_from_a_newer_release_is_left_alone(cli, clip, filled):
    rows(filled, f"PRAGMA user_version = {FORMAT + 1}")
    assert "newer bestshot" in cli("run", clip, "-o", filled, "--replace").err and len(stored(filled)) == 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--min-face", "big"), "--min-face: Input should be a valid integer"),
        (("--top", 0), "--top: Input should be greater than or equal to 1"),
        (("--detector", "haar"), "'builtin', 'yunet' or 'scrfd'"),
        (("--model", "missing.onnx"), "missing.onnx: no such model file"),
        (("--model", __file__), "not a usable ONNX model"),
        (("--device", "cuda"), "device cuda"),
        (("--nonsense",), "No such option"),
    ],
)
def test_wrong_usage(cli, clip, out, flags, cause):
    result = cli("run", clip, "-o", out, *flags)
    assert result.status == 2 and cause in result.err and len(result.err.splitlines()) == 1 and not out.exists()


def test_tracks_go_out_and_come_back_in_mot_format(cli, clip, out, tmp_path):
    ours = cli("run", clip, "-o", out, "--save-tracks", "--save-video", "--json").records
    (table,), (video,) = out.glob("*/tracks.txt"), out.glob("*/tracks.mp4")
    tracks = np.loadtxt(table, delimiter=",")
    assert set(tracks[:, 1]) == {1, 2}
    assert tracks[tracks[:, 0] == ours[0]["frame"] + 1][0, 2:6] - (1, 1, 0, 0) == pytest.approx(
        ours[0]["box"], abs=0.11
    )
    with av.open(video) as container:
        assert sum(1 for _ in container.decode()) == 175
    tracks[(tracks[:, 1] == 1) & (tracks[:, 0] > 45), 1] = 7
    for ids, people in ((tracks[:, 1], 3), (np.full(len(tracks), -1), 2)):
        np.savetxt(tmp_path / "det.txt", np.column_stack([tracks[:, 0], ids, tracks[:, 2:]]), "%g", ",")
        assert (
            len(cli("run", clip, "-o", out, "--json", "--replace", "--detections", tmp_path / "det.txt").records)
            == people
        )


def test_zones_per_source(cli, clip, out, tmp_path):
    zones = {"include": [[[0, 0], [0.25, 0], [0.25, 1], [0, 1]]], "exclude": [[[0, 0.6], [1, 0.6], [1, 1], [0, 1]]]}
    (tmp_path / "site.yaml").write_text(json.dumps({"files": {"lobby": {"path": str(clip), "zones": zones}}}))
    result = cli(
        "run",
        "--config",
        tmp_path / "site.yaml",
        "-o",
        out,
        "--json",
        "--save-video",
        "--keep-frames",
        5,
        "--margin",
        1,
    )
    (shot,) = result.records
    assert shot["source"] == "lobby" and shot["box"][0] + shot["box"][2] / 2 <= 160
    assert "1 face seen only outside the zones" in result.err
    with av.open(next(out.glob("*/tracks.mp4"))) as container:
        images = [next(container.decode()).to_ndarray(format="bgr24")]
    images += [cv2.imread(str(path)) for path in out.glob("*/*/*.jpg")]
    assert len(images) == 8 and all(image[-12:].max() < 12 for image in images)


def test_repeat_visits_are_grouped_by_a_recogniser(cli, long_clip, out, shared):
    visits = cli(
        "run", long_clip, "-o", out, "--json", "--recogniser", shared / "models" / "mbf_espressif.onnx"
    ).records
    assert [visit["person"] for visit in visits] == [visits[0]["id"], visits[1]["id"]] * 10


def test_exports(cli, clip, out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = shutil.copy(clip, "=1+1 <b>門.mp4")
    shots = cli("run", name, "-o", out, "--json").records
    assert cli("export", out, "--format", "jsonl").records == shots
    assert cli("export", out, "--format", "jsonl", "--min-quality", 99).records == []
    table = list(csv.DictReader(io.StringIO(cli("export", out).out)))
    assert [(row["source"], float(row["quality"])) for row in table] == [
        (f"'{name}", shot["quality"]) for shot in shots
    ]
    for file in ("a.csv", "a.html", "a.jpg"):
        assert cli("export", out, "-o", file).status == 0
    page = (tmp_path / "a.html").read_text()
    assert page.count("data:image/jpeg") == 2 and "&lt;b&gt;門" in page and "<b>門" not in page
    assert cv2.imread("a.jpg").std() > 30 and (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbfid,")
    assert "no shots.db" in cli("export", tmp_path).err and cli("export", out, "--source", "typo").status == 2


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        ("--help", "numpy pydantic"),
        ("run --help", "numpy"),
        ("score {image}", "filterpy lap av"),
        ("run {clip} -o {out}", "torch onnx"),
    ],
)
def test_commands_import_only_what_they_need(clip, out, portraits, tmp_path, arguments, absent):
    cv2.imwrite(str(tmp_path / "a.png"), portraits[0])
    arguments = arguments.format(clip=clip, out=out, image=tmp_path / "a.png").split()
    log = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bestshot", *arguments], capture_output=True, text=True, check=True
    )
    assert not {line.rpartition("| ")[2].strip() for line in log.stderr.splitlines()} & set(absent.split())


def test_other_weights_at_the_same_path_are_said(cli, clip, out, tmp_path):
    model = tmp_path / "own.onnx"
    shutil.copy(MANIFEST["ranker"].path(), model)
    assert cli("run", clip, "-o", out, "--model", model).status == 0
    (detail,), _ = rows(out, "SELECT detail FROM shots")
    assert json.loads(detail)["weights"] == {
        "detector": MANIFEST["detector"].label,
        "eyes": MANIFEST["eyes"].label,
        "recogniser": MANIFEST["recogniser"].label,
        "ranker": f"own.onnx@{MANIFEST['ranker'].sha256[:16]}",
    }
    assert "already done (" in cli("run", clip, "-o", out, "--model", model).out
    shutil.copy(MANIFEST["ranker-int8"].path(), model)
    assert "already done with other weights" in cli("run", clip, "-o", out, "--model", model).out


def test_settings_with_no_effect_are_said(cli, clip, out):
    result = cli("run", clip, "-o", out, "--transport", "udp")
    assert "transport has no effect: no camera is read" in result.err


def test_an_unexpected_fault_ends_only_its_own_source(cli, clip, long_clip, out, monkeypatch):
    update = Selector.update

    def faulty(self, frame, *arguments, **options):
        return {}["oops"] if frame.place.path == long_clip else update(self, frame, *arguments, **options)

    monkeypatch.setattr(Selector, "update", faulty)
    result = cli("run", long_clip, clip, "-o", out, "--workers", 1)
    assert result.status == 1 and "long.mp4: a fault in bestshot (KeyError" in result.err and len(stored(out)) == 2
