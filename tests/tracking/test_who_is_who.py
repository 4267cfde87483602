"""Nobody is lost because they were taken for someone else, or for a picture."""

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from scipy.optimize import linear_sum_assignment

import bestshot
from bestshot.tracking.parameters import Parameters
from eval import crowd
from examples.demo import place
from tests.tools import ffmpeg, on_a_wall, play, scene


@pytest.mark.parametrize(("pause", "fps"), [(0.4, 10), (0, 10), (0.2, 25), (0.4, 2)])
def test_a_queue_at_a_till(strangers, pause, fps):
    def frame_at(time):
        turn, within = divmod(time + 1e-6, 2 + pause)
        return on_a_wall(strangers[int(turn)] if within < 2 and turn < 24 else None)

    shots = play(frame_at, 24 * (2 + pause), fps, scene=False)
    turns = sorted({int((time + 1e-6) / (2 + pause)) for time in (shot.first_seen, shot.last_seen)} for shot in shots)
    assert len(shots) == 24 and all({turn} in turns for turn in range(24))


def test_someone_who_queues_twice_is_not_a_picture(strangers):
    order = [0, 1, 2, 0, 3, 4, 0]
    assert len(play(lambda time: on_a_wall(strangers[order[int(time / 2)]]), 14)) == 7


@pytest.mark.parametrize("sway", [0, 2])
def test_a_regular_who_stands_still(strangers, sway):
    def frame_at(time):
        return on_a_wall(strangers[5] if time % 20 < 12 else None, 270 + round(sway * np.sin(time)))

    assert len(play(frame_at, 80, fps=5)) == 4


def test_a_picture_that_is_hidden_again_and_again_is_counted(portraits):
    wall = scene((portraits[0], 320, 170, 0.7))
    covered = wall.copy()
    covered[:, 220:420] = 70
    selector = bestshot.Selector()
    shots = [shot for n in range(150) for shot in selector.update(covered if n % 50 > 20 else wall, n / 5)]
    assert len(shots + selector.flush()) == 1 and selector.passed_over == {"picture": 2}


def test_a_finalist_who_is_someone_else_gets_a_shot_of_their_own(strangers, monkeypatch):
    """With every other guard turned off, the track passes to the second person unnoticed."""
    blind = {"verify_after_drop": 9, "verify_gain": 9, "verify_every": 9, "appearance_weight": 0}
    blind |= {"reliable_appearance_weight": 0}
    monkeypatch.setattr("bestshot.pipeline.selector.Parameters", lambda *given: Parameters(*given, **blind))
    poorer, better = cv2.GaussianBlur(strangers[3], (0, 0), 1.5), strangers[-1]
    shots = play(lambda time: on_a_wall(poorer if time < 1 else better), 2)
    assert sorted(shot.time < 1 for shot in shots) == [False, True] and len({shot.id for shot in shots}) == 2


def test_frames_that_an_overloaded_camera_skipped_are_no_absence(portraits):
    for numbered, visits in ((True, 1), (False, 3)):
        selector, shots = bestshot.Selector(live=True), []
        for number in [*range(10), *range(60, 70), *range(120, 130)]:
            image = scene((portraits[1], 100 + 400 * (number // 60 % 2), 180)) if number % 10 else scene()
            shots += selector.update(image, number / 10, number=number if numbered else None)
        assert len({shot.id for shot in shots + selector.flush()}) == visits


@pytest.mark.parametrize(
    ("step", "speed", "least"), [(15, 1, 24), (30, 1, 22), (30, 25, 22)], ids=["2 fps", "1 fps", "time-lapse"]
)
def test_the_crowd_in_few_frames(shared, tmp_path, step, speed, least):
    """At one frame a second, two people are found only while they are narrower than min_face."""
    filters = f"select=not(mod(n\\,{step})),setpts=PTS/{speed}"
    ffmpeg("-i", crowd.clip(), "-vf", filters, "-r", 30 * speed / step, "-crf", 18, "-threads", 3, tmp_path / "few.mp4")
    shots = bestshot.select(tmp_path / "few.mp4")
    assert crowd.count((shot.frame * step, np.array(shot.box)) for shot in shots)[0] >= least


def test_a_lower_limit_only_adds_people(shared):
    path = shared / "data" / "video" / "hikers.mp4"
    usual, lower = (list(bestshot.select(path, min_face=width)) for width in (32, 20))
    # Each visit needs one of its own that is there at its end. A smaller face may be followed for longer.
    unmet = np.array([[not b.first_seen < a.last_seen < b.last_seen + 0.5 for b in lower] for a in usual])
    assert len(lower) >= len(usual) > 5 and not unmet[linear_sum_assignment(unmet)].any()


def test_a_folder_of_snapshots(strangers, tmp_path):
    for number, face in enumerate(strangers):
        cv2.imwrite(str(tmp_path / f"{number}.jpg"), on_a_wall(face))
    assert sorted(shot.frame for shot in bestshot.select(tmp_path)) == list(range(24))


@pytest.mark.parametrize(
    "name", ["door_20260501_0800{:02}", "2026-05-01 08.00.{:02}", "door-17776224{:02}.000-x7", "IMG_{}"]
)
def test_snapshots_are_timed_by_their_names_or_their_exif(portraits, tmp_path, name):
    for number, (person, second) in enumerate([(1, 30), (0, 1), (0, 2), (0, 50)]):
        exif = Image.Exif()
        if name.startswith("IMG"):
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"2026:05:01 08:00:{second:02}"
        image = demo_photo(portraits[person])
        image.save(tmp_path / f"{name.format(number if name.startswith('IMG') else second)}.jpg", exif=exif)
    shots = list(bestshot.select(tmp_path, timezone="UTC"))
    assert [(shot.first_seen, shot.last_seen) for shot in shots] == [(0, 1), (29, 29), (49, 49)]
    assert shots[1].record()["recorded_at"] == "2026-05-01T08:00:30.000Z"


def demo_photo(portrait):
    image = on_a_wall()
    place(image, portrait, 320, 180)
    return Image.fromarray(image[..., ::-1])
