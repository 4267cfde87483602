"""People, names and search, through the commands."""

import json
import shutil
import sys

import cv2
import numpy as np
import pytest

import bestshot
from bestshot.inference.manifest import MANIFEST
from tests.tools import ffmpeg, rows, scene, stored


@pytest.fixture(scope="module")
def twice(clip, tmp_path_factory):
    """Two files of the same two people."""
    folder = tmp_path_factory.mktemp("twice")
    shutil.copy(clip, folder / "a.mp4")
    ffmpeg("-i", clip, "-vf", "hflip,scale=iw*0.8:-2", folder / "b.mp4")
    return folder


@pytest.fixture
def known(portraits, tmp_path):
    (tmp_path / "known" / "Grace Hopper").mkdir(parents=True)
    cv2.imwrite(str(tmp_path / "known" / "Grace Hopper" / "1.png"), portraits[0])
    return tmp_path / "known"


def groups(records):
    """Each person's visits, by whether they are of the one who comes first."""
    people = {record["person"] for record in records}
    return sorted([record["first_seen"] < 2 for record in records if record["person"] == each] for each in people)


def test_by_default_no_embedding_is_stored_and_visits_are_counted(cli, twice, out):
    assert "Found 4 visits. " in cli("run", twice, "-o", out).out and not rows(out, "SELECT * FROM embeddings")
    assert all(
        record["name"] is None and not {"person", "embedding", "track"} & record.keys() for record in stored(out)
    )


def test_people_across_sources_and_runs(cli, twice, out):
    assert "Found 2 visits by 2 people" in cli("run", twice / "a.mp4", "-o", out, "--people").out
    second = cli("run", twice / "b.mp4", "-o", out, "--people", "--json")
    assert groups(stored(out)) == [[False] * 2, [True] * 2] and second.records == stored(out)[2:]


def test_a_person_survives_the_deletion_of_their_first_shot(cli, twice, clip, out, tmp_path):
    cli("run", twice, "-o", out, "--people", "--workers", 1)
    first = stored(out)[0]
    rows(out, "DELETE FROM embeddings WHERE shot_id = ?", first["id"])
    rows(out, "DELETE FROM shots WHERE id = ?", first["id"])
    ffmpeg("-i", clip, "-t", 2.3, tmp_path / "c.mp4")
    assert cli("run", tmp_path / "c.mp4", "-o", out, "--people", "--json").records[0]["person"] == first["person"]


def test_grouping_afterwards_needs_no_video_and_can_be_forgotten(cli, twice, known, out, tmp_path):
    shutil.copytree(twice, tmp_path / "videos")
    cli("run", tmp_path / "videos", "-o", out)
    before = stored(out)
    shutil.rmtree(tmp_path / "videos")
    listed = cli("people", out, "--known", known, "--json").records
    assert sorted((person["names"], len(person["visits"])) for person in listed) == [([], 2), (["Grace Hopper"], 2)]
    grouped = stored(out)
    assert groups(grouped) == [[False] * 2, [True] * 2]
    assert "4 visits by 2 people" in cli("people", out).out and stored(out) == grouped
    ((vector,), *_) = rows(out, "SELECT vector FROM embeddings")
    assert "Removed 4 embeddings" in cli("people", out, "--forget").out and stored(out) == before
    everything = b"".join(path.read_bytes() for path in out.glob("shots.db*"))
    assert vector[:64] not in everything and b"Hopper" not in everything


def test_a_finished_file_is_grouped_without_being_read_again(cli, twice, out):
    cli("run", twice, "-o", out)
    assert cli("run", twice, "-o", out, "--people").out.count("2 visits by 2 people, already done (") == 2


def test_twins_side_by_side_are_two_people(portraits):
    selector = bestshot.Selector(people=True)
    selector.update(scene((portraits[1], 150, 180), (portraits[1], 450, 180)), 0)
    assert len({shot.person for shot in selector.flush()}) == 2


def test_select_gives_people_and_names(twice, known):
    shots = list(bestshot.select(twice, people=True, known=known))
    assert groups([shot.record() for shot in shots]) == [[False] * 2, [True] * 2]
    assert [shot.name for shot in shots] == ["Grace Hopper", None] * 2


def test_names_store_no_embedding(cli, clip, known, out):
    assert [r["name"] for r in cli("run", clip, "-o", out, "--known", known, "--json").records] == [
        "Grace Hopper",
        None,
    ]
    assert not rows(out, "SELECT * FROM embeddings") and "Grace Hopper" in cli("export", out).out


def test_one_face_under_two_names_gets_neither(clip, known):
    shutil.copytree(known / "Grace Hopper", known / "Her twin")
    assert [shot.name for shot in bestshot.select(clip, known=known)] == [None, None]


def test_photos_that_name_nobody_are_said(cli, clip, known, out, portraits):
    cv2.imwrite(str(known / "Grace Hopper" / "both.png"), scene((portraits[0], 150, 180), (portraits[1], 450, 180)))
    (known / "Ada").mkdir()
    cv2.imwrite(str(known / "Ada" / "wall.png"), scene())
    result = cli("run", clip, "-o", out, "--known", known)
    assert result.status == 2 and "no usable photo of Ada" in result.err and not out.exists()
    assert "both.png: it shows 2 faces" in result.err and "wall.png: no face found" in result.err


@pytest.mark.parametrize("flags", [(), ("--people",)])
def test_find_ranks_the_visits_and_stores_nothing(cli, twice, out, portraits, tmp_path, flags):
    cli("run", twice, "-o", out, *flags)
    before, photo = (stored(out), rows(out, "SELECT * FROM embeddings")), str(tmp_path / "her.png")
    cv2.imwrite(photo, portraits[1])
    found = cli("find", out, photo, "--json", "--top", 3).records
    assert [(r["first_seen"] > 2, r["match"], r["query"]) for r in found] == [(True, True, photo)] * 2 + [
        (False, False, photo)
    ]
    assert found[0]["similarity"] >= found[1]["similarity"] > found[2]["similarity"]
    assert (
        "a.mp4  0:0" in cli("find", out, photo).out and (stored(out), rows(out, "SELECT * FROM embeddings")) == before
    )


def test_find_says_what_is_wrong_with_a_photo_or_a_crop(cli, filled, portraits, tmp_path):
    cv2.imwrite(str(tmp_path / "wall.png"), scene())
    cv2.imwrite(str(tmp_path / "two.png"), scene((portraits[0], 150, 180, 0.7), (portraits[1], 450, 180)))
    (filled / stored(filled)[0]["face"]).unlink()
    result = cli("find", filled, tmp_path / "wall.png", tmp_path / "two.png", "--json")
    assert result.status == 1 and "wall.png: no face found" in result.err and ".jpg: No such file" in result.err
    assert "two.png: 2 faces; took the largest" in result.err and [r["match"] for r in result.records] == [True]


def test_a_recogniser_of_your_own_needs_no_insightface(cli, twice, out, shared, portraits, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "insightface", None)
    own = ("--recogniser", shared / "models" / "mbf_espressif.onnx")
    assert groups(cli("run", twice, "-o", out, "--json", *own).records) == [[False] * 2, [True] * 2]
    cv2.imwrite(str(tmp_path / "her.png"), portraits[0])
    assert [r["match"] for r in cli("find", out, tmp_path / "her.png", "--json", *own).records] == [
        True,
        True,
        False,
        False,
    ]
    assert len(cli("score", tmp_path / "her.png", "--embedding", *own).records[0]["embedding"]) == 512


def test_scoring_and_embedding_an_image(cli, portraits, tmp_path):
    cv2.imwrite(str(tmp_path / "her.png"), portraits[0])
    (record,) = cli("score", tmp_path / "her.png", "--embedding").records
    assert np.linalg.norm(record["embedding"]) == pytest.approx(1, abs=1e-4)
    assert bestshot.score(portraits[0]).quality == record["quality"] == bestshot.score(tmp_path / "her.png").quality
    assert bestshot.embed(portraits[0]) == pytest.approx(record["embedding"], abs=1e-6)
    assert (
        bestshot.embed(portraits[0]) @ bestshot.embed(portraits[1]) < MANIFEST["recogniser"].thresholds["one_in_1000"]
    )
    assert bestshot.score(scene()) is None and bestshot.embed(scene()) is None


def test_the_users_own_track_number_is_kept(portraits):
    selector = bestshot.Selector()
    selector.update(scene((portraits[1], 200, 180)), 0, bestshot.Detections([[163, 105, 73, 90]], track=[0]))
    (shot,) = selector.flush()
    assert shot.track == 0 == json.loads(json.dumps(shot.record()))["track"]
