"""The 23 regions of a face whose visibility the ranker reports."""

import numpy as np

from bestshot.core.align import to_image
from bestshot.core.arrays import Array, Image

REGIONS: dict[str, tuple[int, int, int, int]] = {
    "right forehead": (24, 22, 21, 14),
    "forehead": (45, 22, 22, 14),
    "left forehead": (67, 22, 21, 14),
    "right brow": (24, 36, 25, 10),
    "between the brows": (49, 36, 14, 10),
    "left brow": (63, 36, 25, 10),
    "right ear": (12, 46, 8, 28),
    "right temple": (20, 46, 8, 13),
    "right eye": (28, 46, 21, 13),
    "bridge of the nose": (49, 46, 14, 13),
    "left eye": (63, 46, 21, 13),
    "left temple": (84, 46, 8, 13),
    "left ear": (92, 46, 8, 28),
    "right cheek": (22, 59, 23, 25),
    "nose": (45, 59, 22, 19),
    "left cheek": (67, 59, 23, 25),
    "upper lip": (45, 78, 22, 8),
    "right jaw": (26, 84, 14, 16),
    "mouth": (40, 86, 32, 14),
    "left jaw": (72, 84, 14, 16),
    "right chin": (34, 100, 14, 8),
    "chin": (48, 100, 16, 8),
    "left chin": (64, 100, 14, 8),
}
"""x, y, width and height on the 112 px aligned face. Right and left are the person's own."""

NAMES = list(REGIONS)
BOXES = np.array(list(REGIONS.values()), float)
CENTRES = BOXES[:, :2] + BOXES[:, 2:] / 2
AREA_SHARES = BOXES[:, 2:].prod(axis=1) / BOXES[:, 2:].prod(axis=1).sum()
_INNER = (np.abs(CENTRES[:, 0] - 56) < 25) & (CENTRES[:, 1] > 36) & (CENTRES[:, 1] < 100)
FEATURE_SHARES = AREA_SHARES * _INNER / (AREA_SHARES * _INNER).sum()
"""Shares of the part from the brows to the mouth, which hair and hats leave free."""
MIRRORED = [
    NAMES.index(name.replace("left", "right") if "left" in name else name.replace("right", "left")) for name in NAMES
]


def covered(mask: Array) -> Array:
    """The share of each region that a 112×112 mask covers."""
    return np.array([mask[y : y + height, x : x + width].mean() for x, y, width, height in REGIONS.values()])


def beyond(matrix: Array, image: Image) -> Array:
    """Whether each region lies past the image's edge, for each alignment."""
    places = to_image(matrix, CENTRES)
    return np.asarray(((places < 0) | (places > image.shape[::-1])).any(axis=-1))


def turned_away(yaw: float) -> Array:
    """Whether the head itself hides each region. The further out a region lies, the sooner it goes."""
    offset = (CENTRES[:, 0] - 56) * np.sign(yaw)
    hidden: Array = (offset > 5) & (abs(yaw) > np.interp(offset, [14, 22, 32, 40], [62, 55, 32, 18]))
    return hidden
