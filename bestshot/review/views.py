"""Stored records in the form that the page shows."""

import time
from dataclasses import asdict
from typing import Any

import numpy as np

from bestshot.core.align import alignment, to_image
from bestshot.quality import regions
from bestshot.store.records import StoredShot
from bestshot.store.sources import SourceState

_SILENT_FOR = 10
"""Seconds without news after which a camera's run is taken to have ended."""


def card(shot: StoredShot) -> dict[str, Any]:
    return {**shot.record, "local_time": shot.local_time}


def in_full(shot: StoredShot) -> dict[str, Any]:
    """With the outline of each region in the face's crop."""
    corners = regions.BOXES[:, None, :2] + regions.BOXES[:, None, 2:] * [(0, 0), (1, 0), (1, 1), (0, 1)]
    points = to_image(alignment(np.array(shot.record["landmarks"])), corners.reshape(-1, 2))
    outlines = (points - shot.detail["face_origin"]).reshape(-1, 4, 2).round(1).tolist()
    return {**card(shot), **shot.detail, "regions": dict(zip(regions.NAMES, outlines, strict=True))}


def source(state: SourceState) -> dict[str, Any]:
    camera = asdict(state.camera) | {"at": state.heard_at} if state.camera else None
    if camera and time.time() - state.heard_at > _SILENT_FOR:
        camera |= {"up": False, "error": "not running"}
    return {"name": state.name, "shots": state.shots, "camera": camera}
