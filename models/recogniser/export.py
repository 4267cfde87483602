"""Write trained weights as the 8-bit ONNX file that the package runs.

python -m models.recogniser.export WORK models/recogniser/weights.npz bestshot/weights/recogniser.onnx
"""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn

from bestshot.training import loop
from models.quantise import quantise
from models.recogniser import packs, views
from models.recogniser.network import SIDE, RecogniserNetwork

_TAPS = (3, 5, 8, 10)
"""The end of each stage, and the last convolution."""


class _Published(nn.Module):
    def __init__(self, network: RecogniserNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        layers = self.network.layers(pixels)
        embedding, forecasts = self.network.heads(layers[-1])
        features = []
        for channels in (layers[index].flatten(2) for index in _TAPS):
            mean = channels.mean(2, keepdim=True)
            features += [mean[:, :, 0], (channels - mean).abs().mean(2)]
        return embedding, forecasts[:, 0] * forecasts[:, 1], torch.cat(features, 1)


def export(network: RecogniserNetwork, path: Path) -> None:
    metadata = {"bestshot.kind": "recogniser", "bestshot.format": "1"}
    outputs = ["embedding", "quality", "features"]
    loop.export(_Published(network), torch.zeros(2, 1, SIDE, SIDE), {0: "batch"}, outputs, metadata, path)


def main(work: Path, weights: Path, output: Path) -> None:
    network = RecogniserNetwork()
    loop.restore(weights, network)
    export(network, output)
    torch.manual_seed(0)
    faces = packs.read(work / "packs" / "fairface.npz")[torch.arange(384).numpy()]
    landmarks = torch.view_as_complex(torch.from_numpy(faces.landmarks_xy))
    samples = views.filmed(torch.from_numpy(faces.pixels)[:, None].float(), landmarks)
    quantise(output, output, (batch.numpy() for batch in torch.split(samples, 32)), first_convolution=1)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
