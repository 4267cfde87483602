"""Recognisers: networks that give alike vectors for one person's faces."""

from abc import ABC, abstractmethod
from functools import partial
from pathlib import Path

import numpy as np

from bestshot.config.settings import Device, WeightSet
from bestshot.core.align import SIDE, TEMPLATE, alignment, warp
from bestshot.core.arrays import Array, Image, unit
from bestshot.core.errors import SettingsError
from bestshot.core.pixels import as_bgr, as_grey, full_range
from bestshot.identity.embedding import Embedding, Face
from bestshot.inference.manifest import MANIFEST, Weights, bundled
from bestshot.inference.runtime import Network


class Recogniser(ABC):
    weights: Weights

    @abstractmethod
    def embed(self, image: Image, landmarks_xy: Array) -> Array:
        """The unit vector of the face at (5, 2) landmarks of a grey or BGR image."""

    def __call__(self, aligned: Image) -> Array:
        """The vector of a 112 px aligned face."""
        return self.embed(aligned, TEMPLATE)


class BundledRecogniser(Recogniser):
    def __init__(self, device: Device = "cpu", weight_set: WeightSet = "default") -> None:
        self.weights = bundled("recogniser", weight_set)
        self._network = Network(self.weights.path(), device)

    def embed(self, image: Image, landmarks_xy: Array) -> Array:
        face = self._input(as_grey(image), landmarks_xy)
        outputs = self._network(np.array([[face], [face[:, ::-1]]], np.float32))
        return unit(outputs["embedding"].sum(axis=0))

    def face(self, grey: Image, landmarks_xy: Array, limited_range: bool) -> Face:
        """For the tracker. It holds only the aligned pixels, and saves half the time by not mirroring them."""
        return Face(partial(self._embed_once, self._input(grey, landmarks_xy), limited_range))

    def _embed_once(self, pixels: Image, limited_range: bool) -> Embedding:
        face = pixels.astype(np.float32)
        outputs = self._network((full_range(face) if limited_range else face)[None, None])
        vector, quality, features = (outputs[name][0] for name in ("embedding", "quality", "features"))
        return Embedding(vector, float(quality), self.weights.thresholds, features)

    def _input(self, grey: Image, landmarks_xy: Array) -> Image:
        wanted = self.weights.preprocessing
        return warp(grey, alignment(landmarks_xy), wanted.side, wanted.window, extend=True)


class ArcFace(Recogniser):
    """A user's own file, which maps an aligned RGB face to one vector."""

    def __init__(self, model: Path, device: Device = "cpu") -> None:
        path, self.weights = MANIFEST["arcface"].resolve(model)
        self._network = Network(path, device)
        if self._network.input_shape[1:] != [3, SIDE, SIDE] or [len(s) for s in self._network.output_shapes] != [2]:
            raise SettingsError(f"{model}: not an ArcFace-style recogniser, which maps 3×112×112 pixels to one vector")
        self._normalises = _normalises(path)

    def embed(self, image: Image, landmarks_xy: Array) -> Array:
        rgb = as_bgr(warp(image, alignment(landmarks_xy)))[..., ::-1]
        pixels = rgb.astype(np.float32) if self._normalises else self.weights.preprocessing.normalised(rgb)
        (vectors,) = self._network(np.ascontiguousarray(pixels.transpose(2, 0, 1)[None])).values()
        return unit(vectors[0])


def _normalises(model: Path) -> bool:
    """Whether it scales its own input, as the models converted from MXNet do."""
    import onnx

    operations = (node.op_type for node in onnx.load(model, load_external_data=False).graph.node)
    return next((kind for kind in operations if kind not in ("Identity", "Constant")), None) in ("Sub", "Mul", "Div")
