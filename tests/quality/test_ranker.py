from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bestshot
from bestshot.core.align import TEMPLATE, alignment, to_image, warp
from bestshot.inference.manifest import MANIFEST
from bestshot.pipeline.models import load_models
from bestshot.pipeline.stills import score_image
from bestshot.quality import regions
from bestshot.quality.ranker import Ranker
from bestshot.training import degrade


def assess(image, cropped=False):
    return score_image(load_models(bestshot.Settings()), np.ascontiguousarray(image), cropped).assessment


@given(st.floats(0.3, 6), st.floats(-3, 3))
def test_alignment_puts_a_landmark_on_the_template(scale, angle):
    turn = scale * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    landmarks = (TEMPLATE - 56) @ turn + 500
    matrix = alignment(landmarks)
    assert to_image(matrix, TEMPLATE) == pytest.approx(landmarks)
    y, x = np.mgrid[:1000, :1000] + 0.5
    spot = (255 * np.exp(-((x - landmarks[0, 0]) ** 2 + (y - landmarks[0, 1]) ** 2) / (5 * scale) ** 2)).astype(
        np.uint8
    )
    moments = cv2.moments(warp(spot, matrix))
    assert np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5 == pytest.approx(TEMPLATE[0], abs=0.2)


def test_there_are_23_regions_in_mirror_pairs():
    assert len(regions.NAMES) == 23
    assert regions.CENTRES[regions.MIRRORED] * (-1, 1) + (112, 0) == pytest.approx(regions.CENTRES)


@pytest.mark.parametrize("person", [0, 1])
def test_each_fault_lowers_the_quality_and_shows_in_its_attribute(portraits, person):
    image = portraits[person]
    clean, blurred, dark = assess(image), assess(degrade.defocus(image, 2.5)), assess(degrade.tone(image, 0.12))
    assert blurred.quality < clean.quality - 10 and blurred.sharpness < 40 < 60 < clean.sharpness
    assert dark.quality < clean.quality and dark.light < 40 < 60 < clean.light
    assert "mouth" not in clean.attributes["occluded"] and clean.face > 0.9


def test_hidden_regions_are_named(portraits):
    covered = portraits[1].copy()
    covered[102:140, 55:145] = 200
    masked, cut = assess(covered), assess(portraits[1][:, :108])
    assert "mouth" in masked.attributes["occluded"] and "left eye" not in masked.attributes["occluded"]
    assert "left cheek" in cut.attributes["occluded"] and "right eye" not in cut.attributes["occluded"]
    assert max(masked.quality, cut.quality) < assess(portraits[1]).quality - 10


def test_roll_is_clockwise(portraits):
    leaning = cv2.warpAffine(portraits[1], cv2.getRotationMatrix2D((100, 90), -20, 1), (200, 250))
    assert assess(leaning).pose[2] - assess(portraits[1]).pose[2] == pytest.approx(20, abs=6)


def test_scores_do_not_saturate_into_ties(portraits):
    scores = [
        assess(degrade.defocus(portraits[0][40:160, 45:155], sigma), True).quality for sigma in np.linspace(0.4, 15, 40)
    ]
    assert len(set(scores)) == 40 and 0 < min(scores) < 15 < 60 < max(scores) < 100


def test_the_8_bit_ranker_agrees_with_the_one_it_was_made_from(portraits):
    models, exact = load_models(bestshot.Settings()), Ranker(MANIFEST["ranker"].path())
    images = [degrade.defocus(portrait, blur) for portrait in portraits for blur in (0.3, 1, 2, 3)]
    quick, slow = (
        np.array([score_image(replace(models, ranker=ranker), image, False).assessment.quality for image in images])
        for ranker in (models.ranker, exact)
    )
    assert 0 < np.abs(quick - slow).max() < 2 and np.ptp(slow) > 30


@given(st.floats(40, 700), st.floats(-50, 300))
def test_a_rough_window_shows_the_same_place(side, corner):
    image = np.zeros((1100, 1100), np.uint8)
    middle = corner + 60 + side / 2
    cv2.circle(image, (round(16 * (middle - 0.5)),) * 2, round(16 * side / 5), 255, -1, cv2.LINE_AA, 4)
    moments = cv2.moments(warp(image, np.eye(2, 3), 96, (corner + 60, corner + 60, side), rough=True))
    assert np.array([moments["m10"], moments["m01"]]) / moments["m00"] == pytest.approx([47.5, 47.5], abs=0.4)
