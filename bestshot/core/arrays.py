"""Names for the arrays that the stages pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Image = NDArray[Any]
"""uint8 pixels: (height, width) grey, or (height, width, 3) BGR."""


def unit(vectors: Array) -> Array:
    """Each vector along the last axis, scaled to a length of 1."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))
