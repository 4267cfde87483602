"""Whole scenes for the detector, model-labelled by YuNet-n and SCRFD-2.5G together.

    python -m models.detector.label SETS WORK

What both find is a face. What only one finds is judged neither as a face nor as background.
"""

import sys
from collections.abc import Iterator
from itertools import batched
from pathlib import Path

import av
import cv2
import numpy as np

from bestshot.core.arrays import Image
from bestshot.core.boxes import iou
from bestshot.core.pixels import fitted
from bestshot.core.progress import progress
from bestshot.detection.detections import Detections
from bestshot.detection.scrfd import Scrfd
from models import annotate, sets

SIDES = {"fddb": 320, "cctv": 960}
"""The teachers see each set at this size at most, so no smaller face is labelled."""
_FRAMES_IN_CLIP, _PART = 6, 2000
_DOUBTFUL = 0.5


class Teachers:
    def __init__(self) -> None:
        self._yunet, self._scrfd = (
            annotate.teacher_detector(),
            Scrfd(sets.shared() / "models" / "scrfd_2.5g_kps_dynamic.onnx"),
        )

    def __call__(self, image: Image) -> Detections:
        first, second = self._yunet.detect(image[None], 0.4)[0], self._scrfd.detect(image[None], 0.25)[0]
        overlap, faces = iou(first.box_xywh, second.box_xywh), []
        for row, column in zip(*np.nonzero(overlap > 0.45), strict=True):
            face = Detections.join([first[[row]], second[[column]]]).averaged(np.array([1, 2]))
            face.confidence[:] = 1 if face.confidence[0] > 0.48 else _DOUBTFUL
            faces.append(face)
        for alone in (first[~(overlap > 0.45).any(axis=1)], second[~(overlap > 0.45).any(axis=0)]):
            faces.append(Detections(alone.box_xywh, np.full(len(alone), _DOUBTFUL)))
        return Detections.join(faces)


def cctv_frames(folder: Path, work: Path) -> Iterator[Path]:
    """Enlarged, as many of their faces are too small for the teachers."""
    (work / "cctv").mkdir(parents=True, exist_ok=True)
    for clip in sets.cctv(folder, held_out=False):
        with av.open(clip) as container:
            frames = list(container.decode(video=0))
        for number in np.linspace(0, len(frames) - 1, _FRAMES_IN_CLIP).astype(int):
            image, path = frames[number].to_ndarray(format="bgr24"), work / "cctv" / f"{clip.stem}-{number}.png"
            zoom = min(SIDES["cctv"] / max(image.shape), 2)
            cv2.imwrite(str(path), cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC))
            yield path


def main(folder: Path, work: Path) -> None:
    """In parts, so that it can be resumed."""
    cv2.setNumThreads(1)
    teachers = Teachers()
    parts = [("cctv", 0, tuple(cctv_frames(folder, work)))]
    parts += [("fddb", number, some) for number, some in enumerate(batched(sets.fddb(folder), _PART, strict=False))]
    for name, number, paths in progress(parts, "labelling", "part"):
        if not (table := work / "scenes" / f"{name}-{number}.jsonl").exists():
            labelled = []
            for path in paths:
                image = sets.read(path, colour=True)
                small = fitted(image, SIDES[name])
                labelled.append(annotate.Annotated(name, path, teachers(small).placed(len(image) / len(small))))
            annotate.save(labelled, table)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
