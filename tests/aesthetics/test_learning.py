import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config

from bestshot.aesthetics import fitness, protocol
from bestshot.aesthetics.extractors import Recorded, patches
from bestshot.aesthetics.fitting import fit_scorer
from bestshot.aesthetics.genetic import Chromosome
from bestshot.aesthetics.learning import Learner, classes
from bestshot.aesthetics.ratings import Rated


def test_fitnesses_against_values_worked_out_on_paper():
    assert fitness.hinge(np.array([[2, 0.5, 0.5]]), np.array([1, 1, -1])) == pytest.approx([(0 + 0.5 + 1.5) / 3])
    assert fitness.smooth_l1(np.array([[0.5, 3.0]]), np.zeros(2)) == pytest.approx([(0.125 + 2.5) / 2])
    assert fitness.norm_in_norm(np.array([[10.0, 30.0], [1.0, 0.0]]), np.array([0.0, 1.0])) == pytest.approx([0, 1])
    assert fitness.ranking(np.array([[0.0, 1.0], [1.0, 0.0], [4.0, 4.0]]), np.array([0, 1])) == pytest.approx(
        [0, 2, np.inf]
    )


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(0, 4)), max_size=15))
def test_the_ranking_fitness_equals_a_sum_over_pairs(rows):
    predicted, truth = np.array([*rows, (0, 0), (1, 1)], float).T
    values = fitness.standardised(predicted)
    expected = np.maximum(0, values[None] - values[:, None])[truth[:, None] > truth[None]].mean()
    assert fitness.ranking(predicted[None], truth) == pytest.approx([expected], abs=1e-9)


@pytest.mark.parametrize("name", fitness.FITNESSES)
def test_a_planted_problem(name):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(400, 60))
    ratings = 5 + features[:, :6].sum(axis=1) / 2 + rng.normal(0, 0.3, 400)
    truth = classes(ratings) if name == "hinge" else ratings
    model, history = Learner([features[:300]], truth[:300], name == "hinge").genetic(name, 0)
    assert len(history) == (202 if name == "hinge" else 252)
    assert history[-1] < history[0] and (np.diff(history) <= 1e-6).all()
    used = np.abs(model.mask * model.weights)
    assert model.mask[:6].all() and not model.mask[6:].all() and used[:6].min() > 2 * used[6:].mean()
    predicted = model.predict(features[300:])
    assert (
        (np.sign(predicted) == truth[300:]).mean() > 0.75
        if name == "hinge"
        else np.abs(predicted - truth[300:]).mean() < 0.4
    )


def test_the_median_split():
    assert classes(np.array([4, 1, 3, 2])).tolist() == [1, -1, 1, -1]
    assert classes(np.array([7, 7, 7, 2])).tolist() == [1, 1, 1, -1]


def test_metrics():
    assert protocol.metrics(np.array([1, 1, -1, 1]), np.array([1, -1, -1, 1]), True) == {"gcr": 0.75, "f1": 0.8}
    assert protocol.metrics(np.array([1, 2, 9]), np.array([1, 2, 3]), False) == pytest.approx(
        {"plcc": 8 / 76**0.5, "srocc": 1}
    )


def test_nothing_is_learnt_from_a_test_fold():
    rng = np.random.default_rng(0)
    people = np.arange(200) // 5
    blocks = [rng.normal(size=(40, 100))[people] + rng.normal(0, 0.1, (200, 100)) for _ in range(3)]
    ratings, methods = rng.normal(size=40)[people], [protocol.Method(False, (0, 1, 2), None)]
    (by_image,) = protocol.cross_validate(Rated(blocks, ratings, None), methods, 1, 0)
    (by_person,) = protocol.cross_validate(Rated(blocks, ratings, people), methods, 1, 0)
    assert by_image.record()["plcc"] > 0.9 and by_person.record()["plcc"] < 0.35


@pytest.mark.parametrize(("shape", "count"), [((96, 96), 1), ((300, 400), 4), ((4000, 6000), 6), ((2, 5000), 3)])
def test_patches(shape, count):
    assert [patch.shape for patch in patches(np.zeros(shape, np.uint8))] == [(227, 227)] * count


def test_the_method_that_wins_on_held_out_ratings_is_kept(monkeypatch):
    rng = np.random.default_rng(0)
    features, extractors = rng.normal(size=(45, 60)), [Recorded.model_construct()]
    rated, truth = Rated([features], features[:, 0], None), np.eye(60)[0]
    for weights, kept in ((truth, "norm-in-norm"), (-truth, "svm")):
        monkeypatch.setattr(Learner, "genetic", lambda *_, w=weights: (Chromosome(w != 0, w, 0.0), []))
        with parallel_config(backend="threading"):
            scorer, contest = fit_scorer(rated, extractors, "face", None, 0)
        assert scorer.fitness == kept and abs(contest.genetic) == pytest.approx(1) and scorer.weights[0] > 0
