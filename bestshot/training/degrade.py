"""What cameras do to pictures: blur, noise and compression. Each function takes and returns uint8 pixels."""

from fractions import Fraction

import av
import cv2
import numpy as np

from bestshot.core.arrays import Image

_NOISE = np.random.default_rng(0).standard_normal(1 << 20, np.float32)


def defocus(image: Image, sigma: float) -> Image:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def motion_blur(image: Image, length: float, angle: float) -> Image:
    radius = int(length / 2) + 1
    steps = np.linspace(-length / 2, length / 2, 8 * radius)
    kernel = np.zeros((2 * radius + 1, 2 * radius + 1), np.float32)
    np.add.at(kernel, tuple(np.rint(radius + steps * axis).astype(int) for axis in (np.sin(angle), np.cos(angle))), 1)
    return cv2.filter2D(image, -1, kernel / kernel.sum())


def tone(image: Image, gain: float = 1, gamma: float = 1, lift: float = 0) -> Image:
    return cv2.LUT(image, np.clip(np.linspace(0, 1, 256) ** gamma * 255 * gain + lift + 0.5, 0, 255).astype(np.uint8))


def noise(image: Image, sigma: float, rng: np.random.Generator) -> Image:
    start = rng.integers(len(_NOISE) - image.size)
    grain = _NOISE[start : start + image.size].reshape(image.shape)
    return cv2.addWeighted(image, 1, grain, sigma, 0, dtype=cv2.CV_8U)


def jpeg(image: Image, quality: int) -> Image:
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))


def h264(image: Image, quantiser: int) -> Image:
    """The grey image as a predicted frame of a real H.264 stream in which it moves. Its sides must be even."""
    encoder = av.CodecContext.create("libx264", "w")
    assert isinstance(encoder, av.VideoCodecContext)
    encoder.height, encoder.width = image.shape
    encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuv420p", Fraction(1, 25), 1
    encoder.options = {"preset": "veryfast", "tune": "zerolatency", "qp": str(quantiser)}
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1
    chroma = np.full((len(image) // 2, image.shape[1]), 128, np.uint8)
    frames = [
        av.VideoFrame.from_ndarray(np.vstack([np.roll(image, (shift, 2 * shift), (0, 1)), chroma]), "yuv420p")
        for shift in (1, 0)
    ]
    decoded = [out for frame in frames for packet in encoder.encode(frame) for out in decoder.decode(packet)]
    return np.asarray(decoded[-1].to_ndarray()[: len(image)])
