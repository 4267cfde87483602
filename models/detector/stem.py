"""Rewrites the quantised detector's first layer to read bytes, with the same results in about half the time."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper


def read_bytes(path: Path) -> None:
    """In place. onnxruntime's fast 8-bit convolution needs four channels, so four pixels of a row pose as those."""
    model = onnx.load(path)
    graph = model.graph
    making = {node.output[0]: node for node in graph.node}
    stem = next(node for node in graph.node if node.op_type == "Conv")
    rounding = making[making[stem.input[0]].input[0]]
    centring, constants = making[rounding.input[0]], {item.name: item for item in graph.initializer}
    scale, zero = (numpy_helper.to_array(constants[name]) for name in rounding.input[1:])
    assert abs(scale - 1) < 0.003 and zero == 128, "the two steps that go must together leave every byte as it is"

    weights = constants[making[stem.input[1]].input[0]]
    widened = np.pad(numpy_helper.to_array(weights), ((0, 0), (0, 0), (0, 0), (3, 3)))
    weights.CopyFrom(numpy_helper.from_array(widened.reshape(-1, 6, 3, 4).transpose(0, 3, 1, 2), weights.name))
    del stem.attribute[:], graph.value_info[:]
    stem.attribute.extend([helper.make_attribute("strides", [4, 1]), helper.make_attribute("pads", [1, 1, 1, 1])])

    graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    graph.initializer.remove(constants[centring.input[1]])
    graph.node.remove(centring)
    graph.node.remove(rounding)
    regrouping = [
        helper.make_node("Constant", [], ["channel_axis"], value_ints=[1]),
        helper.make_node("Squeeze", ["pixels", "channel_axis"], ["rows"]),
        helper.make_node("Constant", [], ["in_fours"], value_ints=[0, 0, -1, 4]),
        helper.make_node("Reshape", ["rows", "in_fours"], ["fours"]),
        helper.make_node("Transpose", ["fours"], rounding.output, perm=[0, 3, 1, 2]),
    ]
    for index, node in enumerate(regrouping):
        graph.node.insert(index, node)
    onnx.save(model, path)
