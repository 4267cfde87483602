"""Routes for browsing shots, and for their video."""

from itertools import chain
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import JSONResponse, StreamingResponse

from bestshot.export.footage import Footage
from bestshot.review import views
from bestshot.review.views import Paged, Views, existing
from bestshot.store.filter import Filter
from bestshot.store.store import Store

_LONGEST_CLIP, _CLIP_SIDE = 120, 1280


class Ordered(Paged):
    order: Literal["newest", "oldest", "best"] = "newest"


def routes(store: Store) -> APIRouter:
    router = APIRouter()

    @router.get("/sources")
    def sources() -> Response:
        return JSONResponse(list(map(Views(store).source, store.sources.states())))

    @router.get("/shots")
    def shots(wanted: Annotated[Ordered, Query()]) -> Response:
        cards = list(map(Views(store).card, store.browse.shots(wanted, wanted.order, wanted.offset, wanted.limit)))
        return JSONResponse(
            {"total": store.browse.count(wanted), "undated": store.browse.undated(wanted), "shots": cards}
        )

    @router.get("/timeline")
    def timeline(wanted: Annotated[Filter, Query()]) -> Response:
        found = store.browse.timeline(wanted)
        return JSONResponse(found and vars(found))

    @router.get("/shots/{shot_id}")
    def shot(shot_id: str) -> Response:
        return JSONResponse(Views(store).in_full(existing(store, shot_id)))

    @router.delete("/shots/{shot_id}", status_code=204)
    def delete(shot_id: str) -> None:
        store.shots.delete([existing(store, shot_id).record["id"]])

    @router.get("/shots/{shot_id}/video")
    def video(shot_id: str) -> Response:
        return JSONResponse(views.footage(Footage(store, existing(store, shot_id)), _LONGEST_CLIP))

    @router.get("/shots/{shot_id}/clip.mp4")
    def clip(shot_id: str) -> Response:
        footage = Footage(store, existing(store, shot_id))
        if not footage.playable:
            raise HTTPException(409, (footage.file and footage.file.trouble) or "This shot has no video.")
        chunks = footage.drawn(footage.excerpts(_LONGEST_CLIP)[0], _CLIP_SIDE)
        return StreamingResponse(chain([next(chunks)], chunks), media_type="video/mp4")  # the first may fail

    return router
