"""The recogniser's network and its loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bestshot.training.layers import Residual, convolution

SIDE = 80
WINDOW = (10, 18, 92)
"""The part of the aligned face that the network sees: left, top and side."""
DIMENSIONS = 256
_STAGES = ((32, 1), (80, 2), (160, 3))
"""The width and the number of blocks at strides 4, 8 and 16."""


class RecogniserNetwork(nn.Module):
    """Gives a unit embedding and two forecasts, whose product says how recognisable the face is.

    The first forecast is the embedding's cosine to the teacher's of the undegraded photo. The second is that photo's
    cosine to the person's other photos.
    """

    centre: Tensor
    axes: Tensor

    def __init__(self) -> None:
        super().__init__()
        width = _STAGES[0][0]
        layers: list[nn.Module] = [convolution(1, width, 8, 4), nn.ReLU(True)]
        for wider, blocks in _STAGES:
            layers += [Residual(width, wider, wider // width), *(Residual(wider, wider) for _ in range(blocks - 1))]
            width = wider
        self.body = nn.Sequential(*layers, convolution(width, 96, 1), nn.ReLU(True), nn.Flatten())
        features = 96 * (SIDE // 16) ** 2
        self.embedding = nn.Sequential(nn.Linear(features, DIMENSIONS, bias=False), nn.BatchNorm1d(DIMENSIONS))
        self.forecasts = nn.Sequential(nn.Linear(features, 32), nn.BatchNorm1d(32), nn.SiLU(), nn.Linear(32, 2))
        # The teacher's mean and main directions. They stay with the weights, so that training can go on elsewhere.
        self.register_buffer("centre", torch.zeros(512))
        self.register_buffer("axes", torch.zeros(512, DIMENSIONS))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        return self.heads(self.layers(pixels)[-1])

    def layers(self, pixels: Tensor) -> list[Tensor]:
        """The input, and the output of each part of the body."""
        centred = pixels - pixels.mean((2, 3), keepdim=True)
        outputs = [centred / (centred.abs().mean((2, 3), keepdim=True) + 2)]
        for layer in self.body:
            outputs.append(layer(outputs[-1]))
        return outputs

    def heads(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return functional.normalize(self.embedding(features).float()), self.forecasts(features).float().sigmoid()

    def target(self, teacher_embedding: Tensor) -> Tensor:
        return functional.normalize((teacher_embedding - self.centre) @ self.axes)


def distillation_loss(embedding: Tensor, forecasts: Tensor, target: Tensor, others: Tensor, utility: Tensor) -> Tensor:
    """`others` are the targets of faces outside the batch. `utility` is a photo's cosine to its person's, or NaN."""
    cosine, choices = (embedding * target).sum(1), torch.cat([target, others]).T
    # Each face must also pick its own target from them all, with credit for those that the teacher finds alike.
    contrast = functional.cross_entropy(16 * embedding @ choices, (16 * target @ choices).softmax(1))
    known = utility.isfinite()
    fidelity_error = (forecasts[:, 0] - cosine.detach()).square().mean()
    utility_error = ((forecasts[:, 1] - utility.nan_to_num(0.75)).square() * (known + 0.001)).sum() / (known.sum() + 1)
    return 1 - cosine.mean() + 0.25 * contrast + fidelity_error + 0.5 * utility_error
