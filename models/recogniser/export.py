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


class _Published(nn.Module):
    def __init__(self, network: RecogniserNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        embedding, forecasts = self.network(pixels)
        return embedding, forecasts[:, 0] * forecasts[:, 1]


def export(network: RecogniserNetwork, path: Path) -> None:
    metadata = {"bestshot.kind": "recogniser", "bestshot.format": "1"}
    loop.export(
        _Published(network), torch.zeros(2, 1, SIDE, SIDE), {0: "batch"}, ["embedding", "quality"], metadata, path
    )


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
