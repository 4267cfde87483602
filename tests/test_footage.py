"""Real footage, with default settings. The figures here are floors: `docs/benchmarks.md` has the measured ones."""

import numpy as np
import pytest

import bestshot
from bestshot.video.file import VideoFile
from eval import crowd
from examples.demo import place
from tests.tools import program


@pytest.mark.parametrize("name", ["as it is", "mirrored", "grey", "1080p"])
def test_the_crowd(shared, tmp_path, name):
    program("ffmpeg")
    copy = crowd.COPIES.get(name, crowd.Copy(""))
    path = crowd.make(copy, tmp_path / "copy.mp4") if copy.filter else crowd.clip()
    people, surplus = crowd.count(copy.to_original(shot.frame, np.array(shot.box)) for shot in bestshot.select(path))
    assert people == 24 and surplus <= 1


@pytest.mark.parametrize(
    ("name", "people"), [("video/david.webm", 1), ("awkward/anamorphic.mp4", 1), ("awkward/no-faces.ts", 0)]
)
def test_clips_of_one_person_or_none(shared, name, people):
    assert len(list(bestshot.select(shared / "data" / name))) == people


def test_among_people_who_walk_away_only_one_who_faces_the_camera_gets_a_shot(shared, portraits):
    selector, shots = bestshot.Selector(), []
    with VideoFile(shared / "data" / "video" / "backs.mp4") as video:
        for frame, time, number in video.frames():
            image = frame.bgr()
            if 700 <= number < 720:
                place(image, portraits[1], 200 + 5 * (number - 700), 200)
            shots += selector.update(image, time)
    (shot,) = shots + selector.flush()
    assert number > 1300 and 700 <= shot.frame < 720


def test_small_faces_are_counted_and_can_be_had(shared):
    path = shared / "data" / "video" / "corridor.gif"
    with pytest.warns(UserWarning, match="2 faces were narrower than min_face"):
        assert list(bestshot.select(path)) == []
    assert len(list(bestshot.select(path, min_face=14))) == 2


def test_the_ranker_on_the_test_tracks(cli, shared):
    (figures,) = cli("eval", shared / "data" / "tracks-test", "--json").records
    assert (figures["tracks"], figures["resampled_by"]) == (350, "person") and figures["pair_accuracy"] >= 0.85
