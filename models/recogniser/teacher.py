"""The teaching MobileFaceNet in PyTorch, so that it can label faces on the device while they are being made."""

from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from bestshot.training import loop


class Teacher(nn.Module):
    """Maps (N, 1, 112, 112) brightness to unit embeddings, by running the ONNX file's nodes in order."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        graph = onnx.load(path).graph
        arrays = {item.name: torch.tensor(onnx.numpy_helper.to_array(item)) for item in graph.initializer}
        self.layers = nn.ModuleList(_layer(node, [arrays[n] for n in node.input if n in arrays]) for node in graph.node)
        self._wiring = [([name for name in node.input if name not in arrays], node.output[0]) for node in graph.node]
        self.requires_grad_(False)

    def forward(self, pixels: Tensor) -> Tensor:
        x = (pixels / 127.5 - 1).expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)
        values = {self._wiring[0][0][0]: x}
        with loop.half_precision(pixels.device):
            for layer, (inputs, output) in zip(self.layers, self._wiring, strict=True):
                x = layer(values[inputs[0]])
                values[output] = x = x + values[inputs[1]] if len(inputs) > 1 else x
        return functional.normalize(x.float())


def _layer(node: onnx.NodeProto, weights: list[Tensor]) -> nn.Module:
    options = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
    layer: nn.Module
    match node.op_type:
        case "Conv":
            outputs, inputs, kernel, _ = weights[0].shape
            groups = options["group"]
            layer = nn.Conv2d(
                inputs * groups, outputs, kernel, options["strides"][0], options["pads"][0], groups=groups
            )
        case "PRelu":
            layer = nn.PReLU(len(weights[0]))
        case "Gemm":
            layer = nn.Linear(weights[0].shape[1], len(weights[0]))
        case _:
            layer = {"Flatten": nn.Flatten, "Add": nn.Identity, "Identity": nn.Identity}[node.op_type]()
    for parameter, weight in zip(layer.parameters(), weights, strict=True):
        parameter.data = weight.reshape(parameter.shape)
    return layer
