"""Deleted means deleted, and labels outlast a replacement."""

import json

import pytest

from bestshot import SourceError
from bestshot.archive import reader
from bestshot.store.store import Store
from bestshot.video.file import VideoFile
from tests.archive.recorder import EVERYONE, NAMED, people, seconds
from tests.tools import copied, ffmpeg, rows, stored


def delete(folder, person_seen_at):
    (shot,) = [shot for shot in stored(folder) if abs(seconds(shot, "first_seen") - person_seen_at) < 0.35]
    with Store(folder) as store:
        store.shots.delete([shot["id"]])
    return shot


def without(*gone):
    return [person for person in EVERYONE if person not in gone]


@pytest.mark.parametrize("gone", [False, True], ids=["with its file", "with its file gone"])
def test_a_visit_in_progress_stays_deleted(cli, recorder, out, gone):
    path = recorder.export(0, 15)
    cli("run", recorder.folder, *NAMED, "-o", out)
    delete(out, 12.7)
    if gone:
        path.unlink()
    recorder.export(15, 30)
    assert "1 face left out, having been deleted" in cli("run", recorder.folder, *NAMED, "-o", out).out
    assert people(out) == without(4) and len(list(out.glob("*/faces/*"))) <= 9 + 1


@pytest.mark.parametrize(
    "flags", [(), ("--follow-rate", 4, "--min-face", 50, "--scan-rate", 2), ("--aspect", "2:1"), ("--fps", 20)]
)
def test_it_stays_deleted_through_a_replacement(cli, recorder, out, flags):
    path = recorder.export(0, 30)
    cli("run", path, "-o", out)
    doomed = [delete(out, time)["id"] for time in (4.4, 23.6)]
    result = cli("run", path, "-o", out, "--replace", *flags, "--json")
    assert result.records == stored(out) and len(result.records) == 8 == len(list(out.glob("*/faces/*")))
    assert not {shot["id"] for shot in result.records} & set(doomed) and "2 faces left out" in result.err


def test_a_replacement_keeps_the_shots_of_footage_that_is_gone(cli, recorder, out):
    first, _ = recorder.export(0, 15), recorder.export(15, 30)
    cli("run", recorder.folder, *NAMED, "-o", out)
    first.unlink()
    assert cli("run", recorder.folder, *NAMED, "-o", out, "--replace", "--margin", 0).status == 0
    assert people(out) == EVERYONE
    cli("run", recorder.folder, *NAMED, "-o", out, "--replace", "--min-quality", 99)
    assert people(out)[:4] == [0, 1, 2, 3] and 7 not in people(out)


def label(folder, index):
    shot_id, detail = rows(folder, "SELECT id, detail FROM shots ORDER BY seq")[index]
    frames = [kept["frame"] for kept in json.loads(detail)["kept"]]
    rows(folder, "INSERT INTO marks VALUES (?, 'A', ?, ?)", shot_id, str(frames[2:3]), str(frames[-2:-1]))
    return shot_id


def test_labels_are_carried_over_where_their_frames_remain(cli, recorder, out):
    path = recorder.export(0, 10)
    cli("run", path, "-o", out, "--keep-frames", 8)
    label(out, 1)
    marks = rows(out, "SELECT * FROM marks")
    assert cli("run", path, "-o", out, "--keep-frames", 8, "--margin", 0, "--replace").status == 0
    assert rows(out, "SELECT * FROM marks") == marks and [shot["revision"] for shot in stored(out)] == [2] * 4
    assert cli("export", out, "--format", "tracks", "-o", out.parent / "tracks").status == 0


@pytest.mark.parametrize("flags", [(), ("--min-quality", 99), ("--min-face", 300)])
def test_otherwise_the_labelled_shot_is_kept(cli, recorder, out, flags):
    path = recorder.export(0, 10)
    cli("run", path, "-o", out, "--keep-frames", 8)
    label(out, 1)
    marks, before = rows(out, "SELECT * FROM marks"), stored(out)[1]
    result = cli("run", path, "-o", out, "--replace", *flags)
    assert result.status == 0 and "1 face left with the old shot" in result.out
    assert (
        rows(out, "SELECT * FROM marks") == marks and before in stored(out) and len(stored(out)) == (1 if flags else 4)
    )
    assert cli("export", out, "--format", "tracks", "-o", out.parent / "tracks").status == 0


def test_a_deletion_outlasts_another_turn_of_the_picture(cli, recorder, out, tmp_path):
    """The faces' turn is relative to the metadata's, and that of the setting is not."""
    ffmpeg("-i", recorder.export(0, 10), "-vf", "transpose=2", "-preset", "ultrafast", tmp_path / "side.mp4")
    path = copied(tmp_path / "side.mp4", tmp_path / "a.mp4", lambda stream: stream.set_display_rotation(180))
    cli("run", path, "-o", out)
    delete(out, 2.3)
    assert cli("run", path, "-o", out, "--replace", "--rotate", 90).status == 0 and people(out) == [0, 2, 3]


def test_a_share_that_fails_during_a_replacement_loses_no_shot(cli, recorder, out, monkeypatch):
    recorder.export(0, 10), (failing := recorder.export(10, 30))
    cli("run", recorder.folder, *NAMED, "-o", out)

    def opened(path, *options):
        if path == failing:
            raise SourceError(f"{path}: Stale file handle")
        return VideoFile(path, *options)

    with monkeypatch.context() as patch:
        patch.setattr(reader, "VideoFile", opened)
        assert "Stale file handle" in cli("run", recorder.folder, *NAMED, "-o", out, "--replace").err
    assert people(out) == EVERYONE
    assert cli("run", recorder.folder, *NAMED, "-o", out).status == 0 and people(out) == EVERYONE
