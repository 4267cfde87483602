"""Finds from the faces that a camera lies on its side, or that its picture is squeezed."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from bestshot.config.settings import Settings
from bestshot.core.arrays import Array, Image
from bestshot.core.boxes import around, centres
from bestshot.core.pixels import as_grey, crop_bounds
from bestshot.detection.change import Thumbnail
from bestshot.detection.detections import Detections
from bestshot.detection.finder import SCANNED_WIDTH, WINDOW_SIDES
from bestshot.pipeline.models import Models
from bestshot.pipeline.result import TrackedFace
from bestshot.video.frame import Frame
from bestshot.video.geometry import Geometry, turned

_GOOD = 38
"""The quality that a face on its side or upside down does not reach."""
_SETTLING, _CHANGING, _CHANGING_AT_THE_END = 3, 4, 2
"""Good faces that show the picture to be right, or another geometry to be right."""
_FOLLOW_UP, _FIRST_PAUSE, _LONGEST_PAUSE, _PATIENCE = 0.1, 0.25, 3.0, 60
"""Seconds between tries of another: after a find, at first, and at most. Each `_PATIENCE` misses add the first."""
_SHAPES = {"16:9": 16 / 9, "4:3": 4 / 3}
_ENOUGH, _LEAST = 600, 120
"""The sums of qualities at which the shapes are compared: at once, and when a shot is due."""
_LEAD, _HALVED_LEAD = 1.3, 1.12
"""A shape must do this much better than the stored one. Recorders often halve a side, so that needs less."""


class Orientation:
    """It holds the geometry for one source's frames, and changes it when faces say so."""

    def __init__(self, settings: Settings, models: Models, known: Geometry | None = None) -> None:
        self._models, self._min_face, known = models, settings.min_face, known or Geometry()
        self._finds_turn = settings.rotate is None and not settings.detections
        self._finds_aspect = settings.aspect is None and not settings.detections
        self.geometry = Geometry(
            known.aspect if self._finds_aspect else settings.aspect,
            known.turn if self._finds_turn else settings.rotate or 0,
        )
        self._trials: deque[Geometry] | None = None
        """The others that are tried in turn, once the frames' shape is known."""
        self._sightings, self._thumbnails = Counter[Geometry](), dict[Geometry, Thumbnail]()
        self._tried_at = self._measured_at = -math.inf
        self._pause, self._misses = 0.0, 0
        self._qualities: Counter[float] | None = Counter() if self._finds_aspect and not known.aspect else None
        """By the shape of the frame, while that is open."""
        self._stored_shape = 1.0

    def notes(self) -> list[str]:
        turn, aspect = self.geometry.turn * self._finds_turn, self.geometry.aspect if self._finds_aspect else None
        shapes = [name for name, shape in _SHAPES.items() if shape == aspect]
        return [f"turned {turn}° clockwise, so that its faces are upright (--rotate overrules that)"] * bool(turn) + [
            f"stretched to {shape}, as its faces were squeezed (--aspect overrules that)" for shape in shapes
        ]

    def inspect(self, frame: Frame, time: float, faces: Sequence[TrackedFace] | None) -> None:
        """After each frame. It is as the source gave it, and the faces are those found with the present geometry."""
        if frame.snapshot or frame.repeated:
            return
        if self._trials is None:
            self._trials = self._alternatives(frame)
        if self._trials:
            self._try_another(self._trials, frame, time, sum(face.quality >= _GOOD for face in faces or ()))
        if faces and self._qualities is not None and abs(time - self._measured_at) > 0.15:
            self._measured_at = time
            self._inspect_shape(frame, max(faces, key=lambda face: face.quality).box_xywh)

    def conclude(self, ended: bool) -> None:
        """Decide on what there is, as a shot is due or the footage has ended."""
        if ended and self._trials and not self._sightings[self.geometry]:
            for trial, count in self._sightings.most_common(1):
                if count >= _CHANGING_AT_THE_END:
                    self._change_to(trial)
        self._choose_shape(_LEAST)

    def _alternatives(self, frame: Frame) -> deque[Geometry]:
        """Those in which faces may show that are not found at all in the present one."""
        turns = ([0] if self.geometry.turn else [90, 270, 180]) if self._finds_turn else []
        trials = deque(replace(self.geometry, turn=turn) for turn in turns)
        if self._qualities is not None:
            stored = frame.grey.shape[1] / frame.grey.shape[0]
            trials += [replace(self.geometry, aspect=shape) for shape in _SHAPES.values() if _is_halved(stored, shape)]
        return trials

    def _try_another(self, trials: deque[Geometry], frame: Frame, time: float, good: int) -> None:
        self._sightings[self.geometry] += good
        # A turn stays in doubt, since the first face may have been lying down.
        in_doubt = self._finds_turn and self.geometry.turn
        if self._sightings[self.geometry] >= _SETTLING and not in_doubt:
            trials.clear()
        if good or not trials or 0 <= time - self._tried_at < self._pause:
            return
        trial, self._tried_at = trials[0], time
        found = self._good_faces(frame, trial)
        self._sightings[trial] += found or 0
        self._misses += found == 0 and not in_doubt
        self._pause = _FOLLOW_UP if found else min(_FIRST_PAUSE * (1 + self._misses / _PATIENCE), _LONGEST_PAUSE)
        if self._sightings[trial] >= _CHANGING:
            self._change_to(trial)
        elif not found:
            trials.rotate(-1)

    def _change_to(self, geometry: Geometry) -> None:
        self.geometry, self._trials = (
            geometry,
            deque([replace(geometry, turn=0)] * bool(self._finds_turn and geometry.turn)),
        )
        self._sightings, self._thumbnails, self._misses = Counter({geometry: _CHANGING}), {}, 0
        self._qualities = None if geometry.aspect else self._qualities and Counter()

    def _good_faces(self, frame: Frame, trial: Geometry) -> int | None:
        """In what has changed since that geometry was last tried; None if nothing has."""
        before, self._thumbnails[trial] = self._thumbnails.get(trial), Thumbnail(frame.grey, self._min_face)
        now, finder = self._thumbnails[trial], self._models.finder
        boxes = np.array([[0, 0, *now.size_wh]])
        if before and not self._sightings[trial] and (before.size_wh == now.size_wh).all():
            boxes = now.changes_since(before)
        if not len(boxes):
            return None
        (left, top), (right, bottom) = boxes[:, :2].min(0).astype(int), (boxes[:, :2] + boxes[:, 2:]).max(0).astype(int)
        image = trial.pixels(self._image(frame)[top:bottom, left:right], frame.grey.shape)
        faces = finder.verify(image, finder.scan(image, SCANNED_WIDTH / max(self._min_face, 32)))
        return sum(quality >= _GOOD for quality in self._assessed(image, faces, frame))

    def _inspect_shape(self, frame: Frame, box_xywh: Array) -> None:
        assert self._qualities is not None
        height, width = frame.grey.shape
        self._stored_shape = stored = width / height
        shapes = [shape for shape in _SHAPES.values() if not 0.88 < shape / stored < 1.14 and shape / stored < 2.8]
        if 1.6 < stored < 2.1 or not shapes:
            self._qualities = None
            return
        image, centre = turned(self._image(frame), self.geometry.turn), centres(box_xywh)
        left, top, right, bottom = crop_bounds(image, around(centre, box_xywh[2:].max().repeat(2)), 1)
        for shape in (stored, *shapes):
            zoom = np.array([max(shape / stored, 1), max(stored / shape, 1)])[:: -1 if self.geometry.turn % 180 else 1]
            part = cv2.resize(image[top:bottom, left:right], None, fx=zoom[0], fy=zoom[1])
            side = WINDOW_SIDES * np.sqrt((box_xywh[2:] * zoom).prod())
            (faces,) = self._models.finder.in_windows(part, ((centre - (left, top)) * zoom)[None], np.array([side]))
            self._qualities[shape] += round(max(self._assessed(part, faces, frame), default=0))
        self._choose_shape(_ENOUGH)

    def _choose_shape(self, enough: int) -> None:
        if not self._qualities or max(self._qualities.values()) < enough:
            return
        qualities, stored, self._qualities = self._qualities, self._stored_shape, None

        def merit(shape: float) -> float:
            return qualities[shape] / (1 if shape == stored else _HALVED_LEAD if _is_halved(stored, shape) else _LEAD)

        if (best := max(qualities, key=merit)) != stored:
            self._change_to(replace(self.geometry, aspect=best))

    def _assessed(self, image: Image, faces: Detections, frame: Frame) -> list[float]:
        faces = faces[faces.confidence >= self._models.finder.detector.threshold]
        if not len(faces):
            return []
        found = self._models.ranker.assess(as_grey(image), faces.landmarks_xy, limited_range=frame.limited_range)
        return [assessment.quality for assessment in found if assessment.is_face]

    def _image(self, frame: Frame) -> Image:
        return frame.bgr() if self._models.finder.detector.colour else frame.grey


def _is_halved(stored: float, shape: float) -> bool:
    return abs(abs(math.log2(shape / stored)) - 1) < 0.15
