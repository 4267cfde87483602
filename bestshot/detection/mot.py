"""Detections from a MOTChallenge file: frame, id, left, top, width, height, confidence. It counts from 1."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from bestshot.core import limits
from bestshot.core.tables import read_table
from bestshot.detection.detections import Detections

_COLUMNS = ("frame", "id", "left", "top", "width", "height", "confidence")


def read_mot(path: Path, flagged: bool = False) -> dict[int, Detections]:
    """The detections of each 0-based frame. Ids are track numbers unless all are -1.

    A confidence of 0 flags a row that is to be ignored. It is kept only if `flagged` ones are wanted.
    """
    frames: dict[int, list[list[float]]] = defaultdict(list)
    for row in read_table(path, _COLUMNS, headless=True):
        frame, *values = (row.number(column) for column in _COLUMNS[:6])
        if frame < 1 or not frame.is_integer():
            raise row.fault(f"frame is {frame:g}, but MOTChallenge counts whole frames from 1")
        if min(values[3:]) <= 0:
            raise row.fault("a box needs a width and a height above 0")
        confidence = row.number("confidence") if row.cells.get("confidence") else -1
        if confidence == 0 and not flagged:
            continue
        number, left, top, width, height = values
        frames[int(frame) - 1].append([number, left - 1, top - 1, width, height, 1 if confidence == -1 else confidence])
        if len(frames[int(frame) - 1]) > limits.FACES_IN_FRAME:
            raise row.fault(f"more than {limits.FACES_IN_FRAME} boxes in one frame")
    tables = {frame: np.array(rows) for frame, rows in frames.items()}
    tracked = any((table[:, 0] >= 0).any() for table in tables.values())
    return {
        frame: Detections(table[:, 1:5], table[:, 5], track=table[:, 0] if tracked else None)
        for frame, table in tables.items()
    }
