"""What a person minds in a shot, though a recogniser hardly does. Each flaw costs a few points of quality.

So among frames that are nearly as recognisable, the one without them is chosen, and a far better frame still wins.
"""

import numpy as np

from bestshot.core.arrays import Array
from bestshot.core.boxes import areas, grown, intersections

_TILT = (6, 22), (0, 8)
"""Degrees from upright, and what they cost. The others are read likewise."""
_EYES_OPEN = (45, 85), (9, 0)
"""On surveillance video, half of all eyes score below 95, and most of those are open."""
_OUTSIDE = (0, 0.1), (0, 5)
"""The share of the face's box, with a little room for its hair, that lies beyond the frame."""
_NEIGHBOUR = (0.1, 0.5), (0, 3)
"""The share of another face that is in the crop."""
_HEAD = 1.15


def framing_costs(box_xywh: Array, is_face: Array, size_wh: Array, margin: float) -> Array:
    """For each of a frame's boxes. Only those that are faces count as neighbours."""
    heads = grown(box_xywh, _HEAD)
    outside = 1 - intersections(heads, np.array([[0, 0, *size_wh]]))[:, 0] / areas(heads)
    shares = intersections(grown(box_xywh, 1 + 2 * margin), box_xywh) / areas(box_xywh) * is_face
    np.fill_diagonal(shares, 0)
    return np.asarray(np.interp(outside, *_OUTSIDE) + np.interp(shares.max(axis=1), *_NEIGHBOUR))


def bearing_cost(roll: float, eyes_open: float) -> float:
    """Of a leaning head and of closed eyes."""
    return float(np.interp(abs(roll), *_TILT) + np.interp(eyes_open, *_EYES_OPEN))
