"""Find, align and pack the recogniser's training faces, one file for each set.

python -m models.recogniser.faces SETS WORK
"""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from bestshot.core.arrays import Array, Image
from bestshot.core.boxes import centres
from bestshot.core.pixels import as_grey
from bestshot.core.progress import progress
from bestshot.detection.builtin import BuiltinDetector
from bestshot.detection.detections import Detections
from bestshot.detection.finder import Finder
from bestshot.detection.stills import cropped_face
from models import annotate, sets
from models.recogniser import packs

Face = tuple[Image, Array, str]
_NARROWEST = 30
"""Below this width in pixels, the teacher's embedding says little of who it is."""


def found(finder: Finder, grey: Image, side: int) -> Detections:
    """The faces that a scan at a longer side of `side` pixels proposes, and a close look bears out."""
    faces = finder.verify(grey, finder.scan(grey, min(side / max(grey.shape), 1)))
    return faces[(faces.confidence >= finder.detector.threshold) & (faces.box_xywh[:, 2] >= _NARROWEST)]


def scenes(finder: Finder, paths: Iterable[Path], side: int) -> Iterator[Face]:
    for path in paths:
        grey = sets.read(path)
        yield from ((grey, landmarks, "") for landmarks in found(finder, grey, side).landmarks_xy)


def central_face(finder: Finder, grey: Image) -> Detections:
    """A portrait's subject, or none."""
    faces = found(finder, grey, 160)
    return faces[np.linalg.norm(centres(faces.box_xywh) - np.array(grey.shape[1::-1]) / 2, axis=1).argsort()[:1]]


def portraits(finder: Finder, paths: Iterable[Path]) -> Iterator[Face]:
    for path in paths:
        grey = sets.read(path)
        yield from ((grey, landmarks, path.parent.name) for landmarks in central_face(finder, grey).landmarks_xy)


def crops(finder: Finder, paths: Iterable[Path], person_level: int = 0) -> Iterator[Face]:
    for path in paths:
        grey = sets.read(path)
        yield grey, cropped_face(finder, grey).landmarks_xy[0], path.parents[person_level].name


def fairface(paths: Iterable[Path]) -> Iterator[Face]:
    """Aligned by YuNet-n, so that nothing research-only has a part in the open recogniser."""
    teacher = annotate.teacher_detector()
    for path in paths:
        colour = sets.read(path, colour=True)
        landmarks = annotate.close_up(teacher, colour, sets.FAIRFACE_BOX).landmarks_xy[0]
        if np.isfinite(landmarks).all():
            yield as_grey(colour), landmarks, ""


def main(folder: Path, work: Path) -> None:
    cv2.setNumThreads(1)
    finder = Finder(BuiltinDetector())
    walkers = [path for path in sets.chokepoint() if path.parent.name not in sets.VALIDATION_PEOPLE]
    sources: dict[str, Iterable[Face]] = {
        "chokepoint": crops(finder, walkers),
        "cfp": crops(finder, sets.cfp(folder), person_level=1),
        "lfw": portraits(finder, sets.lfw(folder, held_out=False)),
        packs.HELD_OUT: portraits(finder, [p for p in sets.lfw(folder, held_out=True) if int(p.stem[-4:]) <= 5]),
        "pointing04": portraits(finder, sets.pointing04(folder, held_out=False)),
        "yaleb": ((sets.read(p), sets.YALE_LANDMARKS, p.parent.name) for p in sets.yaleb(folder, held_out=False)),
        "nuaa": portraits(finder, sets.nuaa(folder)),
        "faces94": portraits(finder, sets.faces94(folder)),
        "mtfl": scenes(finder, sets.mtfl(folder), 160),
        "celebamask": scenes(finder, sets.celebamask(folder), 128),
        "rmfd": scenes(finder, sets.rmfd(folder), 448),
        "wider": scenes(finder, (image.path for image in sets.wider(folder, "train")), 800),
        "fddb": scenes(finder, sets.fddb(folder), 288),
        "fairface": fairface(sets.fairface(folder, "train")),
    }
    (work / "packs").mkdir(parents=True, exist_ok=True)
    for name, faces in progress(list(sources.items()), "packing", "set"):
        if not (path := work / "packs" / f"{name}.npz").exists():
            packs.write(path, faces)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
