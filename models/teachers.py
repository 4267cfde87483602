"""Third-party networks that label training faces. The benchmarks run LightQNet from here too, as a peer."""

import sys
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from bestshot.core.align import alignment, warp
from bestshot.core.arrays import Array, Image
from bestshot.core.boxes import centres, sides
from bestshot.inference.runtime import Network
from models.sets import shared


def _compiled(name: str, shape: list[int], precision: str | None = None, taps: Sequence[str] = ()) -> Any:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # OpenVINO then reports to nobody
    import openvino

    core = openvino.Core()
    model = core.read_model(shared() / "models" / name)
    model.reshape(shape)
    model.add_outputs(list(taps))
    hints = {"INFERENCE_NUM_THREADS": 1} | ({"INFERENCE_PRECISION_HINT": precision} if precision else {})
    return core.compile_model(model, "CPU", hints | {"ENABLE_CPU_PINNING": False})


def as_bgr(image: Image) -> Image:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image


def signed(image: Image) -> Array:
    return (as_bgr(image).astype(np.float32) - 127.5) / 127.5


class MobileFaceNet:
    """The teaching recogniser, through OpenVINO, which is twice as fast as onnxruntime where it has bfloat16."""

    _TAPS = (
        "/layers.3/layers/layers.3/Add_output_0",
        "/layers.5/layers/layers.2/Add_output_0",
        "/layers.5/layers/layers.5/Add_output_0",
        "/conv_sep/layers/layers.2/PRelu_output_0",
    )

    def __init__(self) -> None:
        self._model = _compiled("mbf_espressif.onnx", [1, 3, 112, 112], taps=self._TAPS)

    def __call__(self, aligned: Image) -> tuple[Array, Array]:
        """The unit embedding; and its length before, with the mean and spread of each channel of four inner layers."""
        embedding, *maps = self._model(signed(aligned)[None, ..., ::-1].transpose(0, 3, 1, 2)).to_tuple()
        length = np.linalg.norm(embedding, axis=1)
        pooled = [pool(each[0], axis=(1, 2)) for each in maps for pool in (np.mean, np.std)]
        return embedding[0] / length, np.concatenate([length, *pooled])


class LightQNet:
    def __init__(self, batch: int = 1) -> None:
        self._model = _compiled("lightqnet-dm100.pb", [batch, 96, 96, 3], "f32")

    def scores(self, faces: Sequence[Image]) -> Array:
        """Of a whole batch of aligned faces of 96 px."""
        return np.ravel(self._model(np.array([signed(face) for face in faces]))[0])

    def __call__(self, aligned: Image) -> float:
        return float(self.scores([cv2.resize(aligned, (96, 96))])[0])


class FaceMesh:
    """MediaPipe's 468 points."""

    _SIDE = 192

    def __init__(self) -> None:
        self._model = _compiled("face_landmark.tflite", [1, self._SIDE, self._SIDE, 3], "f32")

    def __call__(self, image: Image, box_xywh: Array) -> Array | None:
        """For an upright face; None where it finds none, as in a full profile."""
        side = 1.5 * float(sides(box_xywh))
        corner = centres(box_xywh) - side / 2
        head = as_bgr(warp(image, np.eye(2, 3), self._SIDE, (corner[0], corner[1], side), extend=True))
        presence, points = sorted(self._model(head[None, ..., ::-1].astype(np.float32) / 255).to_tuple(), key=np.size)
        return points.reshape(-1, 3)[:, :2] * side / self._SIDE + corner if presence.item() > 0 else None


class HeadPose:
    """The mean of two pose networks, on the levelled face."""

    def __init__(self) -> None:
        self._large = Network(shared() / "models" / "lwpose_b66.onnx")
        self._small = Network(shared() / "models" / "fsanet-1x1-iter-688590.onnx")

    def __call__(self, image: Image, box_xywh: Array, landmarks_xy: Array) -> Array:
        matrix = alignment(landmarks_xy)
        side = 1.45 * float(sides(box_xywh) * np.hypot(*matrix[0, :2]))
        left, top = matrix @ (*centres(box_xywh), 1) - side / 2
        head = as_bgr(warp(image, matrix, 224, (left, top, side), extend=True))
        imagenet = cv2.dnn.blobFromImage(head, 1 / 58, mean=(123.7, 116.3, 103.5), swapRB=True)
        small = signed(cv2.resize(head, (64, 64), interpolation=cv2.INTER_AREA))[None].transpose(0, 3, 1, 2)
        mean = (self._large(imagenet)["output"][0] + self._small(small)["output"][0]) / 2
        return np.asarray(mean * (-1, 1, 1))  # their yaw is positive to the image's left
