"""`--weights open` runs no network that was trained on research-only data."""

import json
import os
import shutil
import subprocess
import sys
import warnings

import cv2
import numpy as np
import pytest

import bestshot
from bestshot.aesthetics.extractors import Recorded
from bestshot.aesthetics.scorer import Scorer
from bestshot.identity.embedding import Embedding
from bestshot.inference.manifest import BUNDLED, MANIFEST
from bestshot.training import degrade
from eval import crowd
from tests.tools import ffmpeg, stored, write_edge_network

EACH_COMMAND = """
import json, sys
import bestshot
from bestshot.cli import main

print("select", len(list(bestshot.select(sys.argv[2], weights="open", people=True))))
print("embed", len(bestshot.embed("0.png", weights="open")))
for command in json.loads(sys.argv[1]):
    sys.argv = ["bestshot", *command.split()]
    try:
        main()
    except SystemExit as ended:
        print("status", ended.code or 0, command)
"""


@pytest.fixture(autouse=True)
def yunet(shared, monkeypatch):
    monkeypatch.setenv("BESTSHOT_MODELS", str(shared / "models"))


def test_every_command_works_with_the_research_only_files_deleted(clip, portraits, tmp_path):
    barred = [weights.file for weights in MANIFEST.values() if "research" in weights.licence]
    shutil.copytree(BUNDLED.parent, tmp_path / "bestshot", ignore=shutil.ignore_patterns(*barred))
    shutil.copy(clip, tmp_path / "clip.mp4")
    write_edge_network(tmp_path / "edges.onnx")
    for number in range(24):
        cv2.imwrite(str(tmp_path / f"{number}.png"), degrade.defocus(portraits[number % 2], 0.2 + number / 12))
    (tmp_path / "known" / "Ada").mkdir(parents=True)
    shutil.copy(tmp_path / "0.png", tmp_path / "known" / "Ada")
    labels = ["best", "normal", "normal", "normal", "worst"]
    tables = {
        "labels.csv": ["track,image,label", *(f"a,{4 * n}.png,{label}" for n, label in enumerate(labels))],
        "ratings.csv": ["image,score", *(f"{n}.png,{n}" for n in range(24))],
        "boxes.txt": [f"{frame},1,100,100,80,100,1" for frame in range(1, 20)],
    }
    for name, lines in tables.items():
        (tmp_path / name).write_text("\n".join(lines))
    extractors = " ".join(f"--{role}-model edges.onnx" for role in ("quality", "aesthetics", "attributes"))
    commands = [
        f"aesthetics fit ratings.csv -o taste.json --no-cache {extractors}",
        "aesthetics score 0.png --model taste.json",
        "train --tracks . --steps 6 -o own.onnx",
        "run clip.mp4 -o shots --known known --rank-by taste.json",
        "run clip.mp4 -o given --detections boxes.txt --model own.onnx",
        "people shots",
        "find shots 0.png",
        "score 0.png --embedding",
        "eval .",
        "check clip.mp4",
    ]
    commands = [f"{command} --weights open" for command in commands]
    program = [sys.executable, "-c", EACH_COMMAND, json.dumps([*commands, "score 0.png"]), "clip.mp4"]
    ran = subprocess.run(program, cwd=tmp_path, env=os.environ | {"PYTHONPATH": ""}, capture_output=True, text=True)
    assert [line for line in ran.stdout.splitlines() if line.startswith(("select ", "embed ", "status "))] == [
        "select 2",
        "embed 256",
        *(f"status 0 {command}" for command in commands),
        "status 2 score 0.png",
    ], ran.stderr
    assert [shot["name"] for shot in stored(tmp_path / "shots")] == ["Ada", None]


def test_the_crowd_is_found():
    with warnings.catch_warnings(action="ignore"):
        shots = list(bestshot.select(crowd.clip(), weights="open", scene=False))
    assert crowd.count((shot.frame, np.array(shot.box)) for shot in shots)[0] == 24


def test_a_picture_on_its_side_is_put_right(clip, tmp_path):
    ffmpeg("-i", clip, "-vf", "transpose=2", tmp_path / "turned.mp4")
    with pytest.warns(UserWarning, match="turned 90°"):
        assert len(list(bestshot.select(tmp_path / "turned.mp4", weights="open"))) == 2


@pytest.mark.parametrize("detector", ["builtin", "scrfd"])
def test_a_research_only_detector_is_refused(cli, clip, out, detector):
    result = cli("run", clip, "-o", out, "--weights", "open", "--detector", detector)
    assert result.status == 2 and f"detector {detector} is for research only" in result.err and not out.exists()


def test_the_bundled_attributes_network_is_refused(cli, clip, tmp_path):
    fields = {"kind": "bestshot.aesthetics", "format": 1, "region": "face", "fitness": "", "bias": 0, "weights": []}
    Scorer(**fields, extractors=[Recorded.of("attributes")]).save(taste := tmp_path / "taste.json")
    for command in (
        ("run", clip, "-o", tmp_path / "out", "--rank-by", taste),
        ("aesthetics", "score", clip, "--model", taste),
        ("aesthetics", "eval", tmp_path / "ratings.csv"),
    ):
        result = cli(*command, "--weights", "open")
        assert result.status == 2 and "--attributes-model of your own" in result.err


@pytest.mark.parametrize("name", ["recogniser", "open-recogniser"])
@pytest.mark.parametrize("quality", [0, 0.1, 0.3, 1])
def test_likeness_speaks_for_one_person_however_poor_the_faces(name, quality):
    first, second = (Embedding(vector, quality, MANIFEST[name].thresholds) for vector in np.eye(2))
    assert first.odds(second) < 0 < first.odds(first)
