"""Where a face is heading: a Kalman filter in seconds, whose noise scales with the face."""

import math

import numpy as np

from bestshot.arrays import Array
from bestshot.boxes import centres, sides
from bestshot.tracking.kalman import predict, update

_MEMORY = 1.0
"""Seconds after which a velocity is mostly forgotten, so that a hidden face is not flung across the frame."""
_SPEED = np.array([2.2, 1.1, 0.45])
"""The usual speed of a walker's face: sideways and up in its own sides a second, and of its log size."""
_JITTER = np.array([0.08, 0.08, 0.08])
"""The detector's error and a head's bobbing, in the same units."""
_OBSERVE = np.eye(3, 6)


def place(box_xywh: Array) -> Array:
    """Centre and log side: what the filter follows."""
    return np.concatenate([centres(box_xywh), np.log(sides(box_xywh))[..., None]], axis=-1)


class Motion:
    def __init__(self, seen: Array, time: float, agility: float) -> None:
        self._time, self._speed = time, _SPEED * agility
        self._state: Array = np.concatenate([seen, np.zeros(3)])
        self._covariance = np.diag(np.concatenate([_JITTER * self._units, 2 * self._speed * self._units]) ** 2)

    @property
    def place(self) -> Array:
        return self._state[:3]

    @property
    def spread(self) -> Array:
        """The standard deviation of the next sighting around `place`."""
        return np.asarray(np.sqrt(self._covariance.diagonal()[:3] + (_JITTER * self._units) ** 2))

    @property
    def _units(self) -> Array:
        side = math.exp(self._state[2])
        return np.array([side, side, 1])

    def predict(self, time: float) -> None:
        """Velocity is an Ornstein–Uhlenbeck process, whose transition is exact for any interval."""
        elapsed, self._time = (time - self._time) / _MEMORY, time
        lost = -math.expm1(-elapsed)
        cross = _MEMORY * lost**2
        drift = _MEMORY**2 * max(2 * elapsed - 2 * lost - lost**2, 0)
        transition = _blocks(((1, _MEMORY * lost), (0, 1 - lost)), np.ones(3))
        noise = _blocks(((drift, cross), (cross, lost * (2 - lost))), (self._speed * self._units) ** 2)
        self._state, self._covariance = predict(self._state, self._covariance, transition, noise)

    def correct(self, seen: Array, doubt: float = 1.0) -> None:
        noise = np.diag((doubt * _JITTER * self._units) ** 2)
        self._state, self._covariance = update(self._state, self._covariance, seen, noise, _OBSERVE)

    def move(self, scale: Array, shift: Array) -> None:
        """The picture itself was resized or moved."""
        factors = np.tile([*scale, 1], 2)
        self._state = self._state * factors + (*shift, math.log(scale.prod()) / 2, 0, 0, 0)
        self._covariance = self._covariance * np.outer(factors, factors)


def _blocks(pattern: tuple[tuple[float, float], tuple[float, float]], diagonal: Array) -> Array:
    return np.reshape(np.array(pattern)[:, None, :, None] * np.diag(diagonal)[:, None, :], (6, 6))
