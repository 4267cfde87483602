"""The choosing of shots, on scenes made of the demo's two portraits."""

import copy
import gc
import weakref

import cv2
import numpy as np
import pytest

import bestshot
from bestshot.core.pixels import as_grey
from bestshot.video.frame import ArrayFrame
from examples.demo import place
from models.eyes.patches import lowered
from tests.tools import play, scene


def dimmed(image, gain):
    return cv2.convertScaleAbs(image, alpha=gain)


def test_one_file_twice_gives_equal_results(clip):
    assert [shot.record() for shot in bestshot.select(clip)] == [shot.record() for shot in bestshot.select(clip)]


def test_two_selectors_share_no_id(portraits):
    first, second = (play(lambda t: scene((portraits[0], 200, 180)), 1) for _ in range(2))
    assert first[0].id != second[0].id and first[0].quality == second[0].quality


def test_a_whole_face_beats_one_cut_by_the_edge(portraits):
    (shot,) = play(lambda t: scene((portraits[1], -20 + 170 * t, 180)), 4)
    assert 0 < shot.box[0] < 640 - shot.box[2] and not any("cheek" in name for name in shot.attributes["occluded"])


def leaning(image, degrees):
    return cv2.warpAffine(
        image, cv2.getRotationMatrix2D((320, 180), degrees, 1), (640, 360), borderMode=cv2.BORDER_REFLECT
    )


@pytest.mark.parametrize("person", [0, 1])
def test_a_rocking_head_is_taken_upright(portraits, person):
    (shot,) = play(lambda t: leaning(scene((portraits[person], 320, 180)), 30 * np.cos(3 * t)), 2)
    assert abs(30 * np.cos(3 * shot.time)) <= 12


def test_a_leaning_head_still_beats_a_far_poorer_upright_one(portraits):
    plain = scene((portraits[1], 320, 180))
    (shot,) = play(lambda t: leaning(plain, 20) if t < 1 else cv2.GaussianBlur(plain, (0, 0), 4), 2)
    assert shot.time < 1


def blinking(image):
    """With the lids drawn down over both eyes."""
    (right, left), closed = bestshot.score(image).landmarks[:2], as_grey(image)
    along = np.linspace(-1, 1, 9)
    for eye in (right, left):
        lids = [np.column_stack([0.23 * along, side * (1 - along**2)]) for side in (-0.08, 0.08)]
        closed = lowered(closed, *(eye + lid * np.linalg.norm(left - right) for lid in lids), 1)
    return closed


@pytest.mark.parametrize("person", [0, 1])
def test_open_eyes_beat_a_slightly_sharper_blink(portraits, person):
    plain = scene((portraits[person], 320, 180, 1.5))
    closed, soft = blinking(plain), cv2.GaussianBlur(as_grey(plain), (0, 0), 0.8)
    assert bestshot.score(closed).attributes["eyes_open"] < 50
    (shot,) = play(lambda t: soft if 0.75 < t < 1.25 else closed, 2)
    assert 0.75 < shot.time < 1.25 and shot.attributes["eyes_open"] > 75


def test_a_crop_without_a_neighbour_is_preferred(portraits):
    shots = play(lambda t: scene((portraits[0], 290 + 90 * t, 180), (portraits[1], 200, 180)), 2, margin=0.8)
    assert min(shots, key=lambda shot: shot.box[0]).time > 0.3


def test_a_person_who_stands_still_for_five_minutes(portraits):
    plain = scene((portraits[1], 320, 180))
    hidden, dip, dark = plain.copy(), dimmed(plain, 0.3), dimmed(plain, 0.02)
    hidden[:, 220:420] = 70

    def frame_at(time):
        if time < 1:
            return scene((portraits[1], 220 + 100 * time, 180))
        return hidden if 10 < time % 40 < 12 else dip if 20 < time % 40 < 23 else dark if 30 < time % 40 < 31 else plain

    (shot,) = play(frame_at, 300, fps=5)
    assert shot.last_seen > 299


@pytest.mark.parametrize("live", [False, True])
def test_a_portrait_on_the_wall_is_reported_once(portraits, live):
    wall = scene((portraits[0], 320, 170, 0.7))
    covered = wall.copy()
    covered[:, 220:420] = 70

    def frame_at(time):
        image = (covered if 5 < time % 20 < 15 else wall).copy()
        if 16 < time < 19:
            place(image, portraits[1], 200 * (time - 16) + 20, 190)
        return image

    shots = play(frame_at, 70, live=live)
    assert len({shot.id for shot in shots}) == 2


def test_someone_who_comes_back_to_the_same_spot_is_a_new_visit(portraits):
    def frame_at(time):
        return scene((portraits[1], min(200 + 100 * (time % 10), 320), 180)) if time % 10 < 4 else scene()

    assert len(play(frame_at, 20)) == 2


def test_a_switch_to_noisy_infrared_keeps_the_track(portraits):
    rng = np.random.default_rng(0)

    def frame_at(time):
        image = scene((portraits[1], 150 + 60 * time, 180))
        return (
            image
            if time < 2
            else (image[..., 2] * 0.5 + 30 + rng.normal(0, 7, (360, 640))).clip(0, 255).astype(np.uint8)
        )

    (shot,) = play(frame_at, 5)
    assert shot.last_seen > 4.7


@pytest.mark.parametrize(("scale", "size"), [(0.47, (1920, 1080)), (3.6, (640, 360)), (8, (1920, 1080))])
def test_faces_from_32_px_to_the_whole_frame(portraits, scale, size):
    image = scene((portraits[1], size[0] / 2, size[1] / 2 + 32 * scale, scale), size=size)
    (shot,) = play(lambda t: image, 1)
    assert shot.box[2] == pytest.approx(73 * scale, rel=0.2)


def test_another_person_in_the_same_place_is_another_visit(portraits):
    assert len(play(lambda t: scene((portraits[t > 2], 300 + 10 * t, 180 + 10 * (t > 2))), 4)) == 2


def test_twins_side_by_side_are_two_people(portraits):
    assert len(play(lambda t: scene((portraits[1], 150 + 20 * t, 180), (portraits[1], 330 + 20 * t, 180)), 3)) == 2


def test_people_who_cross_keep_their_tracks(portraits):
    shots = play(lambda t: scene((portraits[0], 100 + 110 * t, 180), (portraits[1], 540 - 110 * t, 190)), 4)
    assert [(shot.first_seen, shot.last_seen) for shot in shots] == [(0, 3.9)] * 2


def test_a_jerky_pan_at_five_frames_a_second(portraits):
    wide = cv2.resize(np.random.default_rng(0).integers(40, 200, (30, 80, 3), np.uint8), (1000, 360))
    place(wide, portraits[1], 500, 180)
    (shot,) = play(lambda t: wide[:, int(180 + 150 * np.sin(5 * t)) :][:, :640], 4, fps=5)
    assert len(shot.trace) >= 18


def test_frames_that_share_a_timestamp_are_still_searched(portraits):
    selector = bestshot.Selector()
    results = [selector.update(scene((portraits[1], 200 + n, 180)), 0) for n in range(50)]
    assert sum(result.faces is not None for result in results) == 20 and selector.flush()[0].time == 0


def test_live_events(portraits):
    def frame_at(time):
        return scene((cv2.GaussianBlur(portraits[1], (0, 0), max(4 - 2 * time, 0.1)), 200 + 20 * time, 180))

    selector = bestshot.Selector(live=True)
    events = [(n / 10, shot) for n in range(40) for shot in selector.update(frame_at(n / 10), n / 10)]
    assert events[0][0] <= 0.7 and selector.advance(5) == []
    shots = [shot for _, shot in events] + selector.advance(8)
    assert [shot.event for shot in shots] == ["early", *["update"] * (len(shots) - 2), "final"] and len(shots) > 2
    assert [shot.revision for shot in shots] == list(range(1, len(shots) + 1)) and len({shot.id for shot in shots}) == 1
    assert np.diff([shot.quality for shot in shots[:-1]]).min() >= 5 and selector.flush() == []


def test_the_users_own_detections(portraits):
    selector, image = bestshot.Selector(), scene((portraits[1], 200, 180))
    boxes = [[163, 105, 73, 90], [400, 100, 80, 100], [900, 0, 50, 50]]
    for n in range(4):
        selector.update(image, n / 10, bestshot.Detections(boxes, track=[1 + n // 2, 5, 6]))
    shots = selector.flush()
    assert sorted(list(shot.box) for shot in shots) == [boxes[0], boxes[0], boxes[1]]
    assert min(shots, key=lambda shot: shot.quality).box[0] == 400


def test_a_reused_buffer_does_not_spoil_the_shot(portraits):
    selector, image = bestshot.Selector(), scene((portraits[1], 200, 180))
    expected = image.copy()
    selector.update(image, 0)
    image[:] = 0
    assert (selector.flush()[0].scene == expected).all()


def test_people_who_leave_together_take_one_scene_at_a_time(portraits):
    selector = bestshot.Selector()
    for n in range(5):
        selector.update(scene((portraits[0], 150, 180), (portraits[1], 450, 180)), n / 10)
    shots = selector.advance(60).drain()
    first = weakref.ref(next(shots).scene)
    assert first() is None and len(list(shots)) == 1


def test_a_shot_can_pass_to_another_process(clip):
    shot = next(bestshot.select(clip))
    assert (copy.deepcopy(shot).scene == shot.scene).all() and shot.scene is shot.scene


def test_a_result_says_what_the_call_found(portraits):
    selector, small = bestshot.Selector(min_face=100), scene((portraits[1], 200, 180))
    assert selector.update(scene(), 0).idle
    results = [selector.update(small, 1 + n / 20) for n in range(10)]
    assert [result.faces and len(result.faces) for result in results] == [1, None] * 5
    assert not any(result.idle for result in results)
    last = selector.flush()
    assert (last, last.passed_over, last.idle, selector.passed_over) == ([], ["too_small"], True, {"too_small": 1})


@pytest.mark.parametrize("setting", ["recogniser", "model", "detector_model", "rank_by"])
def test_a_missing_model_is_an_error_at_once(clip, setting):
    with pytest.raises(bestshot.SettingsError, match=r"missing\.onnx"):
        bestshot.select(clip, **{setting: "missing.onnx"})


@pytest.mark.parametrize(
    "settings", [{"save_video": True}, {"transport": "udp"}, {"early_quality": 9}, {"top_gap": 2}, {"same_person": 0.4}]
)
def test_a_setting_with_no_effect_is_named(clip, settings):
    for call in (lambda: list(bestshot.select(clip, **settings)), lambda: bestshot.Selector(**settings)):
        with pytest.warns(UserWarning, match=f"{next(iter(settings))} has no effect"):
            call()


def test_memory_per_track_is_constant(portraits):
    class Lazy(ArrayFrame):
        def kept(self):
            return self

    selector, image, alive = bestshot.Selector(top=3, keep_frames=6), scene((portraits[1], 200, 180)), weakref.WeakSet()
    for n in range(400):
        frame = Lazy(dimmed(image, 0.4 + n / 700))
        alive.add(frame)
        selector.update(frame, n / 10)
    gc.collect()
    assert len(alive) <= 5
    (shot,) = selector.flush()
    assert len(shot.kept) == 6 and len(shot.trace) <= 49 and np.diff([kept.time for kept in shot.kept]).max() < 16


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.zeros((9, 9, 3)), 2), "uint8"),
        ((None, 2), "uint8"),
        ((np.zeros((9, 9, 3), np.uint8), 0.5), "must not run backwards"),
        ((np.zeros((9, 9, 3), np.uint8), float("nan")), "finite"),
        ((np.zeros((9, 9, 3), np.uint8), 2, bestshot.Detections([[1, 1, 0, 5]])), "above 0"),
        ((np.zeros((9, 9, 3), np.uint8), 2, bestshot.Detections([[1, 1, 5, 5]] * 1001)), "the limit is 1000"),
    ],
)
def test_wrong_calls_name_the_cause(arguments, cause):
    selector = bestshot.Selector()
    selector.update(np.zeros((1, 1, 3), np.uint8), 1)
    with pytest.raises(ValueError, match=cause):
        selector.update(*arguments)
