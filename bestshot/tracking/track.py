"""One face followed through time."""

from typing import NamedTuple

import numpy as np

from bestshot.core.arrays import Array
from bestshot.identity.embedding import Embedding, Template
from bestshot.tracking.motion import Motion, distance
from bestshot.tracking.observation import Observation
from bestshot.tracking.parameters import Parameters


class Absence(NamedTuple):
    cost: float
    seconds: float


class Track:
    def __init__(self, observation: Observation, time: float, parameters: Parameters) -> None:
        self._parameters = parameters
        self.first_seen = self.last_seen = time
        self.first = self.latest = self.last_clear = self.most_reliable = observation
        self.motion = Motion(observation.position, time, parameters)
        self.evidence = observation.evidence
        self._appearances = observation.appearance * observation.reliability**2
        self.appearance = observation.appearance
        """The mean of the recent ones, weighted by their reliability."""
        self.self_similarity = parameters.first_self_similarity
        """How like itself the face has lately been from one observation to the next."""
        self.template: Template | None = None
        self.verified_at, self.verified_reliability = time, 0.0
        """When it was last embedded, and the highest reliability that has been since it was last in doubt."""
        self.skipped = self.jumped = 0.0
        """Seconds since it was last seen: those whose frames were left out, and those that no timestamp shows."""
        self.in_doubt = False
        """Whether it has had a gap since it was last embedded, in which it may have passed to someone else."""
        self.moved = False
        self.located = True
        """False after a cut, when the track's position says nothing of where the face is."""
        self.earlier: dict[Track, Absence] = {}
        """Lost tracks that this one may continue, each with the step from its end to this start."""
        self.announced = False
        """Set once others know the track by its name. It can then no longer become part of another."""
        self.part_of: Track | None = None
        self.name = ""
        """The id of its visit."""

    @property
    def confirmed(self) -> bool:
        return self.evidence >= 1

    def whole(self) -> Track:
        """The track that this one has become a part of, or else itself."""
        return self.part_of.whole() if self.part_of else self

    def unseen_for(self, time: float) -> float:
        return time - self.last_seen + self.jumped

    def absent_for(self, time: float) -> float:
        """For how long it was looked for in vain."""
        return time - self.last_seen - self.skipped

    def odds(self, embedding: Embedding) -> float:
        """The log odds that this is its person. Of several chances to be alike, each counts for less."""
        if self.template is None:
            return 0.0
        single = max(each.odds(embedding) for each in self.template.latest)
        return max(self.template.mean.odds(embedding), single - self._parameters.single_face_cost)

    def bridging_odds(self, observation: Observation) -> float:
        """By its last clear face alone, which is the likeliest to be posed as the next one is."""
        return self.last_clear.face.embedding.odds(observation.face.embedding) - self._parameters.single_face_cost

    def is_stranger(self, embedding: Embedding) -> bool:
        return self.odds(embedding) < self._parameters.stranger_odds

    def verify(self, time: float) -> None:
        """Take in the embedding of its latest face."""
        self._merge_template(Template(self.latest.face.embedding))
        self.verified_reliability = max(0 if self.in_doubt else self.verified_reliability, self.latest.reliability)
        self.verified_at, self.in_doubt = time, False

    def observe(self, observation: Observation, time: float) -> None:
        self.motion.correct(observation.position, observation.hidden)
        similarity = float(self.latest.appearance @ observation.appearance)
        self.self_similarity += (similarity - self.self_similarity) * self._parameters.self_similarity_rate
        self.latest, self.last_seen, self.located = observation, time, True
        self.skipped = self.jumped = 0.0
        # Someone else may come out of a poor stretch, so the recovery from one is verified too.
        self.verified_reliability = min(
            self.verified_reliability, observation.reliability + self._parameters.verify_gain
        )
        if observation.confident and observation.reliability >= self._parameters.steady_reliability:
            self.last_clear = observation
        self.evidence += observation.evidence
        self._remember(observation.appearance * observation.reliability**2, observation)
        self.moved = self.moved or (observation.confident and self._is_away(self.motion.position))

    def absorb(self, later: Track) -> None:
        later.part_of = self
        self.motion, self.located = later.motion, later.located
        self.latest, self.last_clear, self.last_seen = later.latest, later.last_clear, later.last_seen
        self.skipped, self.jumped, self.in_doubt = later.skipped, later.jumped, later.in_doubt
        self.verified_at, self.verified_reliability = later.verified_at, later.verified_reliability
        if later.template:
            self._merge_template(later.template)
        self.evidence += later.evidence
        self.moved = self.moved or later.moved or self._is_away(later.first.position)
        self._remember(later._appearances, later.most_reliable)

    def _merge_template(self, template: Template) -> None:
        if self.template:
            self.template.merge(template)
        else:
            self.template = template

    def _is_away(self, position: Array) -> bool:
        return distance(self.first.position, position) > self._parameters.still_distance

    def _remember(self, appearances: Array, observation: Observation) -> None:
        self._appearances = self._appearances * self._parameters.appearance_memory + appearances
        self.appearance = self._appearances / max(float(np.sqrt(self._appearances @ self._appearances)), 1e-9)
        if observation.reliability > self.most_reliable.reliability:
            self.most_reliable = observation
