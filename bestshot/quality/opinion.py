"""The second opinion: the ranker's score, revised by what the recogniser's inner layers make of the same face."""

import math

import numpy as np
from pydantic import BaseModel

from bestshot.core.arrays import Array
from bestshot.inference.manifest import MANIFEST
from bestshot.quality.ranker import Assessment


class Regression(BaseModel, frozen=True, extra="forbid"):
    """From `evidence` to the logit of a quality."""

    fitted_for: list[str]
    """The labels of the ranker and the recogniser."""
    intercept: float
    slopes: list[float]


def evidence(first: Assessment, forecast: float, features: Array) -> Array:
    """`forecast` and `features` are the recogniser's."""
    yaw, pitch, _ = first.pose.tolist()
    scores = math.log(first.quality / (100 - first.quality)), first.quality, first.sharpness, first.light
    return np.concatenate([[*scores, abs(yaw), yaw**2, pitch, pitch**2, forecast], features])


class SecondOpinion:
    def __init__(self) -> None:
        self.weights = MANIFEST["opinion"]
        self.regression = Regression.model_validate_json(self.weights.path().read_bytes())
        self._slopes = np.array(self.regression.slopes)
        self.reach = self.weights.thresholds["reach"]
        """The points of quality by which a face may be behind, and still have a fair chance to come first."""

    def __call__(self, first: Assessment, forecast: float, features: Array) -> float:
        logit = self.regression.intercept + float(self._slopes @ evidence(first, forecast, features))
        return 100 / (1 + math.exp(-logit))
