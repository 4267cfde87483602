"""Things that get in front of faces, drawn on an aligned grey canvas."""

from collections.abc import Sequence

import cv2
import numpy as np

from bestshot.core.arrays import Array, Image

Cutout = tuple[Image, Image]
"""Pixels and their mask of 0 and 1, both of the canvas's size, placed as they were on their own face."""


def occluder(canvas: Image, cutouts: Sequence[Cutout], rng: np.random.Generator) -> tuple[Image, Array]:
    """An occluder's pixels and its opacity. `cutouts` are real hair, hats, glasses, heads and objects."""
    if cutouts and rng.random() < 0.55:
        pixels, mask = cutouts[int(rng.integers(len(cutouts)))]
        if mask.mean() > 0.45 or rng.random() < 0.3:  # a head or an object passes by; the rest is worn
            direction = rng.uniform(0, 2 * np.pi)
            move = cv2.getRotationMatrix2D((len(canvas) / 2,) * 2, rng.normal(0, 20), rng.uniform(0.9, 1.3))
            shift = np.array([np.cos(direction), np.sin(direction)]) * rng.uniform(0.3, 0.8) * len(canvas)
            move[:, 2] = move[:, 2] + shift
            pixels = cv2.warpAffine(pixels, move, canvas.shape, borderMode=cv2.BORDER_REPLICATE)
            mask = cv2.warpAffine(mask, move, canvas.shape)
    else:
        pixels, mask = (_hand, _face_mask, _sunglasses, _post)[rng.choice(4, p=[0.4, 0.25, 0.15, 0.2])](canvas, rng)
    return pixels, cv2.GaussianBlur(mask.astype(np.float32), (0, 0), rng.uniform(0.5, 1.5))


def _cloth(canvas: Image, level: float, contrast: float, rng: np.random.Generator) -> Image:
    folds = rng.normal(level, contrast, rng.integers(3, 20, 2).tolist()).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.resize(folds, canvas.shape, interpolation=cv2.INTER_CUBIC))


def _point(canvas: Image, x: float, y: float) -> tuple[int, int]:
    """From the 112 px template to the canvas, which has an even margin around it."""
    margin = (len(canvas) - 112) / 2
    return int(x + margin), int(y + margin)


def _hand(canvas: Image, rng: np.random.Generator) -> Cutout:
    skin = float(np.median(canvas[60:90, 40:90])) * rng.uniform(0.8, 1.25)
    outline, mask = np.zeros_like(canvas), np.zeros_like(canvas)
    tip, heading = rng.uniform((25, 35), (87, 95)), rng.normal(np.pi / 2, 0.8)
    along, across = np.array([np.cos(heading), np.sin(heading)]), np.array([-np.sin(heading), np.cos(heading)])
    spread = rng.uniform(10, 15)
    for finger in (-1.5, -0.5, 0.5, 1.5):
        ends = (tip + across * finger * spread + along * abs(finger) * 6, tip + across * finger * 10 + along * 45)
        start, end = (_point(canvas, *point) for point in ends)
        cv2.line(outline, start, end, (int(skin * 0.45),), 14)
        cv2.line(outline, start, end, (0,), 8)
        cv2.line(mask, start, end, (1,), 12)
    palm, wrist = (_point(canvas, *(tip + along * length)) for length in (60, 130))
    cv2.line(outline, palm, wrist, (0,), 46)
    cv2.line(mask, palm, wrist, (1,), 46)
    return cv2.subtract(_cloth(canvas, skin, skin / 12, rng), cv2.GaussianBlur(outline, (0, 0), 1.5)), mask


def _face_mask(canvas: Image, rng: np.random.Generator) -> Cutout:
    top = rng.uniform(56, 78)
    corners = np.array([(16, top + 8), (56, top), (96, top + 8), (90, 102), (56, 122), (22, 102)])
    mask = np.zeros_like(canvas)
    cv2.fillPoly(mask, [np.array([_point(canvas, *corner) for corner in rng.normal(corners, 2.5)])], (1,))
    return _cloth(canvas, rng.uniform(15, 240), 9, rng), mask


def _sunglasses(canvas: Image, rng: np.random.Generator) -> Cutout:
    mask = np.zeros_like(canvas)
    axes = (int(rng.integers(14, 18)), int(rng.integers(9, 15)))
    for x in (37, 75):
        cv2.ellipse(mask, _point(canvas, x, 54), axes, 0, 0, 360, (1,), -1)
    cv2.line(mask, _point(canvas, 16, 48), _point(canvas, 96, 48), (1,), 2)
    return _cloth(canvas, rng.uniform(5, 50), 12, rng), mask


def _post(canvas: Image, rng: np.random.Generator) -> Cutout:
    mask = np.zeros_like(canvas)
    middle, heading = rng.uniform(5, 107, 2), rng.normal(np.pi / 2, 0.15) if rng.random() < 0.6 else rng.uniform(0, 3)
    along = np.array([np.cos(heading), np.sin(heading)]) * 160
    cv2.line(mask, _point(canvas, *middle - along), _point(canvas, *middle + along), (1,), int(rng.integers(10, 50)))
    return _cloth(canvas, rng.uniform(15, 240), rng.uniform(2, 30), rng), mask
