"""The whole pipeline, with no I/O: frames in, shots out.

scan for new faces ─┐
follow known faces ─┴→ rank → track → keep the best
"""

import math
import uuid
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bestshot.config.settings import Settings
from bestshot.core import limits
from bestshot.core.arrays import Array, Image
from bestshot.detection.change import Thumbnail
from bestshot.detection.detections import Detections
from bestshot.detection.finder import SNUG
from bestshot.detection.search import Schedule, Search
from bestshot.pipeline.networks import load_networks
from bestshot.pipeline.shot import Event, Shot
from bestshot.pipeline.visit import Visit
from bestshot.quality.keeper import Candidate
from bestshot.quality.ranker import Assessment
from bestshot.tracking import zones
from bestshot.tracking.fixtures import Fixtures
from bestshot.tracking.given import GivenTracks
from bestshot.tracking.sightings import sight
from bestshot.tracking.track import Track
from bestshot.tracking.tracker import Tracker
from bestshot.video.frame import ArrayFrame, Frame

_USUAL_INTERVAL = 1 / 25
_SPARSE = 0.15
"""Frames further apart than this are all scanned: a face can outrun its window, and there is little to decode."""


@dataclass(frozen=True, slots=True)
class Seen:
    """A face in the latest frame. Weak detections, which only keep a track alive, are left out."""

    track: Track
    box_xywh: Array
    confidence: float
    quality: float


class Selector:
    """Chooses one best shot for each person in one stream of frames.

    Args:
        settings: the defaults if left out.
        source: the name in each shot's `source`.
        key: begins each shot's `id`. The default is random.
        live: also give `early` and `update` shots while a person is still in view.
        overrides: single settings, such as `min_face=24`.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        source: str = "frames",
        key: str | None = None,
        live: bool = False,
        **overrides: Any,
    ) -> None:
        self.settings = settings = (settings or Settings()).changed(overrides)
        self._source, self._key, self._live = source, key or uuid.uuid4().hex[:12], live
        self._networks = load_networks(settings)
        self._looks = Schedule(settings.follow_rate)
        self._search = Search(self._networks.finder, settings.min_face, settings.scan_rate)
        self._tracker, self._given = Tracker(settings.max_gap, settings.agility), GivenTracks(settings.max_gap)
        self._fixtures = Fixtures()
        self._visits: dict[Track, Visit] = {}
        self._due: deque[tuple[Visit, Event, float]] = deque()
        self._thumbnail: Thumbnail | None = None
        self._start = self._time = self._clock = -math.inf
        self.frames = 0
        """How many frames have come, which is also the next one's number."""
        self.analysed = 0
        self.passed_over: Counter[str] = Counter()
        """People who got no shot, by cause: too_small, outside_zones, damaged_frames or low_quality."""
        self.seen: list[Seen] = []

    @property
    def time(self) -> float:
        """The latest frame's time."""
        return self._time if self.analysed else 0.0

    def update(self, frame: Frame | Image, time: float, detections: Detections | None = None) -> list[Shot]:
        """Take the next frame, shown at `time` seconds, and return the shots that are ready now."""
        self.take(frame, time, detections)
        return list(self.ready())

    def advance(self, time: float) -> list[Shot]:
        """Let time pass with no frame, as when a camera stalls."""
        self.wait(time)
        return list(self.ready())

    def flush(self) -> list[Shot]:
        """End every track."""
        self.wait(math.inf)
        return list(self.ready())

    def ready(self) -> Iterator[Shot]:
        """The shots that `take` or `wait` made due, one at a time: each has a whole scene, and a crowd ends at once."""
        while self._due:
            visit, event, time = self._due.popleft()
            yield visit.shot(event, time)

    def take(self, frame: Frame | Image, time: float, detections: Detections | None = None) -> None:
        """`update`, with its shots left for `ready`."""
        frame = frame if isinstance(frame, Frame) else ArrayFrame(frame)
        if not self._time <= time < math.inf:
            raise ValueError(f"time must be finite and must not run backwards: {time} came after {self._time}")
        if time - self._time > _SPARSE:
            self._search.scan_next()
        # Frames that share a timestamp still show things moving.
        self._clock = self._clock + _USUAL_INTERVAL if time == self._time else max(time, self._clock)
        self._start, self._time, self.seen = self._start if self.analysed else time, time, []
        frame = frame.exact() if self._visits or detections is not None else frame
        if detections is not None or (
            self._looks.due(self._clock) and (self._visits or self._search.waiting(self._clock))
        ):
            self._analyse(frame, detections)
            self.analysed += 1
        if frame.repeated:
            self._search.scan_next()
        self.frames += 1
        self._end(self._clock)
        self._announce(time)

    def wait(self, time: float) -> None:
        """`advance`, likewise."""
        self._rejoin(max(time, self._clock))
        self._end(max(time, self._clock))
        self._announce(time)

    def _analyse(self, frame: Frame, given: Detections | None) -> None:
        finder, clock = self._networks.finder, self._clock
        image = self._for_detector(frame)
        thumbnail = self._follow_camera(frame)
        followed = self._tracker.followed(clock)
        if given is None:
            faces = finder.find(image, *_windows(followed), self._search.propose(image, thumbnail, clock))
            if not self._visits and (faces.confidence > 0.8 * finder.detector.sure).any():  # it may have been a draft
                frame = frame.exact()
                faces = finder.find(self._for_detector(frame), *_windows([]), faces)
        else:
            faces = finder.with_landmarks(image, _usable(given, thumbnail.size_wh))
        if not len(faces):
            self._tracker.update(followed, [], clock)
            self._rejoin(clock)
            return
        assessments = self._networks.ranker.assess(frame.grey, faces.landmarks_xy, limited_range=frame.limited_range)
        sightings = sight(faces, assessments, thumbnail.size_wh, None if given is not None else finder.detector.sure)
        if faces.track is None:
            tracks = self._tracker.update(followed, sightings, clock)
        else:
            tracks = self._given.update(faces.track.tolist(), sightings, clock)
        self._keep(frame, faces, assessments, tracks, trusted=given is not None)
        self._rejoin(clock)

    def _for_detector(self, frame: Frame) -> Image:
        return frame.bgr() if self._networks.finder.detector.colour else frame.grey

    def _follow_camera(self, frame: Frame) -> Thumbnail:
        before, now = self._thumbnail, Thumbnail(frame.grey, self.settings.min_face)
        if before and (before.size_wh != now.size_wh).any():
            self._tracker.move(now.size_wh / before.size_wh, np.zeros(2))
            self._search.start_afresh()
        elif before and self._tracker.tracks:
            shift = now.camera_shift(before)
            if shift is None:
                self._tracker.cut()
                self._search.start_afresh()
            elif shift.any():
                self._tracker.move(np.ones(2), shift)
        self._thumbnail = now
        return now

    def _keep(
        self, frame: Frame, faces: Detections, assessments: list[Assessment], tracks: list[Track | None], trusted: bool
    ) -> None:
        settings = self.settings
        in_zone = zones.allowed(settings.zones, faces, np.array(frame.grey.shape[::-1]))
        for row, (track, assessment) in enumerate(zip(tracks, assessments, strict=True)):
            if track is None:
                continue
            if track not in self._visits:
                name = f"{self._key}-{self.frames}-{row}"
                self._visits[track] = Visit(name, self._source, self._time, settings, self._networks.taste)
            visit, box = self._visits[track], faces.box_xywh[row]
            visit.last_seen = self._time
            if faces.track is not None or faces.confidence[row] >= self._networks.finder.detector.sure:
                self.seen.append(Seen(track, box, float(faces.confidence[row]), assessment.quality))
            if box[2] < settings.min_face or not (trusted or assessment.face > 0.5):
                continue
            if not in_zone[row]:
                visit.obstacle = "outside_zones"
            elif frame.damaged:
                visit.obstacle = "damaged_frames"
            else:
                visit.offer(Candidate(frame, self.frames, self._time, box, faces.landmarks_xy[row], assessment))

    def _rejoin(self, clock: float) -> None:
        for earlier, later in self._tracker.rejoin(clock):
            self._visits[earlier].absorb(self._visits.pop(later))

    def _announce(self, time: float) -> None:
        for track, visit in self._visits.items() if self._live else ():
            settled = track.announced or not self._tracker.may_rejoin(track, max(time, self._clock))
            event = visit.news(time) if track.confirmed and settled else None
            if event and (track.announced or not self._fixtures.repeats(track)):
                track.announced = True
                self._due.append((visit, event, time))

    def _end(self, clock: float) -> None:
        for track in self._tracker.expire(clock) + self._given.expire(clock):
            visit = self._visits.pop(track)
            if not track.confirmed or (self._fixtures.repeats(track) and not track.announced):
                continue
            self._fixtures.remember(track, self._start)
            if visit.quality is None:
                self.passed_over[visit.obstacle] += 1
            elif visit.quality < self.settings.min_quality:
                self.passed_over["low_quality"] += 1
            else:
                self._due.append((visit, "final", self._time))


def _windows(tracks: list[Track]) -> tuple[Array, Array]:
    """The centre and the side of the square in which to look for each track's face."""
    expected = np.array([track.motion.place for track in tracks]).reshape(-1, 3)
    doubt, side = np.array([track.motion.spread[0] for track in tracks]), np.exp(expected[:, 2])
    return expected[:, :2], np.minimum(np.maximum(7 * doubt, SNUG * side), 2 * SNUG * side)


def _usable(given: Detections, size_wh: Array) -> Detections:
    if not isinstance(given, Detections):
        raise TypeError("detections must be a bestshot.Detections")
    if len(given) > limits.FACES_IN_FRAME:
        raise ValueError(f"{len(given)} detections in one frame; the limit is {limits.FACES_IN_FRAME}")
    corner, extent = given.box_xywh[:, :2], given.box_xywh[:, 2:]
    if not np.isfinite(given.box_xywh).all() or (extent <= 0).any():
        raise ValueError("every box needs a finite x and y, and a width and a height above 0")
    return given[np.flatnonzero(((corner < size_wh) & (corner + extent > 0)).all(axis=1))]
