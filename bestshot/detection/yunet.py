"""YuNet (Wu, Peng and Yu) on onnxruntime."""

from pathlib import Path

import numpy as np

from bestshot.core.arrays import Array
from bestshot.core.boxes import around
from bestshot.core.errors import SettingsError, require
from bestshot.detection.detections import Detections, padded
from bestshot.inference.model_files import Published
from bestshot.inference.runtime import Device, Network

FILE = "face_detection_yunet_2023mar.onnx"
PUBLISHED = Published(
    "opencv/face_detection_yunet",
    FILE,
    FILE,
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    "yunet",
)
_STRIDES = (8, 16, 32)


class YuNet:
    """The published model by default, or any export with the same outputs."""

    colour = True
    sure = 0.75

    def __init__(self, model: Path | None = None, device: Device = "cpu") -> None:
        self._network = Network(_with_free_shapes(model or PUBLISHED.path()), device)

    def detect(self, images: Array, floor: float) -> list[Detections]:
        batch = padded(images, _STRIDES[-1]).transpose(0, 3, 1, 2).astype(np.float32, order="C")
        # The published file returns a whole batch as one row.
        maps = {name: out.reshape(len(batch), -1, out.shape[-1]) for name, out in self._network(batch).items()}
        return [
            Detections.join([_decode(maps, image, stride, batch.shape[3], floor) for stride in _STRIDES]).distinct()
            for image in range(len(batch))
        ]


def _decode(maps: dict[str, Array], image: int, stride: int, width: int, floor: float) -> Detections:
    kind, presence, box, points = (maps[f"{name}_{stride}"][image] for name in ("cls", "obj", "bbox", "kps"))
    confidence = np.sqrt(kind * presence)[:, 0]
    cells = np.flatnonzero(confidence >= floor)
    cell_xy = np.column_stack(np.divmod(cells, width // stride)[::-1])
    return Detections(
        around(cell_xy + box[cells, :2], np.exp(box[cells, 2:])) * stride,
        confidence[cells],
        (cell_xy[:, None] + points[cells].reshape(-1, 5, 2)) * stride,
    )


def _with_free_shapes(path: Path) -> bytes:
    """The file declares 640×640, though the network takes any multiple of 32."""
    if "kps_32" not in Network(path).outputs:
        raise SettingsError(f"{path}: not a YuNet model")
    model = require("onnx", "yunet").load(path)
    dimensions = model.graph.input[0].type.tensor_type.shape.dim
    for axis, name in ((0, "batch"), (2, "height"), (3, "width")):
        dimensions[axis].dim_param = name
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]
    return bytes(model.SerializeToString())
