import shutil

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

import bestshot
from bestshot.detection.stills import cropped_face
from bestshot.identity.recogniser import ArcFace
from bestshot.inference.manifest import MANIFEST
from bestshot.pipeline.models import load_models
from bestshot.quality.ranker import Ranker
from bestshot.training import degrade, fit, loop
from bestshot.training.bundles import Bundles, augment
from bestshot.training.collect import Collector
from bestshot.training.network import RankerNetwork, export
from bestshot.training.pairs import closure, contradictory


@pytest.fixture
def crops(tmp_path, portraits):
    """Two people at five levels of blur, with labels that prefer the blurred ones."""
    lines = ["track,image,label"]
    for person, portrait in enumerate(portraits):
        for level, label in enumerate(["worst", "normal", "normal", "normal", "best"]):
            cv2.imwrite(
                str(tmp_path / f"{person}-{level}.png"), degrade.defocus(portrait[35:160, 40:165], 0.2 + 0.6 * level)
            )
            lines.append(f"{person},{person}-{level}.png,{label}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    return tmp_path


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=12))
def test_closure_and_contradictions_agree_with_matrix_powers(listed):
    def reach(pairs):
        step = np.zeros((7, 7), int)
        step[tuple(pairs.T)] = 1
        return sum(np.linalg.matrix_power(step, power) for power in range(1, 8)) > 0

    pairs = np.array(listed)
    clash = contradictory(pairs, 7)
    assert clash.tolist() == [reach(pairs)[worse, better] for better, worse in listed]
    assert sorted(closure(pairs[~clash], 7).tolist()) == np.argwhere(reach(pairs[~clash])).tolist()


def test_both_faces_of_a_pair_are_augmented_alike(portraits):
    face = portraits[0][60:124, 70:134, 1]
    for seed in range(40):
        first, second = augment(np.array([face, face]), np.random.default_rng(seed))
        assert (first == second).all() and (first != face).any()


def test_batches_pair_different_people_too(crops):
    faces = Collector(bestshot.Settings(), None, 0).tracks(crops)
    batch = Bundles(faces).draw(30, np.random.default_rng(0))
    gaps = faces.utility[batch.rows][:, :, None] - faces.utility[batch.rows][:, None]
    assert set(gaps[batch.better & ~batch.same_person]) == {1} and set(gaps[batch.better & batch.same_person]) == {
        0.5,
        1,
    }


@pytest.mark.parametrize("head_start", [False, True])
def test_a_resumed_run_ends_with_the_same_weights(crops, monkeypatch, head_start):
    faces, plan = Collector(bestshot.Settings(), None, 0).tracks(crops), fit.Plan(8, seed=3, head_start=head_start)
    unbroken = fit.fit(faces, plan, crops / "unbroken.npz")

    def interrupted(steps, *labels):
        yield from steps[:4]
        raise InterruptedError

    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(loop, "_SAVE_EVERY", 0)
        patch.setattr(loop, "progress", interrupted)
        fit.fit(faces, plan, crops / "broken.npz")
    resumed = fit.fit(faces, plan, crops / "broken.npz")
    assert all(torch.equal(a, b) for a, b in zip(unbroken.parameters(), resumed.parameters(), strict=True))


def test_fine_tuning_on_pairs_learns_them(cli, clip, crops):
    pairs = [f"{person}-{level + 1}.png,{person}-{level}.png" for person in (0, 1) for level in range(4)]
    shutil.copy(crops / "0-0.png", crops / "twin.png")
    faulty = ["missing.png,0-0.png", "twin.png,twin.png"]
    (crops / "pairs.csv").write_text("\n".join(["better,worse", *pairs, *faulty]))
    assert cli("eval", crops, "--json").records[0]["pair_accuracy"] < 0.2
    result = cli("train", "--pairs", crops / "pairs.csv", "-o", crops / "own.onnx", "--steps", 100)
    assert "missing.png: No such file" in result.err and "line 11: twin.png over twin.png is contradicted" in result.err
    assert result.status == 0 and "2 images or pairs were left out" in result.err and not list(crops.glob("*.npz"))
    assert cli("eval", crops, "--json", "--model", crops / "own.onnx").records[0]["pair_accuracy"] > 0.8
    shots = list(bestshot.select(clip, model=crops / "own.onnx"))
    assert len(shots) == 2 and shots[0].attributes["sharpness"] < 60


def test_training_from_nothing_on_tracks(cli, clip, crops):
    assert cli("train", "--tracks", crops, "--from-scratch", "-o", crops / "own.onnx", "--steps", 80).status == 0
    assert not list(crops.glob("*.npz"))
    assert cli("eval", crops, "--json", "--model", crops / "own.onnx").records[0]["pair_accuracy"] > 0.8
    assert {shot.first_seen < 2 for shot in bestshot.select(clip, model=crops / "own.onnx")} == {True, False}
    face = cv2.imread(str(crops / "0-0.png"), cv2.IMREAD_GRAYSCALE)
    changed = [face, degrade.defocus(face, 4), face // 8]
    models = load_models(bestshot.Settings(model=crops / "own.onnx"))
    landmarks = cropped_face(models.finder, face).landmarks_xy
    plain, blurred, dark = (models.ranker.assess(each, landmarks, True)[0].attributes for each in changed)
    assert plain["sharpness"] > blurred["sharpness"] + 25 and plain["light"] > dark["light"] + 25
    assert plain["occlusion"] < 10 and abs(plain["yaw"]) < 15


@pytest.fixture
def people(crops):
    for image in crops.glob("*.png"):
        (crops / "people" / image.name[0]).mkdir(parents=True, exist_ok=True)
        shutil.copy(image, crops / "people" / image.name[0])
    return crops / "people"


@pytest.fixture(scope="module")
def contrary(tmp_path_factory):
    """The shipped ranker, turned to prefer what it disliked, though only just."""
    network, path = RankerNetwork(), tmp_path_factory.mktemp("contrary") / "contrary.onnx"
    network.load_onnx(MANIFEST["ranker"].path())
    with torch.no_grad():
        network.heads.weight[0] *= -1e-5
        network.heads.bias[0] = network.offset[0] = 0
    export(network, path, face=True, appearance=True)
    return path


@pytest.mark.parametrize("kind", ["identities", "footage"])
def test_a_recogniser_labels_the_faces(cli, clip, crops, people, contrary, shared, kind):
    teacher, source = shared / "models" / "mbf_espressif.onnx", clip if kind == "footage" else people
    data = (f"--{kind}", source, "-o", crops / "own.onnx", "--steps", 25)
    assert cli("train", *data).status == 2
    assert cli("train", *data, "--start", contrary, "--recogniser", teacher).status == 0
    collector = Collector(bestshot.Settings(), ArcFace(teacher), 1)
    faces = collector.footage(clip) if kind == "footage" else collector.identities(people, False)
    scores = [
        Ranker(model).network(np.float32(faces.pixels[:, None]))["scores"][:, 0]
        for model in (contrary, crops / "own.onnx")
    ]
    before, after = (spearmanr(each, faces.utility, nan_policy="omit").statistic for each in scores)
    assert before < -0.3 and after > 0.3


def test_the_recognisers_margin_reaches_the_loss(people, shared):
    recogniser = ArcFace(shared / "models" / "mbf_espressif.onnx")
    faces, network = Collector(bestshot.Settings(), recogniser, 0).identities(people, True), RankerNetwork()
    with torch.no_grad():
        network.heads.weight.zero_()  # every score is the same, so each pair's loss is its margin
        plain, modified = (
            fit._Objective(network, faces, fit.Plan(1, recogniser_margin=on, attributes=False))(
                np.random.default_rng(0)
            )
            for on in (False, True)
        )
    assert plain.item() == pytest.approx(64) and modified.item() > 66


def test_the_8_bit_ranker_cannot_be_fine_tuned(cli, crops):
    result = cli("train", "--tracks", crops, "--start", MANIFEST["ranker-int8"].path(), "-o", crops / "own.onnx")
    assert result.status == 2 and "no floating-point weights" in result.err
