"""Where a face is heading: a Kalman filter in seconds, whose noise scales with the face."""

import math
from functools import lru_cache

import numpy as np

from bestshot.core.arrays import Array
from bestshot.core.boxes import centres, sides
from bestshot.tracking.kalman import predict, update

_MEMORY = 1.0
"""Seconds after which a velocity is mostly forgotten, so that a hidden face is not flung across the frame."""
_SPEED = np.array([2.2, 1.1, 0.45])
"""The usual speed of a walker's face: sideways and up in its own sides a second, and of its log size."""
_JITTER = 0.08
"""The detector's error and a head's bobbing, in the same units."""
_OBSERVE, _SENSOR = np.eye(3, 6), np.eye(3) * _JITTER**2


def place(box_xywh: Array) -> Array:
    """Centre and log side: what the filter follows."""
    return np.concatenate([centres(box_xywh), np.log(sides(box_xywh))[..., None]], axis=-1)


class Motion:
    def __init__(self, seen: Array, time: float, agility: float) -> None:
        self._time, self._agility = time, agility
        self._state: Array = np.concatenate([seen, np.zeros(3)])
        self._covariance = np.diag(np.array([*[_JITTER] * 3, *2 * agility * _SPEED]) ** 2 * self._variances)

    @property
    def place(self) -> Array:
        return self._state[:3]

    @property
    def spread(self) -> Array:
        """The standard deviation of the next sighting around `place`."""
        return np.asarray(np.sqrt(self._covariance.diagonal()[:3] + _JITTER**2 * self._variances[:3]))

    @property
    def _variances(self) -> Array:
        """From a face of side 1 to this one, for each part of the state."""
        area = math.exp(2 * self._state[2])
        return np.array([area, area, 1, area, area, 1])

    def predict(self, time: float) -> None:
        transition, noise = _step(round(time - self._time, 9), self._agility)
        self._time = time
        self._state, self._covariance = predict(self._state, self._covariance, transition, noise * self._variances)

    def correct(self, seen: Array, doubt: float = 1.0) -> None:
        noise = _SENSOR * (doubt**2 * self._variances[:3])
        self._state, self._covariance = update(self._state, self._covariance, seen, noise, _OBSERVE)

    def move(self, scale: Array, shift: Array) -> None:
        """The picture itself was resized or moved."""
        factors = np.tile([*scale, 1], 2)
        self._state = self._state * factors + (*shift, math.log(scale.prod()) / 2, 0, 0, 0)
        self._covariance = self._covariance * np.outer(factors, factors)


@lru_cache(maxsize=64)
def _step(seconds: float, agility: float) -> tuple[Array, Array]:
    """The transition, and the noise for a face of side 1. Velocity is an Ornstein–Uhlenbeck process."""
    elapsed = seconds / _MEMORY
    lost = -math.expm1(-elapsed)
    cross = _MEMORY * lost**2
    drift = _MEMORY**2 * max(2 * elapsed - 2 * lost - lost**2, 0)
    transition = _blocks(((1, _MEMORY * lost), (0, 1 - lost)), np.ones(3))
    return transition, _blocks(((drift, cross), (cross, lost * (2 - lost))), (_SPEED * agility) ** 2)


def _blocks(pattern: tuple[tuple[float, float], tuple[float, float]], diagonal: Array) -> Array:
    return np.reshape(np.array(pattern)[:, None, :, None] * np.diag(diagonal)[:, None, :], (6, 6))
