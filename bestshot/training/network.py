"""The ranker's network: a narrow ResNet-10 with the heads of Lisin et al., and two of our own."""

from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from bestshot.core.errors import SettingsError
from bestshot.quality.ranker import FORMAT, INPUT_SIDE
from bestshot.quality.regions import NAMES
from bestshot.training import loop
from bestshot.training.layers import Residual, convolution

APPEARANCE = 96
_WIDTHS = {"scores": 3, "pose": 3, "occlusion": len(NAMES), "face": 1, "appearance": APPEARANCE}
_DEGREES = 30


class RankerNetwork(nn.Module):
    """Both branches of the siamese network are this one module, so they share every weight.

    Its outputs: `scores` (quality, sharpness, light), `pose` (yaw, pitch, roll), and logits for `occlusion` and `face`.
    """

    gain: Tensor
    offset: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            convolution(1, 32, 8, 4),
            nn.ReLU(True),
            Residual(32, 32),
            Residual(32, 64, 2),
            Residual(64, 128, 2),
            Residual(128, 128, 2),
            nn.Flatten(),  # not pooled: on an aligned face, the place says which region it is
        )
        self.heads = nn.Linear(128 * (INPUT_SIDE // 32) ** 2 + 2, sum(_WIDTHS.values()))
        # From the hinge's arbitrary scale to logits of 0–100.
        self.register_buffer("gain", torch.ones(3))
        self.register_buffer("offset", torch.zeros(3))

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        level = pixels.mean((2, 3), keepdim=True)
        centred = pixels - level
        contrast = centred.abs().mean((2, 3), keepdim=True) + 4
        features = self.body(centred / contrast)
        with torch.autocast(pixels.device.type, enabled=False):  # bfloat16 would round scores into ties
            exposure = torch.cat([level + 8, contrast], 1).flatten(1).log() * 3 - 11
            joined = self.heads(torch.cat([features.float(), exposure], 1))
        outputs = dict(zip(_WIDTHS, joined.split(list(_WIDTHS.values()), 1), strict=True))
        return outputs | {"pose": outputs["pose"] * _DEGREES}

    def load_onnx(self, path: Path) -> None:
        """Take the weights of an exported ranker."""
        arrays = {item.name: onnx.numpy_helper.to_array(item) for item in onnx.load(path).graph.initializer}
        state = self.state_dict()
        wanted = [name for name in state if not name.endswith("num_batches_tracked")]
        if any(f"network.{name}" not in arrays for name in wanted):
            raise SettingsError(f"{path}: has no floating-point weights to start from")
        self.load_state_dict(state | {name: torch.tensor(arrays[f"network.{name}"]) for name in wanted})


class _Published(nn.Module):
    def __init__(self, network: RankerNetwork, outputs: list[str]) -> None:
        super().__init__()
        self.network, self.outputs = network, outputs

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        raw = self.network(pixels)
        raw["scores"] = raw["scores"] * self.network.gain + self.network.offset
        raw["face"] = raw["face"][:, 0]
        raw["appearance"] = raw["appearance"] / raw["appearance"].norm(dim=1, keepdim=True)
        return tuple(raw[name] for name in self.outputs)


def export(network: RankerNetwork, path: Path, *, face: bool, appearance: bool) -> None:
    """Write the file that `--model` takes. A head that had nothing to learn from is left out."""
    outputs = ["scores", "pose", "occlusion"] + ["face"] * face + ["appearance"] * appearance
    metadata = {"bestshot.kind": "ranker", "bestshot.format": str(FORMAT)}
    example = torch.zeros(2, 1, INPUT_SIDE, INPUT_SIDE)
    network.to(memory_format=torch.contiguous_format)
    loop.export(_Published(network, outputs), example, {0: "batch"}, outputs, metadata, path)
