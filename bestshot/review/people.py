"""Routes for people, and for the search by photo."""

import threading
from functools import cache
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, StringConstraints

from bestshot.config.settings import Settings
from bestshot.export.captions import person_label
from bestshot.review.views import Paged, Views
from bestshot.store.faces import StoredFaces
from bestshot.store.store import Store
from bestshot.video.images import read_image


class Name(BaseModel):
    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=100, pattern=r"^[^\x00-\x1f]*$")]


class Merge(BaseModel):
    people: list[str]


class Split(BaseModel):
    ids: list[str]


def routes(store: Store, settings: Settings) -> APIRouter:
    router, searching = APIRouter(), threading.Lock()
    stored_faces = cache(lambda: StoredFaces(store, settings))

    @router.get("/people")
    def people(wanted: Annotated[Paged, Query()]) -> Response:
        (total, groups), views = store.browse.people(wanted, wanted.offset, wanted.limit), Views(store)
        listed = [
            vars(group) | {"label": group.name or person_label(group.person), "best": views.card(group.best)}
            for group in groups
        ]
        return JSONResponse({"total": total, "people": listed})

    @router.put("/people/{person}/name", status_code=204)
    def name(person: str, body: Name) -> None:
        store.decisions.name(person, body.name)
        store.erase_log()

    @router.post("/people/{person}/merge", status_code=204)
    def merge(person: str, body: Merge) -> None:
        with store.transaction():
            for other in dict.fromkeys(body.people):
                store.decisions.merge(person, other)

    @router.post("/people/{person}/split")
    def split(person: str, body: Split) -> Response:
        return JSONResponse({"person": store.decisions.split(person, body.ids)})

    def searched(photo: bytes, top: int) -> Response:
        with searching:
            faces, views = stored_faces(), Views(store)
            faces.problems.clear()
            vector, which = faces.query(read_image(Path("The photo"), photo), "The photo")
            (found,) = faces.search(vector[None], top)
            shots = [views.card(each.shot) | {"similarity": each.similarity, "match": each.match} for each in found]
            return JSONResponse({"shots": shots, "note": which, "unread": len(faces.problems)})

    @router.post("/search")
    async def search(request: Request, top: Annotated[int, Query(ge=1, le=500)] = 60) -> Response:
        return await run_in_threadpool(searched, await request.body(), top)

    return router
