"""Opens ONNX networks, the same way for every stage."""

import os
from pathlib import Path
from typing import Any

from bestshot.config.settings import Device
from bestshot.core.arrays import Array
from bestshot.core.errors import SettingsError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when onnxruntime is imported

import onnxruntime


def open_session(model: Path | bytes, device: Device = "cpu") -> Any:
    """An onnxruntime session on one thread: its pools spin between calls, and the cores are for other sources."""
    if isinstance(model, Path) and not model.is_file():
        raise SettingsError(f"{model}: no such model file")
    provider = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}[device]
    if provider not in onnxruntime.get_available_providers():
        raise SettingsError("device cuda: this onnxruntime has no CUDA provider; install onnxruntime-gpu in its place")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # it would keep a plan for every input shape that it has seen
    try:
        session = onnxruntime.InferenceSession(model, options, providers=[provider])
    except Exception as error:  # onnxruntime's errors share no narrower base
        name = model if isinstance(model, Path) else "the model"
        raise SettingsError(f"{name}: not a usable ONNX model ({str(error).splitlines()[0]})") from None
    if provider not in session.get_providers():
        raise SettingsError("device cuda: no usable GPU was found")
    session.disable_fallback()
    return session


class Network:
    """An ONNX network with one input and named outputs."""

    def __init__(self, model: Path | bytes, device: Device = "cpu") -> None:
        self._session = open_session(model, device)
        self._input = self._session.get_inputs()[0].name
        self.input_shape: list[int | str | None] = self._session.get_inputs()[0].shape
        self.outputs: list[str] = [output.name for output in self._session.get_outputs()]
        self.output_shapes: list[list[int | str | None]] = [output.shape for output in self._session.get_outputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, batch: Array) -> dict[str, Array]:
        return dict(zip(self.outputs, self._session.run(self.outputs, {self._input: batch}), strict=True))
