"""timm's ImageNet ResNets as ONNX graphs, built from their safetensors so that no PyTorch is needed."""

from itertools import count
from pathlib import Path
from typing import Any

from bestshot.core.errors import require


def resnet(weights: Path, stages: int, outputs: list[int]) -> bytes:
    """The network up to that stage. It returns the maps after the stages in `outputs`, where 0 is the stem."""
    onnx = require("onnx", "aesthetics")
    tensors = require("safetensors.numpy", "aesthetics").load_file(weights)
    nodes: list[Any] = []

    def node(operation: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(onnx.helper.make_node(operation, inputs, [f"value{len(nodes)}"], **attributes))
        return f"value{len(nodes) - 1}"

    def convolution(x: str, name: str, norm: str, stride: int) -> str:
        x = node("Conv", x, f"{name}.weight", strides=[stride] * 2, pads=[tensors[f"{name}.weight"].shape[-1] // 2] * 4)
        return node(
            "BatchNormalization", x, *(f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
        )

    def block(x: str, name: str, stride: int) -> str:
        depth = 3 if f"{name}.conv3.weight" in tensors else 2
        y = x
        for layer in range(1, depth + 1):  # the stride is on the first 3×3 convolution, which is the last but one
            y = convolution(y, f"{name}.conv{layer}", f"{name}.bn{layer}", stride if layer == depth - 1 else 1)
            y = node("Relu", y) if layer < depth else y
        if f"{name}.downsample.0.weight" in tensors:
            x = convolution(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return node("Relu", node("Add", x, y))

    x = node("Relu", convolution("pixels", "conv1", "bn1", 2))
    x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    ends = [x]
    for stage in range(1, stages + 1):
        for index in count():
            if f"layer{stage}.{index}.conv1.weight" not in tensors:
                break
            x = block(x, f"layer{stage}.{index}", 2 if stage > 1 and not index else 1)
        ends.append(x)
    used = {name for each in nodes for name in each.input}
    graph = onnx.helper.make_graph(
        nodes,
        "resnet",
        [onnx.helper.make_tensor_value_info("pixels", onnx.TensorProto.FLOAT, ["batch", 3, "height", "width"])],
        [onnx.helper.make_tensor_value_info(ends[stage], onnx.TensorProto.FLOAT, None) for stage in outputs],
        [onnx.numpy_helper.from_array(array, name) for name, array in tensors.items() if name in used],
    )
    return bytes(
        onnx.helper.make_model(
            graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)]
        ).SerializeToString()
    )
