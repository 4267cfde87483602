"""One face followed through time."""

import numpy as np

from bestshot.core.arrays import Array
from bestshot.tracking.motion import Motion, distance
from bestshot.tracking.observation import Observation
from bestshot.tracking.parameters import Parameters


class Track:
    def __init__(self, observation: Observation, time: float, parameters: Parameters) -> None:
        self._parameters = parameters
        self.first_seen = self.last_seen = time
        self.origin, self.latest, self.most_reliable = observation.position, observation, observation
        self.motion = Motion(observation.position, time, parameters)
        self.evidence = observation.evidence
        self._appearances = observation.appearance * observation.reliability**2
        self.appearance = observation.appearance
        """The mean of the recent ones, weighted by their reliability."""
        self.self_similarity = parameters.first_self_similarity
        """How like itself the face has lately been from one observation to the next."""
        self.moved = False
        self.located = True
        """False after a cut, when the track's position says nothing of where the face is."""
        self.earlier: dict[Track, float] = {}
        """Lost tracks that this one may continue, each with the cost of the step from its end to this start."""
        self.announced = False
        """Set once others know the track by its name. It can then no longer become part of another."""
        self.part_of: Track | None = None

    @property
    def confirmed(self) -> bool:
        return self.evidence >= 1

    def observe(self, observation: Observation, time: float) -> None:
        self.motion.correct(observation.position, observation.hidden)
        similarity = float(self.latest.appearance @ observation.appearance)
        self.self_similarity += (similarity - self.self_similarity) * self._parameters.self_similarity_rate
        self.latest, self.last_seen, self.located = observation, time, True
        self.evidence += observation.evidence
        self._remember(observation.appearance * observation.reliability**2, observation)
        self.moved = self.moved or (observation.confident and self._is_away(self.motion.position))

    def absorb(self, later: "Track") -> None:
        later.part_of = self
        self.motion, self.located = later.motion, later.located
        self.latest, self.last_seen = later.latest, later.last_seen
        self.evidence += later.evidence
        self.moved = self.moved or later.moved or self._is_away(later.origin)
        self._remember(later._appearances, later.most_reliable)

    def _is_away(self, position: Array) -> bool:
        return distance(self.origin, position) > self._parameters.still_distance

    def _remember(self, appearances: Array, observation: Observation) -> None:
        self._appearances = self._appearances * self._parameters.appearance_memory + appearances
        self.appearance = self._appearances / max(float(np.sqrt(self._appearances @ self._appearances)), 1e-9)
        if observation.reliability > self.most_reliable.reliability:
            self.most_reliable = observation
