"""One branch of the siamese ResNet-10: a face's quality, and the attributes that explain it."""

from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from bestshot.config.settings import Device, WeightSet
from bestshot.core.align import alignment, warp
from bestshot.core.arrays import Array, Image
from bestshot.core.errors import SettingsError
from bestshot.core.pixels import full_range
from bestshot.inference.manifest import MANIFEST, bundled
from bestshot.inference.runtime import Network
from bestshot.quality import regions

FORMAT = 1
"""The version of the model file, kept in its metadata."""
_PREPROCESSING = MANIFEST["ranker"].preprocessing
INPUT_SIDE = _PREPROCESSING.side
_BATCH = 32


class Attributes(TypedDict):
    yaw: float
    """Degrees; positive when the face is turned to the image's right."""
    pitch: float
    """Degrees; positive when it looks up."""
    roll: float
    """Degrees; positive when it leans clockwise."""
    sharpness: float
    """0 to 100."""
    light: float
    """0 (far too dark, burnt out or half in shadow) to 100."""
    occlusion: float
    """The percentage of the face that is hidden."""
    occluded: list[str]
    """The names of the hidden regions."""
    eyes_open: NotRequired[float]
    """0 to 100. It comes from a network of its own, and records that 0.1.0 stored lack it."""


@dataclass(frozen=True, slots=True)
class Assessment:
    """What the ranker makes of one face."""

    quality: float
    """0 to 100."""
    sharpness: float
    light: float
    pose: Array
    """Yaw, pitch and roll."""
    hidden: Array
    """Whether each of the 23 regions is hidden."""
    face: float
    """The probability that this is a face at all."""
    is_face: bool
    is_certain_face: bool
    """Whether that probability passes each of the two thresholds of these weights."""
    appearance: Array
    """A unit vector that is alike for one person, or zeros if the model has none."""

    @property
    def attributes(self) -> Attributes:
        yaw, pitch, roll = (round(angle, 1) for angle in self.pose.tolist())
        return Attributes(
            yaw=yaw,
            pitch=pitch,
            roll=roll,
            sharpness=round(self.sharpness, 1),
            light=round(self.light, 1),
            occlusion=round(100 * float(self.hidden @ regions.AREA_SHARES), 1),
            occluded=[regions.NAMES[index] for index in np.flatnonzero(self.hidden)],
        )


def network_input(grey: Image, matrix: Array, cropped: bool = False) -> Image:
    return warp(grey, matrix, INPUT_SIDE, _PREPROCESSING.window, extend=cropped)


class Ranker:
    def __init__(self, model: Path | None = None, device: Device = "cpu", weight_set: WeightSet = "default") -> None:
        name = "ranker-int8" if device == "cpu" and not model else "ranker"
        path, self.weights = bundled(name, weight_set).resolve(model)
        self.network = Network(path, device)
        if self.network.metadata.get("bestshot.kind") != "ranker":
            raise SettingsError(f"{model}: not a ranker; bestshot train makes one")
        if self.network.metadata["bestshot.format"] != str(FORMAT):
            raise SettingsError(f"{model}: made by a newer bestshot; upgrade to use it")

    def assess(
        self, grey: Image, landmarks_xy: Array, cropped: bool = False, limited_range: bool = False
    ) -> list[Assessment]:
        """Assess the faces at (N, 5, 2) landmarks of a grey image.

        The image's edge hides what lies beyond it, unless the image is `cropped` from a larger one. Video's
        brightness usually has a `limited_range`, from 16 to 235.
        """
        matrices = alignment(landmarks_xy)
        beyond = regions.beyond(matrices, grey) & (not cropped)
        rolls = np.degrees(np.arctan2(matrices[:, 0, 1], matrices[:, 0, 0]))
        assessments = []
        for start in range(0, len(matrices), _BATCH):
            rows = slice(start, start + _BATCH)
            pixels = np.array([network_input(grey, matrix, cropped) for matrix in matrices[rows]], np.float32)
            if limited_range:
                pixels = full_range(pixels)
            assessments += self.assess_aligned(pixels, rolls[rows], beyond[rows])
        return assessments

    def assess_aligned(self, pixels: Array, rolls: Array | float = 0, beyond: Array | bool = False) -> list[Assessment]:
        """From the network's input as floats. The others are each face's lean, and its regions outside the image."""
        outputs, count, thresholds = self.network(pixels[:, None]), len(pixels), self.weights.thresholds
        # In float64 the logistic keeps even extreme scores apart.
        scores = 100 / (1 + np.exp(-outputs["scores"].astype(float)))
        pose = outputs["pose"].astype(float)
        pose[:, 2] += rolls  # the network sees the face levelled
        hidden = (outputs["occlusion"] > 0) | beyond
        faces = 1 / (1 + np.exp(-outputs["face"].astype(float))) if "face" in outputs else np.ones(count)
        appearance = outputs.get("appearance", np.zeros((count, 1), np.float32))
        return [
            Assessment(
                quality,
                sharpness,
                light,
                pose[row],
                hidden[row],
                face,
                face > thresholds["face"],
                face > thresholds["certain_face"],
                appearance[row],
            )
            for row, ((quality, sharpness, light), face) in enumerate(zip(scores.tolist(), faces.tolist(), strict=True))
        ]
