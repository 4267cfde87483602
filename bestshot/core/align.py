"""Aligning a face to the ArcFace five-point template, whose coordinates run from 0 to 112."""

import cv2
import numpy as np

from bestshot.core.arrays import Array, Image

SIDE = 112
TEMPLATE = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
_AS_COMPLEX = np.array([1, 1j])
_MEAN = np.full(5, 1 / 5)
_MIDDLE = TEMPLATE @ _AS_COMPLEX @ _MEAN
_SPOKES = TEMPLATE @ _AS_COMPLEX - _MIDDLE
_TYPICAL_BOX = np.array([15.0, 13.0, 82.0, 106.0])
"""Where a detector's box usually lies on the template."""


def typical_landmarks(box_xywh: Array) -> Array:
    """Where the landmarks of an upright frontal face would be in each box."""
    within = (TEMPLATE - _TYPICAL_BOX[:2]) / _TYPICAL_BOX[2:]
    landmarks: Array = box_xywh[..., None, :2] + within * box_xywh[..., None, 2:]
    return landmarks


def alignment(landmarks_xy: Array) -> Array:
    """The least-squares similarity from each (5, 2) set of landmarks to the template, as (..., 2, 3) matrices."""
    points = landmarks_xy @ _AS_COMPLEX
    middle = points @ _MEAN
    spokes = points - middle[..., None]
    turn = spokes.conj() @ _SPOKES / (abs(spokes) ** 2).sum(axis=-1)
    columns = np.array([turn, 1j * turn, _MIDDLE - turn * middle])
    return np.array([columns.real, columns.imag]).transpose(*range(2, 2 + turn.ndim), 0, 1)


def to_image(matrix: Array, template_xy: Array) -> Array:
    """Where (P, 2) points of the template lie in the image, for each matrix."""
    turn = matrix[..., :2]  # a similarity, whose inverse is its transpose over its squared scale
    points: Array = (template_xy - matrix[..., None, :, 2]) @ turn / (turn[..., :1, :1] ** 2 + turn[..., :1, 1:] ** 2)
    return points


def shrunk(image: Image, step: int) -> Image:
    """The mean of each square of `step` pixels."""
    return cv2.resize(image, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)


def warp(
    image: Image,
    matrix: Array,
    side: int = SIDE,
    window: tuple[float, float, float] = (0, 0, SIDE),
    extend: bool = False,
    rough: bool = False,
) -> Image:
    """A square of the aligned face, `side` pixels wide.

    Args:
        window: the square's left, top and side on the template.
        extend: repeat the image's edge where the square reaches past it, in place of black.
        rough: smooth a large face only by halving, which is ten times as quick as any other step.
    """
    zoom = side / window[2]
    (a, b, x), (c, d, y) = (matrix * zoom).tolist()
    x, y, scale = x - window[0] * zoom, y - window[1] * zoom, (a * a + c * c) ** 0.5
    step = 1 << int(2 / 3 / scale).bit_length() if rough else int(0.5 + 1 / scale)
    if step > 1:  # interpolation alone would skip pixels, and pass their noise off as detail
        centre_x = (a * (side / 2 - x) + c * (side / 2 - y)) / scale**2
        centre_y = (b * (side / 2 - x) + d * (side / 2 - y)) / scale**2
        reach = side * (abs(a) + abs(b)) / scale**2 / 2 + 2 * step
        left, top = max(int(centre_x - reach), 0), max(int(centre_y - reach), 0)
        part = image[top : max(int(centre_y + reach), 0), left : max(int(centre_x + reach), 0)]
        rows, columns = part.shape[0] // step, part.shape[1] // step
        if rows and columns:
            image = part[: rows * step, : columns * step]
            while len(image) > rows:
                image = shrunk(image, 2 if rough else step)
            x, y = x + a * left + b * top, y + c * left + d * top
            a, b, c, d = a * step, b * step, c * step, d * step
    between_centres = np.array([[a, b, x + (a + b - 1) / 2], [c, d, y + (c + d - 1) / 2]])
    border = cv2.BORDER_REPLICATE if extend else cv2.BORDER_CONSTANT
    return cv2.warpAffine(image, between_centres, (side, side), borderMode=border)
