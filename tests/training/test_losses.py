"""Each loss against values worked out on paper."""

import math

import pytest
from torch import nan, tensor

from bestshot.training import losses
from bestshot.training.fit import polynomial_rate


def test_pair_hinge():
    assert losses.pair_hinge(tensor([3.0, 1.5, 0.0]), tensor([1.0, 1.0, 2.0])).tolist() == [0, 0.5, 3]


def test_recogniser_margin():
    margins = losses.recogniser_margin(tensor([-1.0, 0.1, 2.0, -1.0]), tensor([True, True, True, False]))
    assert margins.tolist() == pytest.approx([3, 0.8, 0.4, 1])


def test_unlabelled_pairs_add_nothing():
    scores, better = tensor([[0.5, 0.0, 9.0]]), tensor([[[0, 1, 0], [0, 0, 0], [1, 0, 0]]]).bool()
    assert losses.ranking_loss(scores, better).item() == (0.5 + 0) / 2
    assert losses.ranking_loss(scores, better & False).item() == 0


def test_pose_loss():
    found, true = tensor([[20.0, 3.0, -2.0], [5.0, 5.0, 5.0]]), tensor([[0.0, 0.0, 0.0], [nan, nan, nan]])
    assert losses.pose_loss(found, true).item() == pytest.approx((0.05 * 20 + 3 + 2) / 2.05)


def test_occlusion_loss():
    logits, hidden = tensor([[math.log(3)] * 2 + [0.0] * 21]), tensor([[1.0, 0.0, nan] + [1.0] * 20])
    assert losses.occlusion_loss(logits, hidden).item() == pytest.approx(
        math.log(4 / 3) + math.log(4) + 20 * math.log(2)
    )


def test_total():
    parts = {"quality": 1.0, "light": 0.5, "blur": 0.25, "pose": 10.0, "occlusion": 2.0}
    assert losses.total({name: tensor(part) for name, part in parts.items()}).item() == 64 + 24 + 12 + 20 + 8


def test_the_rate_falls_with_the_square():
    assert [polynomial_rate(0.001, done) for done in (0, 0.5, 1)] == [0.001, 0.00025, 0]
