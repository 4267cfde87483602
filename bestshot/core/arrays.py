"""Names for the arrays that the stages pass around."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Image = NDArray[Any]
"""uint8 pixels: (height, width) grey, or (height, width, 3) BGR."""
