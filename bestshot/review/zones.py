"""The route that gives what it takes to draw a source's zones."""

import base64
import json
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import JSONResponse

from bestshot.camera.source import is_camera
from bestshot.config.settings import Zones
from bestshot.core.errors import SourceError
from bestshot.core.pixels import fitted, jpeg
from bestshot.pipeline.zones import blanked
from bestshot.store.backdrops import Backdrop
from bestshot.store.filter import Filter
from bestshot.store.records import StoredSource
from bestshot.store.store import Store
from bestshot.video.file import VideoFile
from bestshot.video.frame import ArrayFrame, Frame
from bestshot.video.geometry import Geometry
from bestshot.video.images import read_image

_SIDE = 1280


def routes(store: Store) -> APIRouter:
    router = APIRouter()

    @router.get("/zones")
    def zones(source: str) -> Response:
        found = store.sources.named(source)
        if found is None:
            raise HTTPException(404, "This source is not in the store.")
        settings = json.loads(found.settings)
        in_force, live = Zones.checked(settings.pop("zones", {})), store.sources.heard_at(found.key) is not None
        backdrop = (
            _latest_scene(store, source) or store.backdrops.get(found.key) or _first_frame(store, found, in_force)
        )
        image = backdrop and backdrop.jpeg and f"data:image/jpeg;base64,{base64.b64encode(backdrop.jpeg).decode()}"
        return JSONResponse(
            {
                "zones": in_force.model_dump(),
                "size": backdrop.size if backdrop else None,
                "image": image,
                "section": "cameras" if live else "files",
                "entry": _entry(store, found, live, settings),
            }
        )

    return router


def _entry(store: Store, source: StoredSource, live: bool, settings: dict[str, Any]) -> dict[str, Any] | None:
    """What a settings file needs in order to name a source that was given on the command line."""
    if live:
        return {"url": source.name} | settings if is_camera(source.name) else None
    part, name = store.parts.latest(source.key), PurePath(source.name)
    if part is None:
        return {"path": source.name} | settings
    given = next(
        (each for each in (part.path, *part.path.parents) if each.parts[-len(name.parts) :] == name.parts), None
    )
    return {"path": str(given)} | settings if given else None


def _latest_scene(store: Store, name: str) -> Backdrop | None:
    for shot in store.browse.shots(Filter(source=name), "newest", limit=20):
        if file := store.images.file(shot.record["scene"] or ""):
            return Backdrop((shot.record["size"][0], shot.record["size"][1]), file.read_bytes())
    return None


def _first_frame(store: Store, source: StoredSource, zones: Zones) -> Backdrop | None:
    part, settings = store.parts.latest(source.key), json.loads(source.settings)
    geometry = Geometry(settings.get("aspect", source.archive.aspect), settings.get("rotate", source.archive.turn))
    frame: Frame | None = None
    with suppress(SourceError):
        if part and part.still:
            frame = ArrayFrame(read_image(part.path))
        elif part:
            with VideoFile(part.path, stream=part.stream, as_stored="rotate" in settings) as video:
                frame = next((timed.frame for timed in video.frames()), None)
    if frame is None:
        return None
    image = blanked(zones, geometry.applied(frame).bgr())
    return Backdrop((image.shape[1], image.shape[0]), jpeg(fitted(image, _SIDE), 85))
