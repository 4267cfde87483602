"""YuNet (Wu, Peng and Yu) on onnxruntime."""

from pathlib import Path

import numpy as np

from bestshot.config.settings import Device
from bestshot.core.arrays import Array
from bestshot.core.boxes import around
from bestshot.core.errors import SettingsError, require
from bestshot.detection.detections import Detections
from bestshot.detection.detector import Detector
from bestshot.inference.manifest import MANIFEST
from bestshot.inference.runtime import Network

FILE = MANIFEST["yunet"].file
_STRIDES = (8, 16, 32)


class YuNet(Detector):
    """The published model by default, or any export with the same outputs."""

    def __init__(self, model: Path | None = None, device: Device = "cpu") -> None:
        path, weights = MANIFEST["yunet"].resolve(model)
        super().__init__(weights)
        self._network = Network(_with_free_shapes(path), device)

    def detect(self, images: Array, floor: float) -> list[Detections]:
        batch = self._padded(images).transpose(0, 3, 1, 2).astype(np.float32, order="C")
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
