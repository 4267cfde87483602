"""A file's tracks, frame by frame: in MOTChallenge format, and drawn on the video."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from bestshot.core.arrays import Array, Image
from bestshot.core.files import replacing
from bestshot.pipeline.result import Result
from bestshot.tracking.track import Track

_COUNTED_FROM_ONE = np.array([1, 0, 1, 1, 0, 0, 0])
"""In MOTChallenge: frames, and pixels."""


class TrackLog:
    def __init__(self) -> None:
        self._observations: dict[Track, list[list[float]]] = {}
        self._analysed = 0

    def add(self, result: Result) -> None:
        if result.restarted:
            self._observations.clear()
        self._analysed += result.faces is not None
        for face in result.faces or ():
            row = [face.frame, self._analysed, *face.box_xywh, face.confidence, face.quality]
            self._observations.setdefault(face.track, []).append(row)

    def rows(self) -> Array:
        """Frame, track, box, confidence and quality. Frames that were not analysed are interpolated."""
        visits: dict[Track, list[list[float]]] = {}
        for track, observations in self._observations.items():
            if track.whole().confirmed:
                visits.setdefault(track.whole(), []).extend(observations)
        rows = [np.empty((0, 8))]
        for number, observations in enumerate(visits.values(), 1):
            known = np.array(sorted(observations))
            for run in np.split(known, np.flatnonzero(np.diff(known[:, 1]) > 1) + 1):
                frames = np.arange(run[0, 0], run[-1, 0] + 1)
                values = [np.interp(frames, run[:, 0], column) for column in run[:, 2:].T]
                rows.append(np.column_stack([frames, np.full(len(frames), number), *values]))
        table = np.concatenate(rows)
        return table[np.argsort(table[:, 0], kind="stable")]


def write_mot(rows: Array, path: Path) -> None:
    with replacing(path) as temporary:
        np.savetxt(temporary, rows[:, :7] + _COUNTED_FROM_ONE, "%d,%d,%.1f,%.1f,%.1f,%.1f,%.3f,-1,-1,-1")


def write_video(rows: Array, frames: Iterable[tuple[Image, float, int]], path: Path) -> None:
    tick, previous = Fraction(1, 1000), -1
    with replacing(path) as temporary, av.open(temporary.absolute(), "w", "mp4") as container:
        stream = container.add_stream("libx264", options={"preset": "veryfast", "crf": "22"}, time_base=tick)
        for image, time, index in frames:
            if previous < 0:
                stream.cctx.height, stream.cctx.width = (side + side % 2 for side in image.shape[:2])
            for row in rows[rows[:, 0].searchsorted(index) : rows[:, 0].searchsorted(index, "right")]:
                _draw(image, int(row[1]), row[2:6], row[7])
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            previous = max(round(time / tick), previous + 1)
            frame.pts, frame.time_base = previous, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def _draw(image: Image, track: int, box_xywh: Array, quality: float) -> None:
    colour = cv2.cvtColor(np.array([[[track * 47 % 180, 170, 255]]], np.uint8), cv2.COLOR_HSV2BGR)[0, 0].tolist()
    x, y, width, height = box_xywh.round().astype(int).tolist()
    weight = max(len(image) // 400, 1)
    cv2.rectangle(image, (x, y), (x + width, y + height), colour, weight + 1)
    cv2.putText(image, f"#{track}  {quality:.0f}", (x, y - 6), cv2.FONT_HERSHEY_SIMPLEX, 0.5 * weight, colour, weight)
