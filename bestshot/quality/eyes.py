"""How open a face's eyes are."""

import numpy as np

from bestshot.config.settings import Device
from bestshot.core.align import alignment, warp
from bestshot.core.arrays import Array, Image
from bestshot.inference.manifest import MANIFEST
from bestshot.inference.runtime import Network

SIDE = 32
"""Of the square around each eye, in pixels of the aligned face and of the network's input."""


def eye_patches(grey: Image, landmarks_xy: Array) -> Array:
    matrix = alignment(landmarks_xy)
    corners = landmarks_xy[:2] @ matrix[:, :2].T + matrix[:, 2] - SIDE / 2
    return np.array([warp(grey, matrix, SIDE, (left, top, SIDE), extend=True) for left, top in corners.tolist()])


class Eyes:
    def __init__(self, device: Device = "cpu") -> None:
        self.weights = MANIFEST["eyes"]
        self._network = Network(self.weights.path(), device)

    def of_patches(self, patches: Array) -> Array:
        """From 0 to 100, for each of (N, SIDE, SIDE) eyes."""
        return np.asarray(100 / (1 + np.exp(-self._network(patches[:, None].astype(np.float32))["open"][:, 0])))

    def __call__(self, grey: Image, landmarks_xy: Array) -> float:
        """The more open of the two, as the other may be hidden."""
        return round(float(self.of_patches(eye_patches(grey, landmarks_xy)).max()), 1)
