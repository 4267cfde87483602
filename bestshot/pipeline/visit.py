"""One person's visit: what is kept while their track lives, and the shots that are made of it."""

from dataclasses import replace
from typing import Any

import numpy as np

from bestshot.config.settings import Settings
from bestshot.core.align import alignment, warp
from bestshot.core.arrays import Array, Image, unit
from bestshot.core.pixels import crop_bounds
from bestshot.identity.threshold import Threshold
from bestshot.pipeline.candidates import Candidate, EvenSample
from bestshot.pipeline.finalists import Finalists
from bestshot.pipeline.footprint import Footprint, Trail
from bestshot.pipeline.models import Models
from bestshot.pipeline.result import Cause
from bestshot.pipeline.shot import Event, Picture, Scene, Shot, video_of
from bestshot.pipeline.zones import blanked
from bestshot.tracking.track import Track

_TRACE_POINTS = 48
_UPDATE_INTERVAL = 0.5


class Visit:
    def __init__(self, id: str, source: str, time: float, track: Track, settings: Settings, models: Models) -> None:
        self.id, self._source, self._track, self._settings, self._models = id, source, track, settings, models
        self.first_seen = self.last_seen = time
        self._cause: Cause = "too_small"
        """Why there is no candidate yet."""
        self.finalists = Finalists(track, settings, models)
        self._trace: EvenSample[float] = EvenSample(_TRACE_POINTS)
        self._kept: EvenSample[Picture] = EvenSample(settings.keep_frames)
        self._sent: Candidate | None = None
        self._sent_at = self._wanted_since = time
        self._threshold = Threshold(models.recogniser.weights, settings)
        self.revision = 0
        self.trail = Trail()

    @property
    def quality(self) -> float | None:
        return self.finalists.best[0].quality if self.finalists.best else None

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
        self.finalists.offer(candidate)
        if self._settings.keep_frames:
            picture = self._picture(self.finalists.measured(candidate), self._image(candidate))
            self._kept.add(candidate.time, Picture(**picture))

    def absorb(self, other: Visit) -> None:
        """Take in another piece of the same visit."""
        if self.quality is None:
            self._cause, self._wanted_since = other._cause, other._wanted_since
        self.first_seen, self.last_seen = min(self.first_seen, other.first_seen), max(self.last_seen, other.last_seen)
        self.finalists.merge(other.finalists)
        self._trace.merge(other._trace)
        self._kept.merge(other._kept)
        self.trail.merge(other.trail)

    def split(self) -> list[Visit]:
        """At its end. If the track has passed to someone else unnoticed, they get a visit of their own."""
        stranger = self.finalists.conclude()
        if stranger is None:
            return [self]
        other = Visit(stranger.id, self._source, stranger.time, self._track, self._settings, self._models)
        other._keep(stranger)
        other.trail.add(stranger.step)
        return [self, other]

    def due_event(self, time: float) -> Event | None:
        """The event that is due while the person is still there."""
        if self.quality is None or not self._event_for(self.finalists.leader, time):
            return None
        self.finalists.settle()
        return self._event_for(self.finalists.best[0], time)

    def _event_for(self, best: Candidate, time: float) -> Event | None:
        settings = self._settings
        if best.quality < settings.min_quality:
            return None
        if self._sent is None:
            due = best.quality >= settings.early_quality or time - self._wanted_since >= settings.early_deadline
            return "early" if due else None
        bettered = best.rank >= self._sent.rank + settings.update_step
        return "update" if bettered and time - self._sent_at >= _UPDATE_INTERVAL else None

    def shot(self, event: Event, time: float) -> Shot:
        chosen, *others = self._chosen() if event == "final" else self.finalists.best[:1]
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
            return self.finalists.best
        good = [candidate for candidate in self.finalists.all if candidate.quality >= settings.min_quality]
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
