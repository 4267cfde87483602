"""The taste scorer: on labels made by people, on planted tastes, and its speed.

python -m eval.aesthetics SETS WORK [--only PART]
"""

import csv
import time
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import spearmanr

import bestshot
from bestshot.aesthetics import protocol
from bestshot.aesthetics.ratings import Rated
from bestshot.core.arrays import Array, Image
from bestshot.core.pixels import as_grey, crop_bounds
from bestshot.training import degrade
from eval import crowd
from eval.measure import BESTSHOT, Command
from eval.parts import run_parts
from eval.ranker import outranks
from eval.tables import table
from models import sets


def write_ratings(folder: Path, rated: Iterable[tuple[Image, float]]) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "ratings.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["image", "score"])
        for number, (image, score) in enumerate(rated):
            cv2.imwrite(str(folder / f"{number}.png"), image)
            writer.writerow([f"{number}.png", score])
    return folder / "ratings.csv"


def people(folder: Path, work: Path) -> None:
    """500 of MTFL's test images, whose smile labels no extractor has seen, and 450 of WIDER val's faces."""
    rng = np.random.default_rng(0)
    smiles = sets.mtfl_labels(folder, "testing")
    faces: list[tuple[Image, float]] = []
    for labelled in sets.wider(folder, "val"):
        image, wide = sets.read(labelled.path, colour=True), labelled.box_xywh[:, 2] >= 20
        for box, grade in zip(labelled.box_xywh[wide], labelled.grades["blur"][wide], strict=True):
            left, top, right, bottom = crop_bounds(image, box, 0.2)
            faces.append((image[top:bottom, left:right].copy(), 2 - int(grade)))
    tables = {
        "MTFL smile": (
            (sets.read(smiles[i][0], True), 1 - smiles[i][1][1]) for i in rng.permutation(len(smiles))[:500]
        ),
        "WIDER blur": (
            faces[i]
            for grade in range(3)
            for i in rng.permutation([n for n, face in enumerate(faces) if face[1] == grade])[:150]
        ),
    }
    for name, rated in tables.items():
        ratings = write_ratings(work / name, rated)
        records = (
            Command(*BESTSHOT, "aesthetics", "eval", ratings, "--cropped", "--json", "--fitness", "all", "--rounds", 3)
            .alone()
            .records
        )
        columns = ["method", "fitness", "features", "gcr", "f1", "plcc", "srocc"]
        table(
            f"{name}: {records[0]['images']} images, 3 × 10 folds",
            columns,
            [[r.get(c) or "" for c in columns] for r in records],
        )


def tastes(folder: Path, work: Path) -> None:
    rng = np.random.default_rng(0)
    photos = [path for path in sets.mtfl(folder) if path.parent.name == "AFLW"]
    photos = [photos[index] for index in rng.permutation(len(photos))]

    def sharp_and_bright(path: Path) -> tuple[Image, float]:
        sharp, bright = rng.random(2)
        return degrade.tone(
            degrade.defocus(sets.read(path, True), 0.2 + 2.5 * (1 - sharp)), 0.35 + 0.75 * bright
        ), sharp + bright

    def sharp_or_blurred(path: Path) -> tuple[Image, float]:
        sharp = rng.random() < 0.5
        return sets.read(path) if sharp else degrade.defocus(sets.read(path), rng.uniform(1.2, 3)), float(sharp)

    walks = [
        [path for path in sets.chokepoint() if (path.parent.name in sets.VALIDATION_PEOPLE) == side]
        for side in (False, True)
    ]
    rows = []
    for name, rate, training, unseen, flags in (
        ("sharp and bright", sharp_and_bright, photos[:300], photos[300:500], ["--keep-faceless"]),
        ("sharp or blurred", sharp_or_blurred, walks[0][::28][:175], walks[1][::10], ["--cropped"]),
    ):
        scorer, test = work / f"{name}.json", [rate(path) for path in unseen]
        fit = Command(
            *BESTSHOT,
            "aesthetics",
            "fit",
            write_ratings(work / name, map(rate, training)),
            "-o",
            scorer,
            "--no-cache",
            *flags,
        ).alone()
        images = write_ratings(work / f"{name}, unseen", test).parent
        scores = np.array(
            [
                r["score"]
                for r in Command(*BESTSHOT, "aesthetics", "score", images, "--model", scorer, "--json", *flags)
                .alone()
                .records
            ]
        )
        truth = np.array([rating for _, rating in test])
        figure = (
            f"SROCC {spearmanr(scores, truth).statistic:.3f}"
            if "and" in name
            else f"{outranks(scores[truth == 1], scores[truth == 0]):.1%} of pairs"
        )
        usual, tasted = (list(bestshot.select(crowd.clip(), rank_by=file, margin=0)) for file in (None, scorer))
        moved = f"{sum(a.frame != b.frame for a, b in zip(usual, tasted, strict=True))} of {len(usual)}"
        gains = np.exp(
            np.mean([np.log(_looks(b.face) / _looks(a.face)) for a, b in zip(usual, tasted, strict=True)], 0)
        )
        rows.append([name, len(training), f"{fit.wall:.0f}", figure, moved, *(f"{gain - 1:+.0%}" for gain in gains)])
    columns = ["Taste", "Ratings", "`fit`, s", "Unseen images", "Shots changed on crowd.mp4", "Detail", "Brightness"]
    table("Planted tastes", columns, rows)


def _looks(face: Image) -> Array:
    """The spread of the Laplacian at one size, and the mean."""
    grey = cv2.resize(as_grey(face), (96, 96))
    return np.array([cv2.Laplacian(grey, cv2.CV_32F).std(), grey.mean()])


def speed(_folder: Path, _work: Path) -> None:
    rng = np.random.default_rng(0)
    blocks = [rng.normal(size=(500, width)).astype(np.float32) for width in (4096, 4096, 2048)]
    rated = Rated(blocks, blocks[0][:, :50].sum(axis=1), None)
    start = time.perf_counter()
    protocol.cross_validate(rated, protocol.methods(False, ["norm-in-norm"], False), 10, 0)
    print(
        f"\n10 × 10 folds of 500 × 10,240 features, classification and regression: {time.perf_counter() - start:.0f} s"
    )


if __name__ == "__main__":
    run_parts(__doc__, ["sets", "work"], people, tastes, speed)
