"""Made-up people, and what a camera makes of a face. All in PyTorch, to keep up with a GPU.

Pixels are (N, 1, H, W) floats from 0 to 255. A place is a complex number x + iy on the 112 px template.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from bestshot.core import align
from models.recogniser.network import SIDE, WINDOW

_MIDDLE = 56 + 70j
_RESOLUTIONS = (24, 32, 40, 48, 56, 64, 80, 80, 80)
"""Pixels across the window, which is an eighth wider than the face. Each takes an equal part of a batch."""


class Chance:
    """Random numbers for a batch, shaped to multiply its pixels."""

    def __init__(self, count: int, device: torch.device) -> None:
        self._shape, self._device = (count, 1, 1, 1), device

    def uniform(self, low: float = 0, high: float = 1) -> Tensor:
        return torch.rand(self._shape, device=self._device) * (high - low) + low

    def normal(self, sigma: float) -> Tensor:
        return torch.randn(self._shape, device=self._device) * sigma

    def sometimes(self, share: float) -> Tensor:
        return self.uniform() < share

    def field(self, cells: int, side: int) -> Tensor:
        """Smooth noise with a spread of about 1."""
        coarse = torch.randn((*self._shape[:2], cells, cells), device=self._device)
        weights = functional.interpolate(
            torch.eye(cells, device=self._device)[None, None], (side, cells), mode="bicubic"
        )
        return weights @ coarse @ weights.mT


def _places(left: float, top: float, width: float, side: int, device: torch.device) -> Tensor:
    steps = (torch.arange(side, device=device) + 0.5) * (width / side)
    return (steps + left) + 1j * (steps[:, None] + top)


def _sampled(pixels: Tensor, places: Tensor) -> Tensor:
    grid = torch.view_as_real(places[:, 0]) * (2 / align.SIDE) - 1
    return functional.grid_sample(pixels, grid, padding_mode="border", align_corners=False)


def blended(first: Tensor, second: Tensor, offsets: Tensor, landmarks: Tensor) -> Tensor:
    """New people: two faces mixed evenly or part by part, then reshaped.

    `landmarks` are the first faces' (N, 5) places, and `offsets` lead from them to the second faces'.
    """
    chance, side = Chance(len(first), first.device), align.SIDE
    places = _places(0, 0, side, side, first.device)
    nearness = ((places[2::4, 2::4] - landmarks[..., None, None]).abs().square() / -300).softmax(1)
    coarse = torch.view_as_real((nearness * offsets[..., None, None]).sum(1)).permute(0, 3, 1, 2)
    shift = functional.interpolate(coarse, side, mode="bilinear")
    reshaped = places + torch.complex(chance.field(6, side), chance.field(6, side)) * chance.uniform(0, 2.2)
    first, second = _sampled(first, reshaped), _sampled(second, reshaped + torch.complex(shift[:, :1], shift[:, 1:]))
    (spread, level), (own_spread, own_level) = (
        torch.std_mean(face[..., 36:100, 28:84], (2, 3), keepdim=True) for face in (first, second)
    )
    second = (second - own_level) * (spread + 4) / (own_spread + 4) + level
    share = (chance.field(5, side) * chance.uniform(0, 5) + chance.normal(0.7)).sigmoid() * chance.sometimes(0.8)
    return first.lerp(second, share).clamp(0, 255)


def filmed(pixels: Tensor, landmarks: Tensor) -> Tensor:
    """The network's input, from aligned faces and their (N, 5) landmarks."""
    chance = Chance(len(pixels), pixels.device)
    view = _lit(_covered(_sampled(pixels, _seen_places(landmarks, chance)), chance), chance)
    parts = _blurred(view, chance).tensor_split(len(_RESOLUTIONS))
    view = torch.cat([_recorded(part, side) for part, side in zip(parts, _RESOLUTIONS, strict=True)])
    return torch.where(chance.sometimes(0.5), view.flip(3), view).clamp(0, 255).round()


def _seen_places(landmarks: Tensor, chance: Chance) -> Tensor:
    """Where each pixel comes from, when the landmarks are off and the camera is higher, lower or to one side."""
    places = _places(*WINDOW, SIDE, landmarks.device) - _MIDDLE
    error = chance.uniform(0.2, 1.6)
    turn = torch.complex(chance.normal(0.045) * error, chance.normal(0.055) * error).exp()
    places = places * turn + torch.complex(chance.normal(1.8), chance.normal(1.8)) * error

    nose = landmarks[:, 2, None, None, None] - _MIDDLE
    head = 42 * (-(places.real / 42).square() - (places.imag / 68).square()).exp()
    depth = head + 13 * ((places - nose).abs().square() / -130).exp() - 36
    moved = chance.sometimes(0.45)
    yaw, pitch = chance.normal(0.2).clamp(-0.45, 0.45) * moved, (chance.normal(0.28) + 0.08).clamp(-0.5, 0.6) * moved
    x, y = (places.real - depth * yaw.sin()) / yaw.cos(), (places.imag - depth * pitch.sin()) / pitch.cos()
    return torch.complex(x, y) * (yaw.cos() * pitch.cos()).sqrt() + _MIDDLE


def _covered(view: Tensor, chance: Chance) -> Tensor:
    """Behind a part of another picture, or cut by the frame's edge."""
    places = _places(-48, -48, 96, SIDE, view.device)
    along = places * (1j * chance.uniform(0, 2 * math.pi)).exp()
    distance = torch.hypot((along.real - chance.uniform(15, 55)) / chance.uniform(12, 30), along.imag / 36)
    view = torch.where((distance < 1) & chance.sometimes(0.1), view.roll(1, 0).mT, view)
    return view * ~((along.real < -chance.uniform(24, 56)) & chance.sometimes(0.08))


def _lit(view: Tensor, chance: Chance) -> Tensor:
    shade = (chance.field(3, SIDE) * chance.uniform(0, 0.45) * chance.sometimes(0.5)).exp()
    gain = torch.where(chance.sometimes(0.12), chance.uniform(0.12, 0.5), chance.uniform(0.65, 1.2))
    return ((view / 255) ** chance.normal(0.25).exp() * 255 * shade * gain + chance.uniform(0, 20)).clamp(0, 255)


def _blurred(view: Tensor, chance: Chance) -> Tensor:
    """Defocus and motion, as products in the frequency domain."""
    padded = functional.pad(view, (8,) * 4, "replicate")
    side = padded.shape[3]
    across, down = torch.fft.rfftfreq(side, device=view.device), torch.fft.fftfreq(side, device=view.device)[:, None]
    sigma, length = chance.uniform(0, 1.8) * chance.sometimes(0.2), chance.uniform(0, 9) * chance.sometimes(0.15)
    angle = chance.uniform(0, math.pi)
    response = (-2 * (math.pi * sigma) ** 2 * (across**2 + down**2)).exp()
    response = response * (length * (across * angle.cos() + down * angle.sin())).sinc()
    return torch.as_tensor(torch.fft.irfft2(torch.fft.rfft2(padded) * response)[..., 8:-8, 8:-8])


def _recorded(view: Tensor, side: int) -> Tensor:
    """At `side` pixels, with a sensor's noise, and through a codec's rounding of 8 px blocks' cosine transforms."""
    chance = Chance(len(view), view.device)
    small = functional.interpolate(view, side, mode="bilinear", antialias=True)
    small = small + torch.randn_like(small) * chance.uniform(0, 7) * chance.sometimes(0.4)

    index = torch.arange(8, device=view.device)
    cosines = functional.normalize((index[:, None] * (index + 0.5) * (math.pi / 8)).cos())
    transform = torch.kron(torch.eye(side // 8, device=view.device), cosines)
    frequency = (index + index[:, None]).repeat(side // 8, side // 8)
    # H.264's steps are alike at all frequencies, and JPEG's grow.
    step = (2 ** chance.uniform(1.5, 4.7) * chance.sometimes(0.55) + 0.5) * (1 + frequency * chance.uniform(0, 0.25))
    offset = int(torch.randint(8, ()))
    coefficients = transform @ small.roll((offset, offset), (2, 3)) @ transform.T
    small = (transform.T @ ((coefficients / step).round() * step) @ transform).roll((-offset, -offset), (2, 3))
    return functional.interpolate(small, SIDE, mode="bilinear")
