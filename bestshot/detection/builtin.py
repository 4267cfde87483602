"""The bundled detector: a small network on grey pixels, run over an image pyramid."""

from pathlib import Path

import cv2
import numpy as np

from bestshot.arrays import Array
from bestshot.boxes import around, sides
from bestshot.detection.detections import Detections, padded
from bestshot.errors import SettingsError
from bestshot.runtime import WEIGHTS, Device, Network

STRIDE = 8
"""Pixels per cell of the output map. A cell holds a logit, the centre, the log size and five landmarks."""
UNIT = 16
"""Offsets and sizes in the map are in units of this many pixels."""
LARGEST = 96
"""The network knows faces up to this side; larger ones are found in the pyramid's next level."""
_PYRAMID_STEP = 4


class BuiltinDetector:
    colour = False
    sure = 0.55

    def __init__(self, model: Path | None = None, device: Device = "cpu") -> None:
        self._network = Network(model or WEIGHTS / "detector.onnx", device)
        if self._network.metadata.get("bestshot.kind") != "detector":
            raise SettingsError(f"{model}: not a model for the builtin detector")

    def detect(self, images: Array, floor: float) -> list[Detections]:
        maps = self._network(padded(images, 2 * STRIDE)[:, None])["map"]
        found = [decode(cells, floor) for cells in maps]
        height, width = images.shape[1:]
        if min(height, width) > LARGEST:
            smaller = np.stack([cv2.pyrDown(cv2.pyrDown(image)) for image in images])
            for index, coarse in enumerate(self.detect(smaller, floor)):
                # pyrDown keeps the first pixel's centre in place.
                fine, coarse = found[index], coarse.placed(_PYRAMID_STEP, (-1.5, -1.5))
                found[index] = Detections.join(
                    [fine[sides(fine.box_xywh) < LARGEST], coarse[sides(coarse.box_xywh) > 0.7 * LARGEST]]
                )
        return [faces.distinct() for faces in found]


def decode(cells: Array, floor: float) -> Detections:
    logits = cells[0]
    peaks = (logits >= np.log(floor / (1 - floor))) & (logits == cv2.dilate(logits, np.ones((3, 3), np.uint8)))
    rows, columns = np.nonzero(peaks)
    values = cells[:, rows, columns].T
    cell_xy = (np.column_stack([columns, rows]) + 0.5) * STRIDE
    return Detections(
        around(cell_xy + values[:, 1:3] * UNIT, np.exp(values[:, 3:5]) * UNIT),
        1 / (1 + np.exp(-values[:, 0])),
        cell_xy[:, None] + values[:, 5:].reshape(-1, 5, 2) * UNIT,
    )
