"""Geometry on (N, 4) arrays of x, y, width, height. Pixel (0, 0) covers the square from (0, 0) to (1, 1)."""

import numpy as np

from bestshot.core.arrays import Array


def centres(box_xywh: Array) -> Array:
    return np.asarray(box_xywh[..., :2] + box_xywh[..., 2:] / 2)


def areas(box_xywh: Array) -> Array:
    return box_xywh[..., 2] * box_xywh[..., 3]


def sides(box_xywh: Array) -> Array:
    """The side of a square of the same area: steadier than the width, which shrinks as a head turns."""
    return np.sqrt(areas(box_xywh))


def around(centre_xy: Array, size_wh: Array) -> Array:
    return np.concatenate([centre_xy - size_wh / 2, size_wh], axis=-1)


def grown(box_xywh: Array, factor: float) -> Array:
    return around(centres(box_xywh), box_xywh[..., 2:] * factor)


def intersections(a_xywh: Array, b_xywh: Array) -> Array:
    """The area that each box of `a` (rows) shares with each box of `b` (columns)."""
    a, b = a_xywh[:, None], b_xywh[None]
    extent = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    extent = np.maximum(extent, 0)
    shared: Array = extent[..., 0] * extent[..., 1]
    return shared


def nested(box_xywh: list[float], others: list[list[float]]) -> bool:
    """Whether the box lies nearly all inside one of the others, or around one. On so few numbers, lists beat arrays."""
    x, y, width, height = box_xywh
    for left, top, wide, high in others:
        if left < x + width and x < left + wide and top < y + height and y < top + high:
            shared = (min(x + width, left + wide) - max(x, left)) * (min(y + height, top + high) - max(y, top))
            if shared > 0.8 * min(width * height, wide * high):
                return True
    return False


def iou(a_xywh: Array, b_xywh: Array) -> Array:
    """Intersection over union of each box of `a` (rows) with each box of `b` (columns)."""
    shared = intersections(a_xywh, b_xywh)
    ratio: Array = shared / np.maximum(areas(a_xywh)[:, None] + areas(b_xywh)[None] - shared, 1e-9)
    return ratio
