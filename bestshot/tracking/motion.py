"""Where a face is heading: a Kalman filter in seconds, whose noise scales with the face."""

import math
from functools import lru_cache

import numpy as np
from filterpy.kalman import predict, update

from bestshot.core.arrays import Array
from bestshot.core.boxes import centres, sides
from bestshot.tracking.parameters import Parameters

_OBSERVED = np.eye(3, 6)


def position_of(box_xywh: Array) -> Array:
    """Centre and log side: what the filter follows."""
    return np.concatenate([centres(box_xywh), np.log(sides(box_xywh))[..., None]], axis=-1)


def distance(first: Array, second: Array) -> float:
    """Between two positions: the largest difference, in sides of the face or in log size."""
    x, y, size = np.abs(second - first).tolist()
    return float(max(max(x, y) / math.exp(first[2]), size))


class Motion:
    def __init__(self, position: Array, time: float, parameters: Parameters) -> None:
        self._time, self._parameters = time, parameters
        self._speed = tuple(speed * parameters.agility for speed in parameters.speed)
        self._state: Array = np.concatenate([position, np.zeros(3)])
        deviations = np.array([*[parameters.jitter] * 3, *parameters.first_speed * np.array(self._speed)])
        self._covariance = np.diag(deviations**2 * self._variances)

    @property
    def position(self) -> Array:
        return self._state[:3]

    @property
    def spread(self) -> Array:
        """The standard deviation of the next observation around `position`."""
        return np.asarray(np.sqrt(self._covariance.diagonal()[:3] + self._parameters.jitter**2 * self._variances[:3]))

    @property
    def _variances(self) -> Array:
        """From a face of side 1 to this one, for each part of the state."""
        area = math.exp(2 * self._state[2])
        return np.array([area, area, 1, area, area, 1])

    def predict(self, time: float) -> None:
        if time != self._time:
            transition, noise = _step(round(time - self._time, 9), self._parameters.velocity_memory, self._speed)
            self._time = time
            self._state, self._covariance = predict(self._state, self._covariance, transition, noise * self._variances)

    def delay(self, seconds: float) -> None:
        """Let the next prediction span this much more."""
        self._time -= seconds

    def correct(self, position: Array, hidden: float = 0.0) -> None:
        error = self._parameters.jitter * (1 + self._parameters.hidden_jitter * hidden)
        noise = np.diag(error**2 * self._variances[:3])
        self._state, self._covariance = update(self._state, self._covariance, position, noise, _OBSERVED)

    def move(self, scale_xy: Array, shift_xy: Array) -> None:
        """The picture itself was resized or moved."""
        factors = np.tile([*scale_xy, 1], 2)
        self._state = self._state * factors + (*shift_xy, math.log(scale_xy.prod()) / 2, 0, 0, 0)
        self._covariance = self._covariance * np.outer(factors, factors)


@lru_cache(maxsize=64)
def _step(seconds: float, memory: float, speed: tuple[float, ...]) -> tuple[Array, Array]:
    """The transition, and the noise for a face of side 1. Velocity is an Ornstein–Uhlenbeck process."""
    elapsed = seconds / memory
    lost = -math.expm1(-elapsed)
    cross = memory * lost**2
    drift = memory**2 * max(2 * elapsed - 2 * lost - lost**2, 0)
    transition = _blocks(((1, memory * lost), (0, 1 - lost)), np.ones(3))
    return transition, _blocks(((drift, cross), (cross, lost * (2 - lost))), np.square(speed))


def _blocks(pattern: tuple[tuple[float, float], tuple[float, float]], diagonal: Array) -> Array:
    return np.reshape(np.array(pattern)[:, None, :, None] * np.diag(diagonal)[:, None, :], (6, 6))
