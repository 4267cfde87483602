"""When and where to search for faces in a stream of frames."""

import math

import numpy as np

from bestshot.config.settings import SearchSettings
from bestshot.core.arrays import Array, Image
from bestshot.detection.change import CameraMotion, Thumbnail
from bestshot.detection.detections import NO_FACES, Detections, checked
from bestshot.detection.finder import SCANNED_WIDTH, WINDOW_SIDES, Finder
from bestshot.video.frame import Frame

_FULL_SCAN_RATE = 0.25
"""Whole-frame scans a second, which find the people who stand still."""
_FULL_SCAN_SIDE = 720
"""A full scan sees a small frame at about this size, so that faces too small for a shot are at least counted."""
_USUAL_SCALE = SCANNED_WIDTH / SearchSettings().min_face
_SPARSE = 0.15
"""Frames further apart than this are all scanned: a face can outrun its window, and there is little to decode."""
_WINDOW_DEVIATIONS = 7
"""A window spans this many standard deviations of where its face may be, up to twice the usual size."""
_WAKE = 0.8
"""The share of the detector's threshold from which a face in a preview is worth the full frame."""


class Schedule:
    """Due once in each period. The periods are fixed in video time, so results don't depend on where a run began."""

    def __init__(self, rate: float) -> None:
        self._rate, self._period = rate, -math.inf

    def is_due(self, time: float) -> bool:
        return self._period_at(time) != self._period

    def take(self, time: float) -> bool:
        """Whether it was due. It then no longer is."""
        last, self._period = self._period, self._period_at(time)
        return self._period != last

    def _period_at(self, time: float) -> int:
        return math.floor(time * self._rate + 0.02)


class Search:
    """For each frame: `wants`; and if it does, `camera_motion` and `find`."""

    def __init__(self, finder: Finder, settings: SearchSettings) -> None:
        self._finder, self._min_face = finder, settings.min_face
        self._follows, self._scans = Schedule(settings.follow_rate), Schedule(settings.scan_rate)
        self._full_scans = Schedule(_FULL_SCAN_RATE)
        self._latest: Thumbnail | None = None
        self._scanned: Thumbnail | None = None
        self._previous_time = -math.inf
        self._scan_next = self._after_repeat = False
        self._previewed: tuple[float, Detections] | None = None
        self.phase = 0.0
        """Added to the time for the schedules."""

    def wants(self, frame: Frame, time: float, tracking: bool, sudden: bool) -> bool:
        """Whether this frame is due for analysis, as it always is after a `sudden` change."""
        self._scan_next |= sudden or self._after_repeat or time - self._previous_time > _SPARSE
        self._previous_time, self._after_repeat = time, frame.repeated
        due = self._follows.take(time + self.phase) and (tracking or self._scan_is_due(time))
        return due or sudden or self._previewed is not None

    def camera_motion(self, frame: Frame, tracking: bool) -> CameraMotion | None:
        """Since the last frame that was analysed. It is measured only while there are tracks to move."""
        before, self._latest = self._latest, Thumbnail(frame.grey, self._min_face)
        resized = before and (before.size_wh != self._latest.size_wh).any()
        motion = self._latest.camera_motion(before) if before and (tracking or resized) else None
        if resized or (motion and motion.cut):
            self._scanned = None
        return motion

    def find(self, frame: Frame, time: float, expected: Array) -> Detections:
        """The `expected` faces (rows of x, y, log side and standard deviation), and new ones if a scan is due."""
        image = self._image(frame)
        previewed, self._previewed = self._previewed, None
        if previewed and previewed[0] == time:
            return self._finder.verify(image, previewed[1])
        least = WINDOW_SIDES * np.exp(expected[:, 2])
        followed = self._finder.follow(
            image, expected[:, :2], np.clip(_WINDOW_DEVIATIONS * expected[:, 3], least, 2 * least)
        )
        faces = self._finder.verify(image, self._scan(image, time), followed)
        # The first faces are verified twice, as they would be if they had shown in a preview.
        first = not (len(expected) or frame.snapshot)
        return self._finder.verify(image, faces) if first and self.shows_a_face(faces) else faces

    def preview(self, frame: Frame, time: float, sudden: bool) -> bool:
        """Whether a preview may show a face."""
        if not self.wants(frame, time, False, sudden):
            return False
        self.camera_motion(frame, tracking=False)
        image = self._image(frame)
        faces = self._finder.verify(image, self._scan(image, time))
        self._previewed = (time, faces) if self.shows_a_face(faces) else None
        return self._previewed is not None

    def with_landmarks(self, frame: Frame, given: Detections) -> Detections:
        """Those of the user's own detections that lie in the frame."""
        return self._finder.with_landmarks(self._image(frame), checked(given, np.array(frame.grey.shape[::-1])))

    def _image(self, frame: Frame) -> Image:
        return frame.bgr() if self._finder.detector.colour else frame.grey

    def shows_a_face(self, faces: Detections) -> bool:
        return bool((faces.confidence > _WAKE * self._finder.detector.threshold).any())

    def _scan_is_due(self, time: float) -> bool:
        return self._scan_next or any(each.is_due(time + self.phase) for each in (self._scans, self._full_scans))

    def _scan(self, image: Image, time: float) -> Detections:
        """Faces that may be new: from where the picture changed since the last scan, or now and then from all of it."""
        if self._scanned and not self._scan_is_due(time):
            return NO_FACES
        assert self._latest
        before, self._scanned, self._scan_next = self._scanned, self._latest, False
        self._scans.take(time + self.phase)
        scale = SCANNED_WIDTH / self._min_face
        # A blurred face shows best when it is small, so a finer scan adds to the usual one and does not replace it.
        coarser = [_USUAL_SCALE] * (scale > _USUAL_SCALE)
        if self._full_scans.take(time + self.phase) or before is None:
            least = min(_FULL_SCAN_SIDE / max(image.shape), 1.5)
            scales = sorted({max(each, least) for each in (scale, *coarser)})
            found = [self._finder.scan(image, each) for each in scales]
        else:
            changes: Array = np.rint(self._latest.changes_since(before))
            found = [self._finder.scan(image, each, box) for box in changes for each in (*coarser, scale)]
        return Detections.join(found).distinct() if coarser else Detections.join(found)
