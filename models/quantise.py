"""Networks in 8-bit integers, which halves their time on CPUs with dot-product instructions."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path

import onnx
from onnxruntime import quantization

from bestshot.core.arrays import Array


class _Samples:
    def __init__(self, batches: Iterable[Array]) -> None:
        self._feeds = ({"pixels": batch.astype("float32")} for batch in batches)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def quantise(model: Path, output: Path, batches: Iterable[Array], first_convolution: int = 0) -> None:
    """From that convolution to the last ReLU. The head stays in floating point, as 256 levels would coarsen it."""
    logging.getLogger().setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        folded = Path(folder, "folded.onnx")
        quantization.quant_pre_process(model, folded, skip_symbolic_shape=True)
        nodes = onnx.load(folded).graph.node
        start = [index for index, node in enumerate(nodes) if node.op_type == "Conv"][first_convolution]
        end = max(index for index, node in enumerate(nodes) if node.op_type == "Relu")
        quantization.quantize_static(
            folded,
            output,
            _Samples(batches),
            per_channel=True,
            reduce_range=True,  # 7-bit weights: without VNNI, x86's 8-bit products can overflow
            activation_type=quantization.QuantType.QUInt8,
            op_types_to_quantize=["Conv", "Add", "Relu", "Resize"],
            nodes_to_quantize=[node.name for node in nodes[start : end + 1]],
            calibrate_method=quantization.CalibrationMethod.Percentile,
            extra_options={"CalibPercentile": 99.999},
        )
