"""A visit's best faces. The ranker picks the few that the recogniser then sees, to say how good they are, and whose."""

from dataclasses import replace

from bestshot.config.settings import Settings
from bestshot.pipeline.candidates import Best, Candidate
from bestshot.pipeline.models import Models
from bestshot.quality.choice import bearing_cost
from bestshot.tracking.track import Track

_TASTED = 5
_TOO_POOR = 100
_WAIT = 0.25
"""Seconds in which a better face may take a challenger's place. As someone comes near, nearly every frame does."""


class Finalists:
    def __init__(self, track: Track, settings: Settings, models: Models) -> None:
        self._track, self._settings, self._models = track, settings, models
        self._best = Best(settings.top, settings.top_gap)
        self._tasted = Best(_TASTED + settings.top - 1 if models.taste else 0, 0)
        self._strangers = Best(1, 0)
        self._challenger: Candidate | None = None
        """A promising face that waits for the recogniser."""

    @property
    def best(self) -> list[Candidate]:
        """In order. It is empty only until the first offer."""
        return self._best.candidates

    @property
    def all(self) -> list[Candidate]:
        """With those that are kept for a scorer of taste."""
        return list({each.id: each for each in self._tasted.candidates + self.best}.values())

    @property
    def leader(self) -> Candidate:
        """The best, or a challenger that seems better."""
        return max(filter(None, [self.best[0], self._challenger]), key=lambda each: each.rank)

    def offer(self, candidate: Candidate) -> None:
        at_most = self._ranked(candidate)
        at_once = candidate.verified or not self.best or self._settings.top > 1 or self._models.taste
        if not self._is_promising(at_most) or not (at_once or self._outranks_challenger(at_most)):
            return
        if self._is_promising(candidate := self._with_eyes(candidate)):
            candidate = replace(candidate, frame=candidate.frame.kept())
            if at_once:
                self._admit(candidate)
            elif self._outranks_challenger(candidate):
                self._challenger = candidate

    def settle(self, time: float | None = None) -> None:
        """Judge the challenger, if it has waited long enough by that time, or at once."""
        challenger = self._challenger
        if challenger and (time is None or abs(time - challenger.time) >= _WAIT):
            self._challenger = None
            if self._is_promising(challenger):
                self._admit(challenger)

    def measured(self, candidate: Candidate) -> Candidate:
        """As it would be as a shot."""
        return self._judged(self._with_eyes(candidate))

    def merge(self, other: Finalists) -> None:
        other.settle()
        for candidate in other.all:
            self._add(candidate)
        for candidate in other._strangers.candidates:
            self._strangers.add(candidate)

    def conclude(self) -> Candidate | None:
        """If the track has passed to someone else unnoticed, this is their best face."""
        self.settle()
        strangers, self._strangers.candidates = self._strangers.candidates, []
        for candidate in strangers:
            if not self._is_stranger(candidate):  # more is known of the person by now
                self._add(candidate)
            elif self._is_wanted(candidate.rank, candidate.time):
                return candidate
        return None

    def _admit(self, candidate: Candidate) -> None:
        candidate = self._judged(candidate)
        if self.best and self._is_wanted(candidate.rank, candidate.time) and self._is_stranger(candidate):
            self._strangers.add(candidate)
        else:
            self._add(candidate)

    def _add(self, candidate: Candidate) -> None:
        self._best.add(candidate)
        self._tasted.add(candidate)

    def _is_stranger(self, candidate: Candidate) -> bool:
        track = self._track
        return not candidate.verified and track.template is not None and track.is_stranger(candidate.face.embedding)

    def _is_wanted(self, rank: float, time: float) -> bool:
        return self._best.wants(rank, time) or self._tasted.wants(rank, time)

    def _is_promising(self, candidate: Candidate) -> bool:
        """The second opinion revises all of one visit's faces by about the same amount."""
        opinion, hope = self._models.opinion, 0.0
        if opinion and self.best:
            hope = self.best[0].quality - self.best[0].assessment.quality + opinion.reach
        return self._is_wanted(candidate.rank + hope, candidate.time)

    def _outranks_challenger(self, candidate: Candidate) -> bool:
        return self._challenger is None or candidate.rank > self._challenger.rank

    def _with_eyes(self, candidate: Candidate) -> Candidate:
        eyes_open = self._models.eyes(candidate.frame.grey, candidate.landmarks_xy)
        return self._ranked(replace(candidate, eyes_open=eyes_open))

    def _judged(self, candidate: Candidate) -> Candidate:
        return self._ranked(replace(candidate, quality=self._models.quality(candidate.assessment, candidate.face)))

    def _ranked(self, candidate: Candidate) -> Candidate:
        """A user's own ranker decides alone. No flaw puts a face behind one that is too poor for a shot."""
        if self._settings.model:
            return replace(candidate, rank=candidate.quality)
        flaws = candidate.framing_cost + bearing_cost(candidate.assessment.pose[2], candidate.eyes_open)
        too_poor = candidate.quality < self._settings.min_quality
        return replace(candidate, rank=candidate.quality - flaws - _TOO_POOR * too_poor)
