"""Stored records in the form that the page shows."""

import time
from dataclasses import asdict
from typing import Any

import numpy as np
from fastapi import HTTPException
from pydantic import Field

from bestshot.core.align import alignment, to_image
from bestshot.export.captions import Captions, who
from bestshot.export.footage import Footage
from bestshot.quality import regions
from bestshot.store.filter import Filter
from bestshot.store.records import StoredShot
from bestshot.store.sources import STATUS_INTERVAL, SourceState
from bestshot.store.store import Store

_SILENT_FOR = 2 * STATUS_INTERVAL + 1
"""Seconds without news after which a camera's run is taken to have ended."""
_SEGMENT_WAIT = 30
"""Likewise, for a visit that waits for a watched folder's next segment."""


class Paged(Filter):
    offset: int = Field(default=0, ge=0, le=10**9)
    limit: int = Field(default=60, ge=1, le=500)


def existing(store: Store, shot_id: str) -> StoredShot:
    found = store.shots.get(shot_id)
    if found is None:
        raise HTTPException(404, "This shot is no longer in the store.")
    return found


class Views:
    """For one request."""

    def __init__(self, store: Store) -> None:
        self._store, self.captions = store, Captions(store)

    def card(self, shot: StoredShot) -> dict[str, Any]:
        record = shot.record
        return {
            **record,
            "local_time": shot.local_time,
            "source_label": self.captions.source(record["source"]),
            "who": who(record),
            "in_view": record["event"] != "final" and self._is_followed(record["id"]),
        }

    def in_full(self, shot: StoredShot) -> dict[str, Any]:
        """With the outline of each region in the face's crop."""
        corners = regions.BOXES[:, None, :2] + regions.BOXES[:, None, 2:] * [(0, 0), (1, 0), (1, 1), (0, 1)]
        points = to_image(alignment(np.array(shot.record["landmarks"])), corners.reshape(-1, 2))
        outlines = (points - shot.detail["face_origin"]).reshape(-1, 4, 2).round(1).tolist()
        return {
            **self.card(shot),
            **shot.detail,
            "regions": dict(zip(regions.NAMES, outlines, strict=True)),
            "timezone": self.captions.zone(shot),
            "file_name": self.captions.file_name(shot),
            "matched_by": self._store.decisions.matched_by(shot.record),
        }

    def source(self, state: SourceState) -> dict[str, Any]:
        camera = asdict(state.camera) | {"at": state.heard_at} if state.camera else None
        if camera and time.time() - state.heard_at > _SILENT_FOR:
            camera |= {"up": False, "error": "not running"}
        return {"name": state.name, "label": self.captions.source(state.name), "shots": state.shots, "camera": camera}

    def _is_followed(self, shot_id: str) -> bool:
        key, stored_at = self._store.shots.origin(shot_id)
        heard_at = self._store.sources.heard_at(key)
        return time.time() < (stored_at + _SEGMENT_WAIT if heard_at is None else heard_at + _SILENT_FOR)


def footage(found: Footage, longest: float) -> dict[str, Any] | None:
    if found.file is None:
        return None
    view: dict[str, Any] = {
        "path": str(found.file.path),
        "frame": found.frame,
        "time": found.time,
        "state": found.file.state,
    }
    view |= {"trouble": found.file.trouble, "clip": None}
    if found.playable:
        excerpts, own = found.excerpts(longest)
        view["clip"] = {
            "seconds": sum(each.until - each.since for each in excerpts),
            "time": found.time_in(excerpts, own),
        }
    return view
