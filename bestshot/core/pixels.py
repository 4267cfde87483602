"""Conversions between forms of one image."""

import cv2
import numpy as np

from bestshot.core.arrays import Array, Image
from bestshot.core.boxes import grown


def as_grey(image: Image) -> Image:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def as_bgr(image: Image) -> Image:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image


def full_range(pixels: Array) -> Array:
    """Video's brightness, which runs from 16 to 235, stretched from 0 to 255."""
    return np.asarray(((pixels - 16) * (255 / 219)).clip(0, 255))


def fitted(image: Image, side: int) -> Image:
    """Shrunk, if need be, so that neither side is longer than that."""
    scale = side / max(image.shape[:2])
    size = [max(round(each * scale), 1) for each in image.shape[1::-1]]
    return image if scale >= 1 else cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def jpeg(image: Image, quality: int) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def decoded(content: bytes) -> Image:
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR))


def crop_bounds(image: Image, box_xywh: Array, margin: float) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of the box with its margin, as far as the image reaches."""
    x, y, width, height = grown(box_xywh, 1 + 2 * margin).tolist()
    left, top = min(max(round(x), 0), image.shape[1] - 1), min(max(round(y), 0), image.shape[0] - 1)
    return left, top, max(round(x + width), left + 1), max(round(y + height), top + 1)


def padded(images: Array, multiple: int) -> Array:
    """The stack with black added below and to the right up to a multiple of a network's stride."""
    count, height, width = images.shape[:3]
    if not (height % multiple or width % multiple):
        return images
    batch = np.zeros((count, height + -height % multiple, width + -width % multiple, *images.shape[3:]), np.uint8)
    batch[:, :height, :width] = images
    return batch
