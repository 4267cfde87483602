"""One person's visit: what is kept while their track lives, and the shots that are made of it."""

from dataclasses import replace
from typing import Any

import numpy as np

from bestshot.config.settings import Settings
from bestshot.core.align import alignment, warp
from bestshot.core.arrays import Array, Image, unit
from bestshot.core.pixels import crop_bounds
from bestshot.identity.threshold import Threshold
from bestshot.pipeline.candidates import Best, Candidate, EvenSample
from bestshot.pipeline.footprint import Footprint, Trail
from bestshot.pipeline.models import Models
from bestshot.pipeline.result import Cause
from bestshot.pipeline.shot import Event, Picture, Scene, Shot, video_of
from bestshot.pipeline.zones import blanked
from bestshot.quality import choice
from bestshot.tracking.track import Track

_TASTED = 5
_TOO_POOR = 100
_TRACE_POINTS = 48
_UPDATE_INTERVAL = 0.5


class Visit:
    def __init__(self, id: str, source: str, time: float, track: Track, settings: Settings, models: Models) -> None:
        self.id, self._source, self._track, self._settings, self._models = id, source, track, settings, models
        self.first_seen = self.last_seen = time
        self._cause: Cause = "too_small"
        """Why there is no candidate yet."""
        self._best = Best(settings.top, settings.top_gap)
        self._tasted = Best(_TASTED + settings.top - 1 if models.taste else 0, 0)
        self._verified = Best(1, 0)
        self._trace: EvenSample[float] = EvenSample(_TRACE_POINTS)
        self._kept: EvenSample[Picture] = EvenSample(settings.keep_frames)
        self._sent: Candidate | None = None
        self._sent_at = self._wanted_since = time
        self._threshold = Threshold(models.recogniser.weights, settings)
        self.revision = 0
        self.trail = Trail()

    @property
    def quality(self) -> float | None:
        return self._best.candidates[0].quality if self._best.candidates else None

    @property
    def rejection(self) -> Cause | None:
        """Why there can be no shot so far."""
        if self.quality is None:
            return self._cause
        return "low_quality" if self.quality < self._settings.min_quality else None

    def offer(self, candidate: Candidate, in_zone: bool) -> None:
        if candidate.box_xywh[2] < self._settings.min_face:
            return
        if not in_zone:
            self._cause = "outside_zones"
        elif candidate.frame.damaged:
            self._cause = "damaged_frames"
        else:
            self._keep(candidate)

    def _keep(self, candidate: Candidate) -> None:
        if self.quality is None:
            self._wanted_since = candidate.time
        self._trace.add(candidate.time, candidate.quality)
        lists = [self._best, self._tasted] + [self._verified] * candidate.verified
        at_most = self._rank(candidate, eyes_open=100)
        if not (self._settings.keep_frames or any(best.wants(at_most, candidate.time) for best in lists)):
            return
        eyes_open = self._models.eyes(candidate.frame.grey, candidate.landmarks_xy)
        candidate = replace(candidate, eyes_open=eyes_open, rank=self._rank(candidate, eyes_open))
        if self._settings.keep_frames:
            self._kept.add(candidate.time, Picture(**self._picture(candidate, self._image(candidate))))
        for best in lists:
            if best.wants(candidate.rank, candidate.time):
                best.add(replace(candidate, frame=candidate.frame.kept()))

    def _rank(self, candidate: Candidate, eyes_open: float) -> float:
        """A user's own ranker decides alone. No flaw puts a face behind one that is too poor for a shot."""
        if self._settings.model:
            return candidate.quality
        flaws = candidate.framing_cost + choice.tilt_cost(candidate.assessment.pose[2]) + choice.eyes_cost(eyes_open)
        return candidate.quality - flaws - _TOO_POOR * (candidate.quality < self._settings.min_quality)

    def absorb(self, other: Visit) -> None:
        """Take in another piece of the same visit."""
        if self.quality is None:
            self._cause, self._wanted_since = other._cause, other._wanted_since
        self.first_seen, self.last_seen = min(self.first_seen, other.first_seen), max(self.last_seen, other.last_seen)
        for mine, theirs in (
            (self._best, other._best),
            (self._tasted, other._tasted),
            (self._verified, other._verified),
        ):
            for candidate in theirs.candidates:
                mine.add(candidate)
        self._trace.merge(other._trace)
        self._kept.merge(other._kept)
        self.trail.merge(other.trail)

    def split(self) -> list[Visit]:
        """Verify the finalists. If the track has passed to someone else unnoticed, they get a visit of their own."""
        strangers = [each for each in self._finalists() if not each.verified and self._is_stranger(each)]
        if not (strangers and self._verified.candidates):
            return [self]
        for best in (self._best, self._tasted):
            kept, best.candidates = best.candidates + self._verified.candidates, []
            for candidate in {each.id: each for each in kept}.values():
                if all(candidate.id != stranger.id for stranger in strangers):
                    best.add(candidate)
        first = max(strangers, key=lambda each: each.quality)
        other = Visit(first.id, self._source, first.time, self._track, self._settings, self._models)
        other._keep(first)
        other.trail.add(first.step)
        return [self, other]

    def _finalists(self) -> list[Candidate]:
        return list({each.id: each for each in self._tasted.candidates + self._best.candidates}.values())

    def _is_stranger(self, candidate: Candidate) -> bool:
        return bool(self._track.template) and self._track.is_stranger(candidate.face.embedding)

    def due_event(self, time: float) -> Event | None:
        """The event that is due while the person is still there."""
        settings, quality = self._settings, self.quality
        if quality is None or self.rejection:
            return None
        if self._sent is None:
            due = quality >= settings.early_quality or time - self._wanted_since >= settings.early_deadline
            return "early" if due else None
        bettered = self._best.candidates[0].rank >= self._sent.rank + settings.update_step
        return "update" if bettered and time - self._sent_at >= _UPDATE_INTERVAL else None

    def shot(self, event: Event, time: float) -> Shot:
        chosen, *others = self._chosen() if event == "final" else self._best.candidates[:1]
        self._sent, self._sent_at, self.revision = chosen, time, self.revision + 1
        image = self._image(chosen)
        grouped, known = self._settings.groups_people and event == "final", self._models.known
        vector = self._embedding(chosen, image) if grouped or known else None
        trace = dict(self._trace.thinned()) | {chosen.time: chosen.quality}
        return Shot(
            **self._picture(chosen, image),
            event=event,
            id=self.id,
            revision=self.revision,
            source=self._source,
            first_seen=self.first_seen,
            last_seen=self.last_seen,
            size=(image.shape[1], image.shape[0]),
            turn=chosen.frame.turn,
            whole=Scene(chosen.frame, self._settings.zones) if self._settings.scene else None,
            runners_up=[Picture(**self._picture(other, self._image(other))) for other in others],
            kept=[picture for _, picture in self._kept.thinned()] if event == "final" else [],
            trace=sorted(trace.items()),
            weights=self._models.weights,
            embedding=vector if grouped else None,
            name=known.name_of(vector, self._threshold.among(len(known))) if known and vector is not None else None,
            track=self._track.latest.number,
            clock_offset=self._settings.clock_offset if chosen.place else 0.0,
        )

    def footprint(self, cause: Cause | None) -> Footprint:
        return Footprint(self.id, self.trail.path(), np.array(self._sent.step) if self._sent else None, cause)

    def _embedding(self, chosen: Candidate, image: Image) -> Array:
        """With the bundled recogniser, the track's other faces add to it."""
        vector, template = self._models.recogniser.embed(image, chosen.landmarks_xy), self._track.template
        if self._models.recogniser is not self._models.verifier or template is None:
            return vector
        stranger = self._track.is_stranger(replace(template.mean, vector=vector))
        return vector if stranger else unit(vector + template.mean.vector)

    def _chosen(self) -> list[Candidate]:
        taste, settings = self._models.taste, self._settings
        if taste is None:
            return self._best.candidates
        good = [candidate for candidate in self._finalists() if candidate.quality >= settings.min_quality]
        chosen: list[Candidate] = []
        for candidate in sorted(good, key=lambda kept: -taste(self._image(kept), kept.box_xywh)):
            if all(abs(candidate.time - other.time) >= settings.top_gap for other in chosen):
                chosen.append(candidate)
        return chosen[: settings.top]

    def _image(self, candidate: Candidate) -> Image:
        return blanked(self._settings.zones, candidate.frame.bgr())

    def _picture(self, candidate: Candidate, image: Image) -> dict[str, Any]:
        left, top, right, bottom = crop_bounds(image, candidate.box_xywh, self._settings.margin)
        return {
            "frame": candidate.index,
            "time": candidate.time,
            "box": tuple(candidate.box_xywh.tolist()),
            "landmarks": candidate.landmarks_xy,
            "quality": candidate.quality,
            "attributes": candidate.assessment.attributes | {"eyes_open": candidate.eyes_open},
            "face": image[top:bottom, left:right].copy(),
            "face_origin": (left, top),
            "aligned": warp(image, alignment(candidate.landmarks_xy)) if self._settings.aligned else None,
            "video": video_of(candidate.place) if candidate.place else None,
        }
