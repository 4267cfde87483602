"""The whole pipeline, with no I/O: frames in, shots out.

scan for new faces ─┐
follow known faces ─┴→ rank → track → keep each visit's best → judge the finalists
"""

import math
import uuid
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from bestshot.config.settings import Settings
from bestshot.config.unused import warn_of_unused
from bestshot.core.arrays import Image
from bestshot.detection.detections import Detections
from bestshot.detection.jumps import Jumps
from bestshot.detection.search import Search
from bestshot.identity.grouping import Grouping, Span
from bestshot.pipeline import zones
from bestshot.pipeline.candidates import Candidate
from bestshot.pipeline.clock import Clock
from bestshot.pipeline.footprint import footstep
from bestshot.pipeline.models import Models, grouping_for, load_models
from bestshot.pipeline.result import Cause, Result, TrackedFace
from bestshot.pipeline.shot import Shot
from bestshot.pipeline.visit import Visit
from bestshot.quality.choice import framing_costs
from bestshot.tracking.given import GivenTracker
from bestshot.tracking.matching import MatchingTracker
from bestshot.tracking.observation import observe
from bestshot.tracking.parameters import Parameters
from bestshot.tracking.static import StaticFaces
from bestshot.tracking.track import Track
from bestshot.tracking.tracker import Tracker
from bestshot.video.frame import ArrayFrame, Frame


class Selector:
    """Chooses one best shot for each person in one stream of frames.

    Args:
        settings: the defaults if left out.
        source: the name in each shot's `source`.
        key: begins each shot's `id`. The default is random.
        live: also give `early` and `update` shots while a person is still in view.
        models: the networks, from a caller that has read the settings itself. The default is those that they name.
        grouping: from such a caller, the people so far, if final shots are to get a `person`.
        overrides: single settings, such as `min_face=24`.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        source: str = "frames",
        key: str | None = None,
        live: bool = False,
        models: Models | None = None,
        grouping: Grouping | None = None,
        **overrides: Any,
    ) -> None:
        self._settings = settings = (settings or Settings()).changed(overrides)
        if models is None:
            warn_of_unused(settings, {"events"} if live else set())
            models = load_models(settings)
            grouping = grouping_for(settings)
        self._models, self._source, self._key, self._live = models, source, key or uuid.uuid4().hex[:12], live
        self._clock, self._jumps, self._grouping = Clock(), Jumps(settings.min_face), grouping
        self._search = Search(models.finder, settings)
        self._parameters = Parameters(settings.max_gap, settings.agility)
        self._matching: Tracker = MatchingTracker(self._parameters)
        self._given: Tracker = GivenTracker(self._parameters)
        self._static = StaticFaces(self._parameters)
        self._visits: dict[Track, Visit] = {}
        self.passed_over: Counter[str] = Counter()
        """The total of every result's `passed_over`."""

    def update(
        self, frame: Frame | Image, time: float, detections: Detections | None = None, *, number: int | None = None
    ) -> Result:
        """Take the next frame, shown at `time` seconds. Give its `number` if some frames are left out."""
        frame, result = frame if isinstance(frame, Frame) else ArrayFrame(frame), Result()
        self._search.phase = frame.place.phase if frame.place else 0.0
        if frame.preview:
            self._static.inspect(frame, time, [], self._clock.start)
            result.idle = not self._search.preview(frame, time, self._jumps.step(frame, self._clock.interval).sudden)
            return result
        self._clock.tick(time, number)
        self._matching.skip(self._clock.skipped)
        now, busy, step = self._clock.now, detections is not None, self._jumps.step(frame, self._clock.interval)
        if step.jump:
            self._matching.jump()
        if busy or self._search.wants(frame, now, bool(self._visits), step.sudden):
            for visit in self._visits.values():
                visit.finalists.settle(self._clock.stamp)
            faces = self._find(frame, detections)
            interval = self._parameters.jump if step.jump else self._clock.interval
            result.faces = self._track(frame, faces, interval, trusted=detections is not None)
            self._rejoin(now)
            self._static.inspect(frame, now, self._visits, self._clock.start)
            busy = busy or self._search.shows_a_face(faces)
        self._end(now, result)
        self._announce(now, result)
        result.idle = not (busy or self._visits)
        return result

    def advance(self, time: float) -> Result:
        """Let time pass with no frame, as when a camera stalls."""
        now, result = max(time, self._clock.now), Result()
        self._rejoin(now)
        self._end(now, result)
        self._announce(now, result)
        result.idle = not self._visits
        return result

    def flush(self) -> Result:
        """End every visit."""
        return self.advance(math.inf)

    def _find(self, frame: Frame, given: Detections | None) -> Detections:
        now, tracking = self._clock.now, bool(self._visits)
        if motion := self._search.camera_motion(frame, tracking):
            self._matching.move(motion)
        if given is not None:
            return self._search.with_landmarks(frame, given)
        motions = [track.motion for track in self._matching.predict(now)]
        expected = np.array([(*motion.position, motion.spread[0]) for motion in motions]).reshape(-1, 4)
        return self._search.find(frame, now, expected)

    def _track(self, frame: Frame, faces: Detections, interval: float, trusted: bool) -> list[TrackedFace]:
        """Rank the faces, give each to its track, and offer it to that track's visit."""
        tracker, clock = self._matching if faces.track is None else self._given, self._clock
        if not len(faces):
            tracker.update([], clock.now)
            return []
        size_wh, threshold = np.array(frame.grey.shape[::-1]), self._models.finder.detector.threshold
        assessments = self._models.ranker.assess(frame.grey, faces.landmarks_xy, limited_range=frame.limited_range)
        aligned = [self._models.verifier.face(frame.grey, each, frame.limited_range) for each in faces.landmarks_xy]
        observations = observe(
            faces, assessments, aligned, size_wh, None if trusted else threshold, interval, self._parameters
        )
        in_zone, tracked = zones.allowed(self._settings.zones, faces, size_wh), []
        is_face = np.array([observation.confident for observation in observations])
        framing = framing_costs(faces.box_xywh, is_face, size_wh, self._settings.margin).tolist()
        prefix = f"{frame.place.key}-{frame.place.frame}" if frame.place else f"{self._key}-{clock.frame}"
        for row, track in enumerate(tracker.update(observations, clock.now)):
            if track is None:
                continue
            name, box, assessment = f"{prefix}-{row}", faces.box_xywh[row], assessments[row]
            if track not in self._visits:
                track.name = name
                self._visits[track] = Visit(name, self._source, clock.stamp, track, self._settings, self._models)
            visit, step = self._visits[track], footstep(frame, clock.stamp, box)
            visit.last_seen = clock.stamp
            visit.trail.add(step)
            if trusted or assessment.is_face:
                where = frame, frame.place, clock.frame, clock.stamp, box, faces.landmarks_xy[row]
                verified = track.verified_at == clock.now
                how = assessment, aligned[row], verified, step, framing[row], assessment.quality
                visit.offer(Candidate(name, *where, *how), in_zone[row])
            if faces.track is not None or faces.confidence[row] >= threshold:
                tracked.append(TrackedFace(track, clock.frame, box, float(faces.confidence[row]), assessment.quality))
        return tracked

    def _rejoin(self, now: float) -> None:
        for earlier, later in self._matching.rejoin(now):
            self._visits[earlier].absorb(self._visits.pop(later))

    def _end(self, now: float, result: Result) -> None:
        for track in self._matching.expire(now) + self._given.expire(now):
            whole = self._visits.pop(track)
            for visit in whole.split() if track.confirmed else [whole]:
                cause = self._cause(track, visit)
                if cause is None:
                    result.append(self._with_person(visit.shot("final", now)))
                elif track.evidence >= self._parameters.counted_evidence:
                    result.passed_over.append(cause)
                    self.passed_over[cause] += 1
                else:
                    cause = None
                result.footprints.append(visit.footprint(cause))
        result.open_since = min((visit.first_seen for visit in self._visits.values()), default=math.inf)

    def _cause(self, track: Track, visit: Visit) -> Cause | None:
        """Why an ended visit gets no shot."""
        if not track.announced and self._static.repeats(track):
            return "picture"
        return visit.rejection or (None if track.confirmed else "glimpsed")

    def _with_person(self, shot: Shot) -> Shot:
        if self._grouping is None or shot.embedding is None:
            return shot
        span = Span(shot.id, self._key, shot.first_seen, shot.last_seen)
        return replace(shot, person=self._grouping.add(span, shot.embedding))

    def _announce(self, now: float, result: Result) -> None:
        for track, visit in self._visits.items() if self._live else ():
            settled = track.announced or not self._matching.may_rejoin(track, now)
            event = visit.due_event(now) if track.confirmed and settled else None
            if event and (track.announced or not self._static.repeats(track)):
                track.announced = True
                result.append(visit.shot(event, now))
