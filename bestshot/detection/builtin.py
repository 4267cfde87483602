"""The bundled detector: a small network on grey pixels, run over an image pyramid."""

import math
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from bestshot.config.settings import Device
from bestshot.core.align import shrunk
from bestshot.core.arrays import Array
from bestshot.core.boxes import around, sides
from bestshot.core.errors import SettingsError
from bestshot.detection.detections import NO_FACES, Detections
from bestshot.detection.detector import Detector
from bestshot.inference.manifest import MANIFEST
from bestshot.inference.runtime import Network

STRIDE = 8
"""Pixels per cell of the output map. A cell holds a logit, the centre, the log size and five landmarks."""
UNIT = 16
"""Offsets and sizes in the map are in units of this many pixels."""
LARGEST = 96
"""The network knows faces up to this side; larger ones are found in the pyramid's next level."""
_PYRAMID_STEP = 4
_CONTRAST = 35
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class BuiltinDetector(Detector):
    def __init__(self, model: Path | None = None, device: Device = "cpu") -> None:
        path, weights = MANIFEST["detector"].resolve(model)
        super().__init__(weights)
        self._network = Network(path, device)
        if self._network.metadata.get("bestshot.kind") != "detector":
            raise SettingsError(f"{model}: not a model for the builtin detector")

    def detect(self, images: Array, floor: float) -> list[Detections]:
        maps = self._network(self._padded(np.array([_with_contrast(image) for image in images]))[:, None])["map"]
        found = decode(maps, floor)
        height, width = images.shape[1:]
        if min(height, width) > LARGEST:
            smaller = np.array([shrunk(shrunk(image, 2), 2) for image in images])
            for index, coarse in enumerate(self.detect(smaller, floor)):
                if not len(coarse):
                    continue
                fine, coarse = found[index], coarse.placed(_PYRAMID_STEP)
                found[index] = Detections.join(
                    [fine[sides(fine.box_xywh) < 1.15 * LARGEST], coarse[sides(coarse.box_xywh) > 0.7 * LARGEST]]
                )
        return [faces.distinct() for faces in found]


def _with_contrast(image: Array) -> Array:
    """A dim or flat image, stretched. In 8 bits, the network would round its faint edges away."""
    level, spread = (value.item() for value in cv2.meanStdDev(image))
    if spread >= _CONTRAST:
        return image
    gain = min(_CONTRAST / max(spread, 1), 4)
    return cv2.addWeighted(image, gain, image, 0, min(gain * level, max(level, 110)) - gain * level)


def decode(maps: Array, floor: float) -> list[Detections]:
    """The local peaks of each map that reach the floor."""
    logits, least = maps[:, 0], math.log(floor / (1 - floor))
    if logits.max() < least:
        return [NO_FACES] * len(maps)
    highest_near = np.array([cv2.dilate(each, _NEIGHBOURS) for each in logits])
    peaks = np.flatnonzero(logits >= np.maximum(highest_near, least))
    images, rows, columns = np.unravel_index(peaks, logits.shape)
    values = maps[images, :, rows, columns].astype(float)
    pairs = values[:, 1:].reshape(-1, 7, 2)
    points = pairs * UNIT + (np.array([columns, rows]).T[:, None] + 0.5) * STRIDE
    box = around(points[:, 0], np.exp(pairs[:, 1]) * UNIT)
    faces = Detections.unchecked(box, 1 / (1 + np.exp(-values[:, 0])), points[:, 2:])
    return [faces[start:end] for start, end in pairwise(images.searchsorted(np.arange(len(maps) + 1)).tolist())]
