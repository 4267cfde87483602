import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from joblib import parallel_config

from bestshot import SettingsError
from bestshot.aesthetics import genetic
from bestshot.aesthetics.extractors import ROLES, Extractor, Recorded
from bestshot.training import degrade
from examples import demo
from tests.tools import write_edge_network


@pytest.fixture
def rated(tmp_path, portraits, monkeypatch):
    """Forty portraits, rated higher the more blurred they are."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    lines = ["image,score"]
    for number, sigma in enumerate(np.linspace(0.1, 2.5, 40)):
        cv2.imwrite(str(tmp_path / f"{number}.png"), degrade.defocus(portraits[number % 2], sigma))
        lines.append(f"{number}.png,{1 + number / 5}")
    (tmp_path / "ratings.csv").write_text("\n".join(lines) + "\n")
    return tmp_path / "ratings.csv"


@pytest.fixture
def own_extractors(tmp_path):
    write_edge_network(tmp_path / "edges.onnx")
    return ("--quality-model", tmp_path / "edges.onnx", "--aesthetics-model", tmp_path / "edges.onnx")


@pytest.fixture
def backbones():
    try:
        return [Extractor(Recorded.of(role)).network for role in ROLES]
    except SettingsError as error:
        pytest.skip(str(error))


@pytest.mark.usefixtures("backbones")
def test_a_taste_is_learnt_and_changes_the_chosen_frames(cli, clip, rated, tmp_path):
    assert "On held-out ratings: SROCC 0.9" in cli("aesthetics", "fit", rated, "-o", tmp_path / "taste.json").out
    assert [each["role"] for each in json.loads((tmp_path / "taste.json").read_text())["extractors"]] == list(ROLES)
    assert len(list((tmp_path / "cache").rglob("*.npy"))) > 100
    scores = cli(
        "aesthetics", "score", tmp_path / "2.png", tmp_path / "37.png", "--model", tmp_path / "taste.json", "--json"
    )
    assert [record["score"] for record in scores.records] == pytest.approx([1.4, 8.4], abs=1)
    run = ("run", clip, "--json", "--follow-rate", 4)  # so that the five best frames are not all sharp
    usual = cli(*run, "-o", tmp_path / "usual").records
    tasted = cli(*run, "-o", tmp_path / "tasted", "--rank-by", tmp_path / "taste.json").records
    assert len(tasted) == 2 and tasted[0]["attributes"]["sharpness"] < usual[0]["attributes"]["sharpness"]


@pytest.fixture(autouse=True)
def few_generations(monkeypatch):
    """`test_learning.py` runs them all. Other processes would not know of this."""
    monkeypatch.setattr(genetic, "CLASSIFICATION", replace(genetic.CLASSIFICATION, generations=15))
    monkeypatch.setattr(genetic, "REGRESSION", replace(genetic.REGRESSION, generations=15))
    with parallel_config(backend="sequential"):
        yield


def test_evaluation(cli, rated, own_extractors, tmp_path):
    flags = ("--json", "--ablation", "--plot", tmp_path / "scatter.png", *own_extractors)
    records = cli("aesthetics", "eval", rated, "--rounds", 1, *flags).records
    assert [record["method"] for record in records] == ["SVM"] * 7 + ["GA"] + ["SVR"] * 7 + ["GA"]
    assert records[7]["gcr"] > 0.8 and records[-1]["srocc"] > 0.9 and (tmp_path / "scatter.png").exists()
    across = cli(
        "aesthetics",
        "eval",
        rated,
        "--test-on",
        rated,
        "--fitness",
        "all",
        "--region",
        "whole",
        "--json",
        *own_extractors,
    )
    assert [record["fitness"] for record in across.records[2:]] == [None, "norm-in-norm", "smooth-l1", "ranking"]


def test_missing_and_faceless_images_are_named_and_counted(cli, rated, own_extractors, tmp_path):
    cv2.imwrite(str(tmp_path / "wall.png"), demo.lobby())
    rated.write_text(rated.read_text() + "gone.png,3\nwall.png,1\n")
    fit = ("aesthetics", "fit", rated, "-o", tmp_path / "taste.json", *own_extractors)
    result = cli(*fit)
    assert result.status == 1 and "Fitted 40 ratings" in result.out
    assert all(
        text in result.err
        for text in ("gone.png", "wall.png: no face", "1 images missing or unreadable, 1 with no face")
    )
    assert "Fitted 41 ratings" in cli(*fit, "--keep-faceless").out
    shutil.copy(rated, tmp_path / "edges.onnx")
    assert (
        "not the file that the scorer was fitted with"
        in cli("aesthetics", "score", rated, "--model", tmp_path / "taste.json").err
    )


@pytest.mark.parametrize(
    ("count", "score", "cause"), [(5, "{}", "too few usable ratings"), (30, "3", "all the ratings are equal")]
)
def test_ratings_that_teach_nothing(cli, rated, tmp_path, count, score, cause):
    rated.write_text("image,score\n" + "".join(f"{n}.png,{score.format(n)}\n" for n in range(count)))
    result = cli("aesthetics", "fit", rated, "-o", tmp_path / "taste.json")
    assert result.status == 1 and cause in result.err and not (tmp_path / "taste.json").exists()
