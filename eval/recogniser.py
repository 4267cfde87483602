"""How well the recogniser tells people apart, beside its teacher and the ranker's appearance vector.

python -m eval.recogniser SETS [--only PART] [--model FILE]
"""

import argparse
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from bestshot.core.align import alignment, warp
from bestshot.core.arrays import Array, Image, unit
from bestshot.core.progress import progress
from bestshot.detection.builtin import BuiltinDetector
from bestshot.detection.finder import Finder
from bestshot.detection.stills import cropped_face
from bestshot.evaluation.dataset import read_tracks
from bestshot.inference.manifest import BUNDLED
from bestshot.inference.runtime import Network
from bestshot.quality.ranker import Ranker
from bestshot.training import degrade
from eval.tables import table
from models import sets, teachers
from models.recogniser.faces import central_face
from models.recogniser.network import SIDE, WINDOW


@dataclass(frozen=True)
class Face:
    path: Path
    grey: Image
    landmarks_xy: Array

    def cut(self, side: int = 112, window: tuple[int, int, int] = (0, 0, 112)) -> Image:
        return warp(self.grey, alignment(self.landmarks_xy), side, window, extend=True)


def accepted(cosines: Array, same: Array, strangers: Array) -> float:
    """The share of the `same` pairs that pass the threshold which 1 in 1,000 pairs of `strangers` passes."""
    return float((cosines[same] > np.quantile(cosines[strangers], 0.999)).mean())


def differ(labels: Iterable[object]) -> Array:
    codes = np.unique([str(label) for label in labels], return_inverse=True)[1]
    return np.asarray(codes[:, None] != codes)


def filmed(face: Face, width: int) -> Face:
    """At about that many pixels wide, through H.264."""
    scale = width / 82 * np.hypot(*alignment(face.landmarks_xy)[0, :2])
    side = 2 * round(len(face.grey) * scale / 2)
    small = degrade.h264(cv2.resize(face.grey, (side, side), interpolation=cv2.INTER_AREA), 30)
    return Face(face.path, small, face.landmarks_xy * side / len(face.grey))


class Benchmark:
    def __init__(self, folder: Path, model: Path) -> None:
        self._sets, self._finder, self._network = folder, Finder(BuiltinDetector()), Network(model)
        teacher, ranker = teachers.MobileFaceNet(), Ranker()
        self._embedders: dict[str, Callable[[Face], Array]] = {
            "Recogniser": self._embed,
            "Averaged with the mirror image": lambda face: unit(self._embed(face) + self._embed(face, mirrored=True)),
            "Its teacher": lambda face: teacher(face.cut())[0],
            "The ranker's appearance vector": lambda f: ranker.assess(f.grey, f.landmarks_xy[None], True)[0].appearance,
        }

    def _embed(self, face: Face, mirrored: bool = False) -> Array:
        pixels = face.cut(SIDE, WINDOW)[None, None, :, :: -1 if mirrored else 1]
        return np.asarray(self._network(pixels.astype(np.float32))["embedding"][0])

    def _faces(self, paths: Iterable[Path], cropped: bool) -> list[Face]:
        """Leaves out the photos in which no face is found."""
        faces = []
        for path in progress(list(paths), "faces", "image"):
            grey = sets.read(path)
            found = (cropped_face if cropped else central_face)(self._finder, grey)
            faces += [Face(path, grey, landmarks) for landmarks in found.landmarks_xy]
        return faces

    def _cosines(self, faces: list[Face], name: str = "Recogniser") -> Array:
        embeddings = np.array([self._embedders[name](face) for face in progress(faces, name, "face")])
        return np.asarray(embeddings @ embeddings.T)

    def _compare(self, title: str, faces: list[Face], strangers: Array, pairs: dict[str, Array]) -> None:
        table(
            f"{title}: accepted at 1 false accept in 1,000",
            ["Embedding", *(f"{name} ({same.sum():,} pairs)" for name, same in pairs.items())],
            (
                [name, *(accepted(cosines, same, strangers) for same in pairs.values())]
                for name in self._embedders
                for cosines in [self._cosines(faces, name)]
            ),
        )

    def tracks(self) -> None:
        walks: dict[str, list[tuple[float, Path]]] = defaultdict(list)
        for track in read_tracks(sets.shared() / "data" / "tracks-test"):
            assert track.utility is not None
            walks[track.name[:-2]] += zip(track.utility, track.images, strict=True)
        faces = self._faces((max(frames)[1] for frames in walks.values()), cropped=True)
        others, apart = differ(walk[-4:] for walk in walks), np.triu(differ(walk[:6] for walk in walks))
        pairs = {"Two occasions": ~others & apart, "Two portals": ~others & np.triu(differ(walk[:2] for walk in walks))}
        self._compare("tracks-test, the best frame of each walk", faces, others & apart, pairs)

    def lfw(self) -> None:
        seconds = [path for path in sets.lfw(self._sets, held_out=True) if path.stem.endswith("_0002")][:800]
        faces = self._faces((p.with_stem(p.stem[:-1] + number) for p in seconds for number in "12"), cropped=False)
        others = differ(face.path.parent for face in faces)
        versions = {"": faces} | {f", {w} px wide in H.264": [filmed(face, w) for face in faces] for w in (40, 24)}
        for name, version in versions.items():
            self._compare(f"LFW's held-out people{name}", version, np.triu(others), {"Two photos": np.triu(~others, 1)})

    def poses(self) -> None:
        views = {"45° aside": (0, 45), "30° above": (-30, 0), "Both": (-30, 45)}

        def angles(path: Path) -> tuple[int, int]:
            tilt, pan = map(int, re.findall(r"[+-]\d+", path.stem))
            return tilt, abs(pan)

        paths = [
            p for p in sets.pointing04(self._sets, held_out=True) if abs(angles(p)[0]) <= 30 and angles(p)[1] <= 45
        ]
        faces = self._faces(paths, cropped=False)
        seen = np.array([angles(face.path) for face in faces])
        others, sittings = differ(face.path.parent for face in faces), differ(face.path.stem[8] for face in faces)
        frontal = ~others & sittings & ((seen[:, 0] == 0) & (seen[:, 1] <= 15))[:, None]
        pairs = {name: frontal & (seen == view).all(axis=1) for name, view in views.items()}
        title = f"Pointing'04's held-out people ({len(faces)} of {len(paths)} found), against a frontal view"
        self._compare(title, faces, np.triu(others), pairs)

    def groups(self) -> None:
        labels = sets.fairface(self._sets, "val")
        cosines = self._cosines(self._faces(labels, cropped=True))
        pairs = np.triu(np.ones(cosines.shape, bool), 1)
        matches = pairs & (cosines > np.quantile(cosines[pairs], 0.999))
        origin, gender = (np.array([row[key] for row in labels.values()]) for key in ("race", "gender"))

        def rate(group: Array) -> float:
            return float(1000 * matches[group][:, group].sum() / pairs[group][:, group].sum())

        table(
            "FairFace val: false matches in 1,000 pairs within a group, where all pairs give 1",
            ["Origin", "Both genders", *np.unique(gender)],
            (
                [name, rate(origin == name), *(rate((origin == name) & (gender == g)) for g in np.unique(gender))]
                for name in np.unique(origin)
            ),
        )

    def speed(self) -> None:
        pixels, times = np.random.default_rng(0).uniform(0, 255, (1, 1, SIDE, SIDE)).astype(np.float32), []
        for _ in range(1000):
            start = time.perf_counter()
            self._network(pixels)
            times.append(time.perf_counter() - start)
        table("One face on one core", ["Median ms"], [[1000 * float(np.median(times))]])


def main() -> None:
    parts = ["tracks", "lfw", "poses", "groups", "speed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--model", type=Path, default=BUNDLED / "recogniser.onnx")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    benchmark = Benchmark(options.sets, options.model)
    for part in options.only:
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()
