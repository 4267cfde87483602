"""The detector's network and its loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bestshot.detection.builtin import STRIDE, UNIT
from bestshot.training.layers import Residual, convolution


class DetectorNetwork(nn.Module):
    """Dense convolutions at strides 4, 8 and 16, which CPUs run far closer to their peak than depthwise ones."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            convolution(1, 16, 6, 4),
            nn.ReLU(True),
            convolution(16, 16),
            nn.ReLU(True),
            convolution(16, 32, stride=2),
            nn.ReLU(True),
            Residual(32, 32),
        )
        self.coarse = nn.Sequential(
            convolution(32, 64, stride=2),
            nn.ReLU(True),
            *(Residual(64, 64) for _ in range(4)),
            convolution(64, 32, 1),
            nn.Upsample(scale_factor=2),
        )
        self.merge = nn.Sequential(convolution(32, 32), nn.ReLU(True), convolution(32, 64, 1), nn.ReLU(True))
        self.head = nn.Conv2d(64, 15, 1)
        assert self.head.bias is not None
        nn.init.normal_(self.head.weight, std=0.01)
        nn.init.constant_(self.head.bias[:1], -4)  # nearly every cell is background

    def forward(self, pixels: Tensor) -> Tensor:
        fine = self.fine(pixels - 128)
        merged = self.merge(fine + self.coarse(fine))
        with torch.autocast(pixels.device.type, enabled=False):  # bfloat16 would round the landmarks
            return torch.as_tensor(self.head(merged.float()))


def detection_loss(maps: Tensor, weight: Tensor, cells: Tensor, targets: Tensor) -> Tensor:
    """Quality focal loss on every cell, and box and landmark errors on the faces' cells.

    Args:
        maps: (B, 15, H, W) from the network.
        weight: (B, H, W), 0 where neither a face nor its absence is certain.
        cells: (P, 3) image, row and column of each cell that belongs to a face.
        targets: (P, 15) for each such cell: its share of the face's weight, then the face's centre, size and
            landmarks in pixels.
    """
    image, row, column = cells.T
    values = maps[image, :, row, column]
    share, centre, size, landmarks = targets[:, 0], targets[:, 1:3], targets[:, 3:5], targets[:, 5:].view(-1, 5, 2)
    cell = (torch.stack([column, row], 1) + 0.5) * STRIDE
    found_centre, found_size = cell + values[:, 1:3] * UNIT, values[:, 3:5].clamp(max=4).exp() * UNIT
    low = torch.maximum(found_centre - found_size / 2, centre - size / 2)
    shared = (torch.minimum(found_centre + found_size / 2, centre + size / 2) - low).clamp(min=0).prod(1)
    overlap = shared / (found_size.prod(1) + size.prod(1) - shared)
    side = size.prod(1).sqrt()
    box_error = 1 - overlap + (found_centre - centre).abs().sum(1) / side
    # Landmarks are used only from close-ups, so those of small faces matter less.
    found_landmarks = cell[:, None] + values[:, 5:].view(-1, 5, 2) * UNIT
    known = landmarks.isfinite()
    landmark_error = ((found_landmarks - landmarks.nan_to_num()).abs() * known).mean((1, 2)) / side.clamp(min=40)

    wanted = torch.zeros_like(weight)
    wanted[image, row, column] = 0.4 + 0.6 * overlap.detach()  # so that the surest cell has the best box
    weight = weight.clone()
    weight[image, row, column] = share
    logits = maps[:, 0]
    focus = (logits.sigmoid() - wanted).square()
    presence = functional.binary_cross_entropy_with_logits(logits, wanted, weight, reduction="none") * focus
    return (5 * presence.sum() + (share * (box_error + 12 * landmark_error)).sum()) / share.sum().clamp(min=1)
