"""Detectors on WIDER FACE val: average precision and CPU time, side by side.

    python -m eval.wider SETS [DETECTOR.onnx]

Images are at half size. Faces at least 32 px wide count, smaller and invalid ones are ignored, and a hit has IoU 0.4.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np

from bestshot.core.arrays import Array
from bestshot.core.boxes import iou
from bestshot.detection.builtin import BuiltinDetector
from bestshot.detection.detections import Detections
from bestshot.detection.detector import Detector
from bestshot.detection.yunet import FILE, YuNet
from models import sets

SMALLEST = 32


def verdicts(found: Detections, truth: Array, counted: Array) -> list[tuple[float, bool]]:
    """The confidence of each detection that counts, and whether it is the first hit on a face."""
    overlaps, taken, results = iou(found.box_xywh, truth), set(), []
    for row in np.argsort(-found.confidence):
        face = int(overlaps[row].argmax())
        hit = overlaps[row, face] >= 0.4
        if not hit or counted[face]:
            results.append((float(found.confidence[row]), bool(hit and face not in taken)))
        taken |= {face} if hit else set()
    return results


def average_precision(results: list[tuple[float, bool]], faces: int) -> float:
    hits = np.array([hit for _, hit in sorted(results, key=lambda result: -result[0])])
    precision = np.maximum.accumulate((hits.cumsum() / np.arange(1, len(hits) + 1))[::-1])[::-1]
    return float(precision[hits].sum() / faces)


def main(folder: Path, model: Path | None = None) -> None:
    cv2.setNumThreads(1)
    detectors: dict[str, Detector] = {
        "builtin": BuiltinDetector(model),
        "yunet": YuNet(sets.shared() / "models" / FILE),
    }
    results: dict[str, list[tuple[float, bool]]] = {name: [] for name in detectors}
    seconds, faces, images = dict.fromkeys(detectors, 0.0), 0, list(sets.wider(folder, "val"))
    for image in images:
        colour = cv2.resize(sets.read(image.path, colour=True), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        counted = (image.box_xywh[:, 2] >= SMALLEST) & (image.grades["invalid"] == 0)
        faces += int(counted.sum())
        for name, detector in detectors.items():
            start = time.process_time()
            pixels = colour if detector.colour else cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
            detector.detect(pixels[None], detector.threshold / 2)  # timed as `run` uses it
            seconds[name] += time.process_time() - start
            found = detector.detect(pixels[None], 0.02)[0].placed(2)
            results[name] += verdicts(found, image.box_xywh, counted)
    print(f"{len(images)} images, {faces} faces\n\n| Detector | AP | CPU ms an image |\n|---|---|---|")
    for name in detectors:
        print(f"| {name} | {average_precision(results[name], faces):.3f} | {1000 * seconds[name] / len(images):.2f} |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
