"""Folders that change between runs."""

import os
import shutil
from pathlib import Path

import cv2
import pytest

import bestshot
from tests.archive.recorder import EVERYONE, NAMED, START, encoded, people, seconds, visits
from tests.tools import ffmpeg, on_a_wall, rows, stored

STARTED = ("--join", "--start", START.isoformat())


def test_a_file_that_grows(cli, footage, out, tmp_path, decoded):
    content, path = footage.read_bytes(), tmp_path / "door.ts"
    for share in (0.2, 0.55, 1):
        decoded.clear()
        path.write_bytes(content[: round(share * len(content))])
        result = cli("run", path, "-o", out)
    assert result.status == 0 and people(out) == EVERYONE and len(decoded) < 200
    assert "new visits in" in result.out and "10 in all" in result.out
    (tmp_path / "older copy.ts").write_bytes(content[: len(content) // 3])
    assert "already done as" in cli("run", tmp_path / "older copy.ts", "-o", out).out


def test_a_visits_start_is_put_right_when_growth_shows_an_overlap(cli, recorder, out):
    recorder.export(17, 22)
    for until in (17.6, 18):  # by their names, files that overlap by less than a second follow each other
        recorder.export(12, until, "%Y%m%d_%H%M%S.ts")
        assert cli("run", recorder.folder, *NAMED, "-o", out).status == 0
    assert people(out) == [4, 5, 6] and visits(out)[-1][:2] == pytest.approx((17, 20.4), abs=0.21)


def test_a_file_whose_header_is_written_anew_as_it_grows(cli, recorder, out):
    for until in (6, 15, 30):
        assert cli("run", recorder.export(0, until, "door.mkv"), "-o", out).status == 0
    assert people(out) == EVERYONE and len({shot["source"] for shot in stored(out)}) == 1


@pytest.mark.parametrize("flags", [NAMED, STARTED, ("--join",)], ids=["named", "started", "undated"])
def test_segments_come_and_the_oldest_go(cli, recorder, out, decoded, flags):
    paths = []
    for since in range(0, 30, 5):
        decoded.clear()
        paths.append(recorder.export(since, since + 5))
        if len(paths) > 2:
            paths[-3].unlink()
        assert cli("run", recorder.folder, *flags, "-o", out).status == 0
        assert decoded.count(paths[-1].name) == 50 and (since != 10 or len(decoded) <= 50 + 50)
    assert people(out) == EVERYONE and len({shot["source"] for shot in stored(out)}) == 1


def test_only_a_second_before_a_quiet_join_is_read_again(cli, recorder, out, decoded):
    recorder.export(0, 12)
    cli("run", recorder.folder, *NAMED, "--max-gap", 2, "-o", out)
    decoded.clear()
    recorder.export(12, 30)
    cli("run", recorder.folder, *NAMED, "--max-gap", 2, "-o", out)
    assert len(decoded) == 180 + 10


@pytest.mark.parametrize("order", [(0, 6, 15, 25), (25, 15, 6, 0), (6, 25, 0, 15)])
def test_a_visit_goes_on_over_a_join_whose_other_side_is_gone(cli, recorder, out, order):
    for since in order:
        path = recorder.export(since, {0: 6, 6: 15, 15: 25, 25: 30}[since])
        assert cli("run", recorder.folder, *NAMED, "-o", out).status == 0
        path.unlink()
    assert people(out) == EVERYONE and all(3 <= last - first <= 3.6 for first, last, *_ in visits(out)[:-1])


def test_a_late_segment_with_no_date_moves_those_after_it(cli, recorder, out):
    for since in (15, 25, 0, 6):
        recorder.export(since, {0: 6, 6: 15, 15: 25, 25: 30}[since], f"part{since}.mp4")
        assert cli("run", recorder.folder, *STARTED, "-o", out).status == 0
    assert people(out) == EVERYONE
    for shot in stored(out):
        assert seconds(shot) == pytest.approx(int(Path(shot["video"]["path"]).stem[4:]) + shot["video"]["time"])


@pytest.mark.parametrize("again", [False, True], ids=["copied", "encoded again"])
@pytest.mark.parametrize("flags", [NAMED, ("--join",)], ids=["named", "metadata"])
def test_overlapping_exports(cli, recorder, out, tmp_path, flags, again):
    for since, until in ((0, 11), (3, 16), (14, 30)):
        path = recorder.export(since, until, dated=True)
        if again:
            ffmpeg("-i", path, "-map_metadata", 0, "-crf", 20 + since, "-preset", "ultrafast", tmp_path / "a.mp4")
            (tmp_path / "a.mp4").replace(path)
    result = cli("run", recorder.folder, *flags, "-o", out)
    assert people(out) == EVERYONE and "in 30 s of video" in result.out and "read once" in result.out


def test_an_overlap_is_aligned_by_its_pictures(cli, footage, recorder, out):
    recorder.export(0, 16)
    ffmpeg("-i", footage, "-ss", 13.8, "-preset", "ultrafast", recorder.folder / "20260501_080020.mp4")
    assert "in 30 s of video" in cli("run", recorder.folder, *NAMED, "-o", out).out
    assert len(stored(out)) == 10 and max(shot["last_seen"] for shot in stored(out)) == pytest.approx(29.9, abs=0.01)


def test_segments_with_one_creation_time_all_follow_each_other(cli, footage, recorder, out):
    cutting = "-c copy -f segment -segment_time 2 -reset_timestamps 1".split()
    ffmpeg("-i", footage, "-metadata", f"creation_time={START.isoformat()}", *cutting, recorder.folder / "%d.mp4")
    assert cli("run", recorder.folder, "--join", "-o", out).status == 0 and people(out) == EVERYONE


@pytest.mark.parametrize(
    ("names", "pattern", "sources"),
    [
        (("ch01_{}", "ch02_{}"), "{camera}_{}", ["ch01", "ch02"]),
        (("ch01_{}", "ch02_{}"), "{}", ["cctv/ch01", "cctv/ch02"]),
        (("back_{}", "front_{}"), "{}", ["cctv", "cctv/front"]),
        (("%Y-%m-%d/%H/door/%M.%S", "%Y-%m-%d/%H/yard/%M.%S"), "%Y-%m-%d/%H/{camera}/%M.%S.mp4", ["door", "yard"]),
    ],
)
def test_two_cameras_in_one_folder(cli, recorder, out, monkeypatch, names, pattern, sources):
    monkeypatch.chdir(recorder.folder.parent)
    first, second, pattern = (text.replace("{}", "%Y%m%d_%H%M%S") for text in (*names, pattern))
    for since, until in ((0, 6), (6, 10)):
        path, other = recorder.export(since, until, f"{first}.mp4"), recorder.export(since, until, f"{second}.mp4")
        recorder.export(since + 12, until + 12, "other.mp4").replace(other)
        result = cli("run", "cctv", "--join", "--name-time", pattern, "--timezone", "UTC", "-o", out)
        assert result.status == 0 and path.exists()
    assert rows(out, "SELECT source, count(*) FROM shots GROUP BY 1") == [(sources[0], 4), (sources[1], 3)]


def test_a_gap_in_the_metadata_counts_beside_a_start(cli, recorder, out):
    recorder.export(0, 10, "a.mp4", dated=True), recorder.export(20, 30, "b.mp4", dated=True)
    result = cli("run", recorder.folder, *STARTED, "-o", out)
    assert people(out) == [0, 1, 2, 3, 6, 7, 8, 9] and "in 20 s of video" in result.out
    last = stored(out)[-1]
    assert last["video"] == {
        "path": str(recorder.folder / "b.mp4"),
        "frame": last["frame"] - 100,
        "time": pytest.approx(last["time"] - 20),
    }


@pytest.mark.parametrize(
    ("name", "cause"), [("20260501_080012x.mp4", "index"), ("copy.mp4", "no time"), ("20261025_023000.mp4", "clocks")]
)
def test_a_stray_file_is_named_and_the_rest_is_read(cli, recorder, out, name, cause):
    recorder.export(0, 6), recorder.export(6, 30)
    stray = recorder.export(0, 3, name)
    if cause == "index":
        stray.write_bytes(stray.read_bytes()[:5000])
    result = cli("run", recorder.folder, *NAMED[:-1], "Europe/Berlin", "-o", out)
    assert result.status == 1 and name in result.err and cause in result.err and len(stored(out)) == 10


def test_a_segment_that_could_not_be_read_is_read_when_it_can(cli, recorder, out):
    recorder.export(0, 6, "1.mp4"), recorder.export(15, 30, "3.mp4"), (recorder.folder / "2.mp4").touch()
    assert cli("run", recorder.folder, *STARTED, "-o", out).status == 1 and stored(out)[-1]["recorded_at"] is None
    recorder.export(6, 15, "2.mp4")
    assert cli("run", recorder.folder, *STARTED, "-o", out).status == 0 and people(out) == EVERYONE
    assert all(shot["recorded_at"] for shot in stored(out))


def test_a_recorders_clock_is_corrected(cli, recorder, out):
    recorder.export(0, 5)
    shot = cli("run", recorder.folder, *NAMED, "--clock-offset", -90, "-o", out, "--json").records[0]
    assert seconds(shot) == pytest.approx(shot["time"] - 90) and shot["clock_offset"] == -90


def test_a_folder_that_has_moved_or_been_touched_is_not_read_again(cli, recorder, out, tmp_path, decoded):
    recorder.export(0, 6), recorder.export(6, 15)
    cli("run", recorder.folder, *NAMED, "-o", out)
    decoded.clear()
    recorder.folder = recorder.folder.rename(tmp_path / "elsewhere")
    os.utime(next(recorder.folder.iterdir()))
    assert "already done as" in cli("run", recorder.folder, "--join", "-o", out).out and not decoded
    recorder.export(15, 30)
    assert cli("run", recorder.folder, *NAMED, "-o", out).status == 0 and people(out) == EVERYONE


def test_files_that_were_read_alone_are_not_stored_again_when_joined(cli, recorder, out):
    recorder.export(0, 10), recorder.export(10, 21)
    cli("run", recorder.folder, *NAMED[1:], "-o", out)
    last = recorder.export(21, 30)
    assert cli("run", recorder.folder, *NAMED, "-o", out).status == 0 and people(out) == EVERYONE
    assert "already done" in cli("run", last, "-o", out).out


def test_a_folder_that_is_used_again_is_another_source(cli, recorder, out):
    for stretches in (((0, 5), (5, 10)), ((12, 16), (16, 21))):
        for index, stretch in enumerate(stretches):
            recorder.export(*stretch, f"{index}.mp4")
        cli("run", recorder.folder, "--join", "-o", out)
    assert rows(out, "SELECT count(*) FROM shots GROUP BY source ORDER BY source") == [(4,), (3,)]


def test_two_files_of_one_name_are_two_sources(cli, recorder, out, monkeypatch):
    for folder, stretch in (("monday", (0, 10)), ("tuesday", (12, 21))):
        monkeypatch.chdir(recorder.export(*stretch, f"{folder}/door.mp4").parent)
        cli("run", "door.mp4", "-o", out)
    assert rows(out, "SELECT source, count(*) FROM shots GROUP BY 1") == [("door.mp4", 4), ("door.mp4 (2)", 3)]


def test_the_output_folder_may_be_the_archive(cli, recorder):
    recorder.export(0, 10)
    cli("run", recorder.folder, "-o", recorder.folder, "--save-video")
    recorder.export(12, 21, "tuesday/a.mp4"), recorder.export(22, 30, ".trash/b.mp4")
    result = cli("run", recorder.folder, "-o", recorder.folder)
    assert (result.status, len(stored(recorder.folder))) == (0, 7) and ".trash" in result.out


def test_a_folder_of_snapshots_that_grows(cli, strangers, out, tmp_path):
    (folder := tmp_path / "snapshots").mkdir()
    for batch in ((3, 4, 5), (6, 7), (0, 1, 2)):
        for index in batch:
            cv2.imwrite(str(folder / f"20260501_08{index:02}07.jpg"), on_a_wall(strangers[index]))
        assert cli("run", folder, "--timezone", "UTC", "-o", out).status == 0
    assert sorted(map(seconds, stored(out))) == [60 * index for index in range(8)]
    assert all(f"08{seconds(shot) / 60:02.0f}07.jpg" in shot["video"]["path"] for shot in stored(out))


def test_a_picture_on_the_wall_is_one_shot_over_many_runs(cli, strangers, recorder, out, tmp_path):
    recorder.footage = encoded((on_a_wall(strangers[0]) for _ in range(600)), tmp_path / "wall.ts")
    events = []
    for since in range(0, 60, 10):
        recorder.export(since, since + 10)
        events += cli("run", recorder.folder, *NAMED, "-o", out, "--json").records
    (shot,) = stored(out)
    assert (shot["first_seen"], shot["last_seen"]) == (0, 59.9) and len(events) <= 3


def test_many_single_files_are_passed_over_together(cli, recorder, out, decoded):
    for index in range(22):
        recorder.export(index, index + 1)
    cli("run", recorder.folder, "-o", out)
    decoded.clear()
    new = recorder.export(24, 26)
    assert "22 files already done with other settings" in cli("run", recorder.folder, "-o", out, "--top", 2).out
    assert set(decoded) == {new.name}


def test_select_joins_and_splits_alike(recorder):
    for since, until in ((0, 11), (3, 16), (14, 30)):
        shutil.copy(path := recorder.export(since, until, "a_%Y%m%d_%H%M%S.mp4"), path.with_stem(f"b{path.stem[1:]}"))
    with pytest.warns(match="were read once"):
        shots = list(bestshot.select(recorder.folder, name_time="{camera}_%Y%m%d_%H%M%S", timezone="UTC"))
    assert [shot.source for shot in shots] == ["a"] * 10 + ["b"] * 10 and len({shot.id for shot in shots}) == 20


def test_two_people_who_were_joined_over_a_missing_segment_are_told_apart(cli, strangers, recorder, out, tmp_path):
    """The second is the first's double, so only the missing footage shows that one left and the other came."""
    face = strangers[0]
    blurred = cv2.blur(face, (5, 5))
    images = (on_a_wall(blurred if number < 50 else face if number >= 110 else None) for number in range(160))
    recorder.footage = encoded(images, tmp_path / "till.ts")
    recorder.export(0, 4, "1.mp4"), recorder.export(12, 16, "3.mp4")
    cli("run", recorder.folder, "--join", "-o", out)
    assert len(stored(out)) == 1
    (recorder.folder / "3.mp4").unlink(), recorder.export(4, 12, "2.mp4")
    cli("run", recorder.folder, "--join", "-o", out)
    assert sorted((shot["first_seen"], shot["last_seen"]) for shot in stored(out)) == [(0, 4.9), (11, 15.9)]
