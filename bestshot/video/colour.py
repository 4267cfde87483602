"""From a decoder's planes to brightness and to sRGB, whatever the matrix and the transfer function."""

from functools import cache

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from bestshot.core.arrays import Array, Image

# The numbers are those of ITU-T H.273.
_CONVERTIBLE = {0, 1, 2, 4, 5, 6, 7, 9}
_YCGCO, _PQ, _HLG, _WIDE_PRIMARIES = 8, 16, 18, 9
_WIDE_TO_SRGB = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_WIDE_LUMA = np.array([[0.2627, 0.678, 0.0593]])
_WHITE_NITS, _HLG_PEAK_NITS = 203, 1000
_KNEE = 0.6
"""The share of white up to which light is kept as it is. Brighter parts are compressed."""


def grey_frame(frame: av.VideoFrame, size: tuple[int, int] | None = None) -> av.VideoFrame:
    """In full range. With a `size`, from single pixels."""
    width, height = size or (None, None)
    return frame.reformat(
        width,
        height,
        "gray",
        _matrix(frame),
        interpolation="POINT" if size else None,
        dst_color_range=ColorRange.JPEG,
        threads=1,
    )


def to_bgr(frame: av.VideoFrame) -> Image:
    """A new array."""
    if frame.colorspace == _YCGCO:
        return _from_ycgco(frame)
    if frame.color_trc in (_PQ, _HLG):
        return _tone_mapped(frame)
    pixels = frame.to_ndarray(format="bgr24", src_colorspace=_matrix(frame), threads=1)
    return pixels.copy() if frame.format.name == "bgr24" else pixels


def _matrix(frame: av.VideoFrame) -> Colorspace | None:
    """The nearest that FFmpeg can convert, where the frame's own is not one."""
    if frame.colorspace in _CONVERTIBLE:
        return None
    return Colorspace.BT2020 if frame.colorspace > _YCGCO else Colorspace.ITU709


def _from_ycgco(frame: av.VideoFrame) -> Image:
    untouched = _matrix(frame)
    full = frame.reformat(None, None, "yuv444p", untouched, untouched, dst_color_range=ColorRange.JPEG, threads=1)
    mixing = np.array([[1, -1, -1, 256], [1, 1, 0, -128], [1, -1, 1, 0]], float)
    return cv2.transform(np.dstack(list(full.to_ndarray())), mixing)


def _tone_mapped(frame: av.VideoFrame) -> Image:
    signal = frame.to_ndarray(format="rgb48le", src_colorspace=_matrix(frame), threads=1)
    light = _light_table(frame.color_trc)[signal.astype(np.uint16, copy=False) >> 6]
    if frame.color_trc == _HLG:  # which describes the scene, and leaves the contrast to the display
        light *= (cv2.transform(light, _WIDE_LUMA) ** 0.2 * (_HLG_PEAK_NITS / _WHITE_NITS))[..., None]
    if frame.color_primaries == _WIDE_PRIMARIES:
        light = cv2.transform(light, _WIDE_TO_SRGB)
    return np.asarray(_display_table()[(light[..., ::-1] * 4096).clip(0, 65535).astype(np.uint16)])


@cache
def _light_table(transfer: int) -> Array:
    """For each 10-bit signal, by ITU-R BT.2100: HLG's scene light up to 1, or PQ's light in whites."""
    signal = np.linspace(0, 1, 1024, dtype=np.float32)
    if transfer == _HLG:
        high = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.asarray(np.where(signal <= 0.5, signal**2 / 3, high))
    root = signal ** (1 / 78.84375)
    share = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    return np.asarray(share * (10_000 / _WHITE_NITS))


@cache
def _display_table() -> Array:
    """8-bit values for light in 4096ths of white."""
    light = np.arange(65536) / 4096
    excess = np.maximum(light - _KNEE, 0)
    compressed = np.minimum(light, _KNEE) + excess * (1 - _KNEE) / (excess + 1 - _KNEE)
    return np.asarray(np.rint(255 * compressed ** (1 / 2.4)), np.uint8)
