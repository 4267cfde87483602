"""Train the network that says how open an eye is, from a random start. Run `models.eyes.patches` first.

python -m models.eyes.train WORK bestshot/weights/eyes.onnx
"""

from functools import partial

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bestshot.core.arrays import Array, Image
from bestshot.quality.eyes import SIDE
from bestshot.training import degrade, loop
from bestshot.training.layers import Residual, convolution
from models import recipe
from models.eyes.patches import CANVAS

_HALF_OPEN, _STEEPNESS = 0.4, 7
"""The share of its own opening at which an eye scores 50, and the logit for each unit of that share."""
_BATCH, _ROUNDS = 128, 3
_CLOSED, _DOUBTED = 0.05, 0.1
"""Some eyes in the photos are closed or hidden, and only they show how a real lid looks. After each round, these shares
of the untouched eyes, lowest scores first, count as closed and as unknown."""


class EyeNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            convolution(1, 16, 4, 2),
            nn.ReLU(True),
            convolution(16, 24, stride=2),
            nn.ReLU(True),
            Residual(24, 48, 2),
            convolution(48, 32, stride=2),
            nn.ReLU(True),
            nn.Flatten(),
            nn.Linear(32 * (SIDE // 16) ** 2, 1),
        )

    def forward(self, pixels: Tensor) -> Tensor:
        centred = pixels - pixels.mean((2, 3), keepdim=True)
        return torch.as_tensor(self.body(centred / (centred.abs().mean((2, 3), keepdim=True) + 2)))


def filmed(patch: Image, rng: np.random.Generator) -> Image:
    """As a detector would place it, on a face that is from 30 px wide, through a poor camera."""
    turn, (zoom, stretch) = rng.normal(0, 0.1), np.exp(rng.normal(0, (0.12, 0.05)))
    linear = (
        np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        * (rng.choice([-1, 1]) * stretch, 1)
        * zoom
    )
    shift = (SIDE - 1) / 2 - linear.sum(axis=1) * (CANVAS - 1) / 2 + rng.normal(0, 2, 2)
    image = cv2.warpAffine(patch, np.column_stack([linear, shift]), (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    spot = np.indices(image.shape).T - rng.normal((SIDE / 2, SIDE / 2 - 2), 2)
    shine = np.exp(-np.square(spot / rng.uniform(2, 6, 2)).sum(axis=-1)) * rng.exponential(0.25)
    image = cv2.multiply(image, 1 + shine, dtype=cv2.CV_8U)
    image = degrade.tone(image, rng.uniform(0.3, 1.3), np.exp(rng.normal(0, 0.3)), rng.uniform(0, 20))
    side = min(int(rng.uniform(11, 45)), SIDE)
    image = degrade.noise(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA), 4 * rng.random() ** 3, rng)
    return cv2.resize(degrade.jpeg(image, int(rng.integers(40, 95))) if rng.random() < 0.3 else image, (SIDE, SIDE))


def relabelled(network: EyeNetwork, patches: Array, shares: Array) -> Array:
    """With NaN for the doubted."""
    rows, edge = np.flatnonzero(shares == 1), (CANVAS - SIDE) // 2
    pixels = torch.from_numpy(patches[rows, None, edge:-edge, edge:-edge]).to(next(network.parameters()))
    with torch.no_grad():
        logits = torch.cat([network.eval()(some) + network(some.flip(3)) for some in torch.split(pixels, 1024)])
    network.train()
    rows, shares = rows[logits[:, 0].cpu().argsort().numpy()], shares.copy()
    shares[rows[: int(len(rows) * (_CLOSED + _DOUBTED))]] = np.nan
    shares[rows[: int(len(rows) * _CLOSED)]] = 0
    return shares


def main() -> None:
    options = recipe.start(__doc__, steps=1600)
    torch.manual_seed(0)
    device = loop.torch_device(options.device)
    network = EyeNetwork().to(device)
    with np.load(options.work / "eyes.npz") as saved:
        patches, drawn = saved["patches"], saved["shares"]

    def loss(shares: Array, rng: np.random.Generator) -> Tensor:
        rows = rng.integers(len(patches), size=_BATCH)
        rows = rows[np.isfinite(shares[rows])]
        pixels = torch.from_numpy(np.array([filmed(patches[row], rng) for row in rows])[:, None]).to(device)
        wanted = torch.from_numpy(_STEEPNESS * (shares[rows] - _HALF_OPEN)).float().sigmoid().to(device)
        return functional.binary_cross_entropy_with_logits(network(pixels.float())[:, 0], wanted)

    def rate(done: float) -> float:
        return 0.008 * min(0.02 + 50 * done, 1 - done)

    for number in range(_ROUNDS):
        shares = relabelled(network, patches, drawn) if number else drawn
        checkpoint, optimiser = options.work / f"eyes-{options.steps}-{number}.npz", loop.muon(network, 0.03)
        loop.optimise(network, optimiser, partial(loss, shares), rate, options.steps, number, checkpoint)
    loop.export(
        network, torch.zeros(2, 1, SIDE, SIDE), {0: "batch"}, ["open"], {"bestshot.kind": "eyes"}, options.output
    )


if __name__ == "__main__":
    main()
