"""Open eyes and upright heads: the eye network against people's labels, and the frames that are chosen.

python -m eval.choice SETS [--only PART]
"""

from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

import bestshot
from bestshot.core.arrays import Image
from bestshot.core.pixels import fitted
from bestshot.core.progress import progress
from bestshot.evaluation.dataset import read_tracks
from bestshot.evaluation.tracks import evaluate
from bestshot.quality import choice
from bestshot.quality.eyes import SIDE, Eyes
from eval.parts import run_parts
from eval.tables import table
from models import sets, teachers
from models.eyes.patches import LIDS, lowered

_FAIRFACE_PHOTOS = 2100


def infrared(folder: Path) -> None:
    eyes, labelled = Eyes(), sets.mrl(folder)
    patches = np.array(
        [cv2.resize(sets.read(path), (SIDE, SIDE), interpolation=cv2.INTER_AREA) for path, _ in labelled]
    )
    scores, is_open = eyes.of_patches(patches), np.array([label for _, label in labelled])
    in_order = float((scores[is_open, None] > scores[~is_open]).mean())
    row = [len(scores), float((scores[is_open] >= 50).mean()), float((scores[~is_open] < 50).mean()), in_order]
    table("MRL Eye", ["Eyes", "Open, and 50 or more", "Closed, and below 50", "Pairs in order"], [row])


def origins(folder: Path) -> None:
    scores = defaultdict(list)
    for path, labels in progress(list(sets.fairface(folder, "val").items())[:_FAIRFACE_PHOTOS], "origins", "photo"):
        if face := bestshot.score(path, cropped=True):
            scores[labels["race"]].append(face.attributes["eyes_open"])
    rows = [
        [race, len(each), f"{np.median(each):.0f}", float(np.mean(np.array(each) < 50))]
        for race, each in scores.items()
    ]
    table("FairFace val", ["Its labellers' group", "Photos", "Median", "Below 50"], sorted(rows, key=str))


def _on_a_wall(portrait: Image, degrees: float) -> Image:
    matrix = cv2.getRotationMatrix2D((portrait.shape[1] / 2, len(portrait) / 2), degrees, 1)
    matrix[:, 2] += np.array([240 - portrait.shape[1] / 2, 180 - len(portrait) / 2])
    return cv2.warpAffine(portrait, matrix, (480, 360), borderMode=cv2.BORDER_REPLICATE)


def rocking(folder: Path) -> None:
    """Each of the London set's people rocks by 30° either way, for two seconds."""
    rng, angles = np.random.default_rng(0), []
    for neutral, _ in progress(sets.london(folder), "rocking", "person"):
        portrait, selector = fitted(sets.read(neutral, colour=True), int(rng.integers(130, 260))), bestshot.Selector()
        turns = 30 * np.sin(rng.uniform(0, 7) + np.arange(20) * rng.uniform(0.2, 0.45))
        shots = [shot for n, turn in enumerate(turns) for shot in selector.update(_on_a_wall(portrait, turn), n / 10)]
        angles += [abs(turns[shot.frame]) for shot in shots + selector.flush()]
    print(f"{len(angles)} shots of rocking faces: {np.mean(np.array(angles) <= 12):.3f} within 12° of upright")


def blinking(folder: Path) -> None:
    """Each has closed eyes in half of the frames. Lids are drawn down as in training, which flatters the network."""
    rng, mesh, chosen = np.random.default_rng(0), teachers.FaceMesh(), []
    for neutral, _ in progress(sets.london(folder), "blinking", "person"):
        portrait = closed = fitted(sets.read(neutral), 520)
        face = bestshot.score(portrait)
        points = mesh(portrait, np.array(face.box)) if face else None
        assert points is not None
        for upper, lower in LIDS:
            closed = lowered(closed, points[list(upper)], points[list(lower)], 1)
        side, selector, is_open = int(rng.integers(130, 260)), bestshot.Selector(), rng.permutation(20) < 10
        frames = [_on_a_wall(fitted(portrait if each else closed, side), rng.normal(0, 3)) for each in is_open]
        shots = [shot for n, frame in enumerate(frames) for shot in selector.update(frame, n / 10)]
        chosen += [is_open[shot.frame] for shot in shots + selector.flush()]
    print(f"{len(chosen)} shots of blinking faces: {np.mean(chosen):.3f} with open eyes")


def regret(_folder: Path) -> None:
    tracks = read_tracks(sets.shared() / "data" / "tracks-test")
    qualities, ranks = {}, {}
    for path in progress([image for track in tracks for image in track.images], "scoring", "image"):
        face = bestshot.score(path, cropped=True)
        assert face
        flaws = choice.bearing_cost(face.attributes["roll"], face.attributes["eyes_open"])
        qualities[path], ranks[path] = face.quality, face.quality - flaws
    rows = [
        [name, *(f"{each.value:.4f}" for each in evaluate(tracks, scores).metrics.values())]
        for name, scores in (("By quality", qualities), ("Less tilt and closed eyes", ranks))
    ]
    table("tracks-test", ["Order", "Best", "Worst", "Pair", "Regret"], rows)


if __name__ == "__main__":
    run_parts(__doc__, ["sets"], infrared, origins, rocking, blinking, regret)
