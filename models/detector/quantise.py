"""The detector in 8-bit integers, which halves its time on CPUs with dot-product instructions."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path

import onnx
from onnxruntime import quantization

from bestshot.arrays import Array


class _Samples:
    def __init__(self, batches: Iterable[Array]) -> None:
        self._feeds = ({"pixels": batch.astype("float32")} for batch in batches)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def quantise(model: Path, batches: Iterable[Array]) -> None:
    """In place. The last layer stays in floating point, as 256 levels would coarsen the landmarks."""
    logging.getLogger().setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        folded = Path(folder, "folded.onnx")
        quantization.quant_pre_process(model, folded, skip_symbolic_shape=True)
        convolutions = [node.name for node in onnx.load(folded).graph.node if node.op_type == "Conv"]
        quantization.quantize_static(
            folded,
            model,
            _Samples(batches),
            per_channel=True,
            reduce_range=True,  # 7-bit weights: without VNNI, x86's 8-bit products can overflow
            activation_type=quantization.QuantType.QUInt8,
            op_types_to_quantize=["Conv", "Add", "Relu", "Resize"],
            nodes_to_exclude=convolutions[-1:],
            calibrate_method=quantization.CalibrationMethod.Percentile,
            extra_options={"CalibPercentile": 99.999},
        )
