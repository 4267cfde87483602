from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestshot.evaluation.discard import REMOVED, Comparisons
from bestshot.evaluation.metrics import judge, summarise

TRACKS = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2)), min_size=1, max_size=5)


@given(TRACKS)
def test_a_track_is_right_only_if_every_way_of_breaking_ties_is(frames):
    outcome = judge(*np.array(frames).T)
    orders = [order for order in permutations(frames) if [score for score, _ in order] == sorted(s for s, _ in frames)]
    assert outcome.best == all(order[-1][1] == 2 for order in orders)
    assert outcome.worst == all(order[0][1] == 0 for order in orders)
    pairs = [(a, b) for a, b in combinations(frames, 2) if a[1] != b[1]]
    assert (outcome.pairs, outcome.right_pairs) == (
        len(pairs),
        sum((a[0] - b[0]) * (a[1] - b[1]) > 0 for a, b in pairs),
    )


def test_intervals_widen_when_tracks_cluster_by_person():
    outcomes = [judge(np.array([0, 1] if n < 50 else [1, 0]), np.array([0, 2])) for n in range(100)]
    by_track = summarise(outcomes, [str(n) for n in range(100)])["pair_accuracy"]
    by_person = summarise(outcomes, [str(n // 25) for n in range(100)])["pair_accuracy"]
    assert by_track.value == by_person.value == 0.5
    assert (by_track.low, by_track.high) == pytest.approx((0.4, 0.6), abs=0.02) and by_person.low < 0.3


@pytest.fixture
def dataset(tmp_path):
    frames = "a,1,best,0.9 a,2,normal,0.8 a,3,worst,0.1 b,4,best,0.7 b,5,normal,0.3 c,6,best,0.5 c,7,worst,0.4"
    (tmp_path / "labels.csv").write_text("\n".join(["track,image,label,utility", *frames.split()]))
    (tmp_path / "scores.csv").write_text("\n".join(["image,score", *["1,5", "2,6", "3,1", "4,2", "5,1", "6,3", "7,3"]]))
    return tmp_path


def test_another_scorers_scores(cli, dataset):
    result = cli("eval", dataset, "--scores", dataset / "scores.csv", "--json", "--html", dataset / "wrong.html")
    expected = {"best_shot_accuracy": 1 / 3, "worst_shot_accuracy": 1 / 3, "pair_accuracy": 3 / 5, "regret": 0.2 / 3}
    assert {name: result.records[0][name] for name in expected} == pytest.approx(expected)
    assert [result.records[0][name] for name in ("tracks", "pairs", "tracks_without_worst")] == [3, 5, ["b"]]
    assert (
        "1 tracks have no worst frame" in result.err
        and "c: wrong best and worst shot" in (dataset / "wrong.html").read_text()
    )


def test_a_missing_score_or_image_is_an_error(cli, dataset):
    (dataset / "scores.csv").write_text("image,score\n1,5")
    for flags, cause in ((("--scores", dataset / "scores.csv"), "no score for"), ((), "No such file")):
        result = cli("eval", dataset, *flags)
        assert (result.status, result.out) == (1, "") and cause in result.err


def test_the_discard_curve_agrees_with_a_count_of_every_pair():
    rng = np.random.default_rng(0)
    people, quality = np.arange(600) // 3, rng.random(600)
    embeddings = rng.normal(size=(200, 32))[people] + rng.normal(size=(600, 32)) * (1.2 - quality[:, None])
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    comparisons = Comparisons(embeddings, people)
    curve = comparisons.curve(quality)
    for share, rate in list(zip(REMOVED, curve.verification_rate, strict=True))[::10]:
        kept = np.argsort(quality)[round(600 * share) :]
        first, second = (kept[side] for side in np.triu_indices(len(kept), 1))
        cosines, same = (embeddings[first] * embeddings[second]).sum(axis=1), people[first] == people[second]
        threshold = np.sort(cosines[~same])[::-1][int(1e-4 * (~same).sum())]
        assert rate == pytest.approx((cosines[same] > threshold).mean())
    assert curve.area < comparisons.curve(-quality).area


def test_discarding_from_the_command_line(cli, shared, tmp_path):
    for walk in sorted((shared / "data" / "tracks-train" / "P1E_S1_C1").iterdir()):
        (tmp_path / "people" / walk.name).mkdir(parents=True)
        for image in sorted(walk.glob("*.jpg"))[:18]:
            (tmp_path / "people" / walk.name / image.name).symlink_to(image)
    judge_model = shared / "models" / "edgeface_xs.onnx"
    result = cli(
        "eval", tmp_path / "people", "--discard", judge_model, "--cropped", "--json", "--plot", tmp_path / "a.png"
    )
    rates = result.records[0]["verification_rate"]
    assert rates[-1] > rates[0] and (tmp_path / "a.png").stat().st_size > 5000
