"""The three feature extractors, and what each is shown of a photo."""

import math
from functools import cached_property
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel

from bestshot.aesthetics.backbones import resnet
from bestshot.config.settings import Device, WeightSet
from bestshot.core.arrays import Array, Image
from bestshot.core.errors import SettingsError
from bestshot.core.pixels import crop_bounds
from bestshot.inference.manifest import BUNDLED, MANIFEST, checksum
from bestshot.inference.runtime import Network

Role = Literal["quality", "aesthetics", "attributes"]
Region = Literal["face", "whole"]
ROLES: tuple[Role, ...] = ("quality", "aesthetics", "attributes")
PATCH = MANIFEST["resnet18"].preprocessing.side
_LONGEST = 600
"""Larger images are reduced to this before they are cut into patches, which makes at most 3×3."""
_BACKBONES = {
    "timm/resnet18.a1_in1k": (MANIFEST["resnet18"], [0, 1, 2]),
    "timm/resnet50.a1_in1k": (MANIFEST["resnet50"], [4]),
}
_DEFAULTS = {
    "quality": ("timm/resnet18.a1_in1k", MANIFEST["resnet18"]),
    "aesthetics": ("timm/resnet50.a1_in1k", MANIFEST["resnet50"]),
    "attributes": (MANIFEST["attributes-1"].file, MANIFEST["attributes-1"]),
}
_PREPROCESSING = {role: weights.preprocessing for role, (_, weights) in _DEFAULTS.items()}


class Recorded(BaseModel):
    """Which network filled a role."""

    role: Role
    name: str
    """A Hub repository, a bundled file, or the path of the user's ONNX file."""
    sha256: str

    @classmethod
    def of(cls, role: Role, own: Path | None = None) -> Recorded:
        if own:
            return cls(role=role, name=str(own.absolute()), sha256=checksum(own.absolute()))
        name, weights = _DEFAULTS[role]
        return cls(role=role, name=name, sha256=weights.sha256)

    def check_terms(self, weight_set: WeightSet) -> None:
        if weight_set == "open" and self.sha256 == MANIFEST["attributes-1"].sha256:
            raise SettingsError(
                "the bundled attributes network is for research only; "
                "with the open weights, fit a scorer with an --attributes-model of your own"
            )


def face_region(image: Image, box_xywh: Array | None) -> Image:
    """The box enlarged by 10%, and not aligned. With no box, the whole image."""
    if box_xywh is None:
        return image
    left, top, right, bottom = crop_bounds(image, box_xywh, 0.05)
    return image[top:bottom, left:right]


def resized(image: Image, size_wh: tuple[int, int]) -> Image:
    return cv2.resize(image, size_wh, interpolation=cv2.INTER_AREA if size_wh[1] < len(image) else cv2.INTER_LINEAR)


def patches(image: Image) -> list[Image]:
    """A grid of overlapping 227 px squares that covers the image."""
    scale = max(min(_LONGEST / max(image.shape[:2]), 1), PATCH / min(image.shape[:2]))
    width, height = (min(max(round(side * scale), PATCH), _LONGEST) for side in image.shape[1::-1])
    image = resized(image, (width, height))
    xs, ys = (np.linspace(0, side - PATCH, math.ceil((side - PATCH) / 190) + 1, dtype=int) for side in (width, height))
    return [image[y : y + PATCH, x : x + PATCH] for y in ys for x in xs]


class Extractor:
    """A network that takes RGB as (N, 3, H, W), normalised as for ImageNet. Its outputs, pooled, are the features."""

    def __init__(self, recorded: Recorded, device: Device = "cpu", beside: Path = BUNDLED) -> None:
        """A user's file that is no longer at its recorded path is looked for in the folder `beside`."""
        self.recorded, self._device, self._beside = recorded, device, beside

    @cached_property
    def network(self) -> Network:
        name = self.recorded.name
        if name in _BACKBONES:
            published, stages = _BACKBONES[name]
            return Network(resnet(published.path(), stages[-1], stages), self._device)
        path = BUNDLED / name if (BUNDLED / name).exists() else self._beside / Path(name).name
        if checksum(path) != self.recorded.sha256:
            raise SettingsError(f"{path}: not the file that the scorer was fitted with")
        network = Network(path, self._device)
        if len(network.input_shape) != 4 or network.input_shape[1] != 3:
            raise SettingsError(f"{path}: an extractor must take images of the shape (N, 3, height, width)")
        return network

    def __call__(self, image: Image, box_xywh: Array | None, region: Region) -> Array:
        role = self.recorded.role
        view = face_region(image, box_xywh) if region == "face" or role == "attributes" else image
        usual = _PREPROCESSING[role].side
        height, width = (side if isinstance(side, int) else usual for side in self.network.input_shape[2:])
        views = patches(view) if role == "quality" else [view]
        return np.asarray(np.mean([self._features(resized(each, (width, height))) for each in views], axis=0))

    def _features(self, image: Image) -> Array:
        try:
            outputs = self.network(normalised(image, self.recorded.role)[None]).values()
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise SettingsError(
                f"{self.recorded.name}: cannot run on an image ({str(error).splitlines()[0]})"
            ) from None
        pooled = []
        for output in outputs:
            if output.ndim == 4:  # a map's spread tells of sharpness and noise, as its mean does of light and colour
                pooled += [output.mean(axis=(2, 3))] + [output.std(axis=(2, 3))] * (self.recorded.role == "quality")
            else:
                pooled.append(output.mean(axis=1) if output.ndim == 3 else output)
        return np.concatenate([part.ravel() for part in pooled]).astype(np.float32)


def normalised(image: Image, role: Role = "attributes") -> Array:
    rgb = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB if image.ndim == 2 else cv2.COLOR_BGR2RGB)
    return _PREPROCESSING[role].normalised(rgb).transpose(2, 0, 1)
