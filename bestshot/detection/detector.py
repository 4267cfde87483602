"""What every face detector provides."""

from abc import ABC, abstractmethod

from bestshot.core.arrays import Array
from bestshot.core.pixels import padded
from bestshot.detection.detections import Detections
from bestshot.inference.manifest import Weights


class Detector(ABC):
    """Finds faces from about 16 px wide up to the whole image."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.colour = weights.preprocessing.colour != "grey"
        """Whether it reads BGR. Grey is cheaper, as it comes straight from the decoder."""
        self.threshold = weights.thresholds["confidence"]
        """The confidence from which a detection is nearly always a face."""

    @abstractmethod
    def detect(self, images: Array, floor: float) -> list[Detections]:
        """The faces with a confidence of at least `floor` in each image of a uint8 stack."""

    def _padded(self, images: Array) -> Array:
        return padded(images, self.weights.preprocessing.multiple)
