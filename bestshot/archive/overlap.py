"""Whether two files that claim the same time show the same footage. None is passed over on its date alone."""

from typing import NamedTuple

import cv2
import numpy as np

from bestshot.archive.part import Part
from bestshot.core.arrays import Array
from bestshot.core.pixels import full_range
from bestshot.video.file import VideoFile

_SIZE = (64, 36)
_CHANGE, _NOISE = 12, 2
"""Two thumbnails differ where more cells than the second differ by more than the first."""
_WINDOW, _LONG_WINDOW = 3.0, 120.0
_REACH = 1.5
"""Names give whole seconds, so the true lag may be this far from the stated one."""
_LEAST_FRAMES = 3


class _Thumbnails(NamedTuple):
    times: Array
    pixels: Array


def lag_between(earlier: Part, later: Part, stated: float, thorough: bool) -> float | None:
    """How long after the earlier one's start the later one's lies, or None if they show different things.

    Stillness at both ends of the overlap counts as agreement, unless it is to be `thorough`.
    """
    end = min(earlier.duration, stated + later.duration)
    windows = [(end - _WINDOW, end), (stated, stated + _WINDOW)]
    if thorough:
        windows += [(start, start + _LONG_WINDOW) for start in np.arange(stated + _WINDOW, end, _LONG_WINDOW).tolist()]
    compared = False
    for since, until in windows:
        first = _thumbnails(earlier, since, min(until, end))
        second = _thumbnails(later, since - stated - _REACH, min(until, end) - stated + _REACH)
        if not (len(first.times) and len(second.times)):
            continue
        step = earlier.duration / earlier.frames
        lags = stated + step * np.array(sorted(range(-int(_REACH / step), int(_REACH / step) + 1), key=abs))
        costs = np.array([_difference(first, second, lag, step, 1 if lag == stated else _LEAST_FRAMES) for lag in lags])
        if np.isnan(costs[0]):
            continue
        compared = True
        if np.nanmin(costs) > max(_NOISE, np.nanmedian(costs) / 4):
            return None
        if _changed_cells(first.pixels, first.pixels[-1]).max() > _NOISE or costs[0] > _NOISE:
            return round(float(lags[(costs <= np.nanmin(costs) + 1).argmax()]), 6)
    return stated if compared or not thorough else None


def _thumbnails(part: Part, since: float, until: float) -> _Thumbnails:
    times, pixels = [], []
    with VideoFile(part.path, part.fps, stream=part.stream) as video:
        for frame, time, _ in video.frames(since):
            if time >= until:
                break
            if frame and not frame.damaged:
                small = cv2.resize(frame.grey, _SIZE, interpolation=cv2.INTER_AREA).astype(np.int16)
                times.append(time)
                pixels.append(full_range(small) if frame.limited_range else small)
    return _Thumbnails(np.array(times), np.array(pixels, np.int16))


def _difference(first: _Thumbnails, second: _Thumbnails, lag: float, step: float, least: int) -> float:
    """Of the two frames that differ most; NaN if too few meet."""
    wanted = first.times - lag
    nearest = np.rint(np.interp(wanted, second.times, np.arange(len(second.times)))).astype(int)
    met = abs(second.times[nearest] - wanted) <= step / 2
    return float(_changed_cells(first.pixels[met], second.pixels[nearest[met]]).max()) if met.sum() >= least else np.nan


def _changed_cells(first: Array, second: Array) -> Array:
    return np.asarray((abs(first - second) > _CHANGE).sum(axis=(1, 2)))
