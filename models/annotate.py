"""Step one of both recipes: boxes and landmarks for every training image.

    python -m models.annotate SETS WORK

WIDER keeps the boxes that people drew. All other boxes, and all landmarks, are model-labelled by YuNet-n.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from bestshot.core.arrays import Array, Image
from bestshot.core.boxes import centres, iou, sides
from bestshot.core.files import replacing
from bestshot.core.progress import progress
from bestshot.detection.detections import Detections
from bestshot.detection.yunet import YuNet
from models import sets

_WINDOW = 128


@dataclass(frozen=True)
class Annotated:
    set: str
    path: Path
    faces: Detections
    """A confidence of 1 is a person's box, and 0 is one that they marked as invalid."""


def load(work: Path, pattern: str = "faces.jsonl") -> list[Annotated]:
    rows = (json.loads(line) for table in sorted(work.glob(pattern)) for line in table.read_text().splitlines())
    return [Annotated(name, Path(path), Detections(*columns)) for name, path, *columns in rows]


def save(annotated: list[Annotated], table: Path) -> None:
    with replacing(table) as temporary, temporary.open("w") as out:
        for item in annotated:
            columns = (item.faces.box_xywh, item.faces.confidence, item.faces.landmarks_xy)
            print(json.dumps([item.set, str(item.path), *(column.round(2).tolist() for column in columns)]), file=out)


def close_up(teacher: YuNet, image: Image, box_xywh: Array) -> Detections:
    """The teacher's view of one face at its favourite size, averaged with its view of the mirror image."""
    scale = float(sides(box_xywh)) / (0.55 * _WINDOW)
    if scale > 2:
        return close_up(teacher, cv2.pyrDown(image), box_xywh / 2).placed(2, (-0.5, -0.5))
    origin = centres(box_xywh) - scale * _WINDOW / 2
    matrix = np.column_stack([np.eye(2) * scale, origin + scale / 2 - 0.5])
    window = cv2.warpAffine(image, matrix, (_WINDOW, _WINDOW), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    plain, mirrored = teacher.detect(np.stack([window, window[:, ::-1]]), 0.3)
    both = Detections.join([plain, mirrored.mirrored(_WINDOW)]).placed(scale, origin)
    same = both[iou(both.box_xywh, box_xywh[None])[:, 0] > 0.4]
    if not len(same):
        return Detections([box_xywh], [0.3])
    return same.averaged()


def find(teacher: YuNet, image: Image, side: int) -> Detections:
    """Every face in a photo, seen at a longer side of `side` pixels."""
    scale, margin = max(image.shape) / side, 16
    small = cv2.resize(image, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
    small = cv2.copyMakeBorder(small, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    rough = teacher.detect(small[None], 0.35)[0].placed(scale, (-margin * scale, -margin * scale))
    return Detections.join([close_up(teacher, image, box) for box in rough.box_xywh])


def teacher_detector() -> YuNet:
    return YuNet(sets.shared() / "models" / "yunet_n_dynamic.onnx")


def main(folder: Path, work: Path) -> None:
    cv2.setNumThreads(1)
    teacher = teacher_detector()
    annotated = []
    for labelled in progress(list(sets.wider(folder, "train")), "wider", "image"):
        image = sets.read(labelled.path, colour=True)
        faces = Detections(labelled.box_xywh, 1 - labelled.grades["invalid"])
        for index in np.flatnonzero(faces.box_xywh[:, 2:].min(axis=1) >= 14):
            faces.landmarks_xy[index] = close_up(teacher, image, faces.box_xywh[index]).landmarks_xy[0]
        annotated.append(Annotated("wider", labelled.path, faces))
    for name, paths, side in (
        ("chokepoint", sets.chokepoint(), 96),
        ("cfp", sets.cfp(folder), 96),
        ("lfw", sets.lfw(folder, held_out=False), 128),
        ("mtfl", sets.mtfl(folder), 160),
        ("celebamask", sets.celebamask(folder), 96),
        ("rmfd", sets.rmfd(folder), 448),
    ):
        for path in progress(paths, name, "image"):
            annotated.append(Annotated(name, path, find(teacher, sets.read(path, colour=True), side)))
    save(annotated, work / "faces.jsonl")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
