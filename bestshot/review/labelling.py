"""Routes for labelling. They show neither the scores nor the others' marks, which would sway a labeller."""

import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, StringConstraints
from starlette.background import BackgroundTask

from bestshot.export.dataset import write_dataset
from bestshot.review.views import existing
from bestshot.store.labels import Mark
from bestshot.store.store import Store

Labeller = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
_PAGE = 60


class Marks(BaseModel):
    labeller: Labeller
    best: set[int]
    worst: set[int]
    rejected: bool = False


def routes(store: Store) -> APIRouter:
    router = APIRouter()

    def track(shot_id: str, labeller: str) -> dict[str, object]:
        frames = [{"frame": kept["frame"], "face": kept["face"]} for kept in existing(store, shot_id).detail["kept"]]
        mark = store.labels.by(shot_id, labeller)
        return {
            "id": shot_id,
            "frames": frames,
            **asdict(mark or Mark([], [])),
            "rejected": bool(mark and mark.rejects),
        }

    @router.get("/labels")
    def progress(labeller: Annotated[Labeller, Query()], after: str | None = None) -> Response:
        return JSONResponse(asdict(store.labels.progress(labeller, after)) | {"previous": store.labels.before(after)})

    @router.get("/labels/{shot_id}")
    def marks_of(shot_id: str, labeller: Annotated[Labeller, Query()]) -> Response:
        return JSONResponse(track(shot_id, labeller))

    @router.put("/labels/{shot_id}", status_code=204)
    def mark(shot_id: str, marks: Marks) -> None:
        frames, marked = {kept["frame"] for kept in existing(store, shot_id).detail["kept"]}, marks.best | marks.worst
        if marks.best & marks.worst or not marked <= frames or (marked and marks.rejected):
            raise HTTPException(422, "Each mark must name a kept frame, once. A rejected track has none.")
        mark = Mark(sorted(marks.best), sorted(marks.worst))
        store.labels.save(shot_id, marks.labeller, mark if marked or marks.rejected else None)

    @router.get("/tracks")
    def tracks(labeller: Annotated[Labeller, Query()], offset: Annotated[int, Query(ge=0, le=10**9)] = 0) -> Response:
        listed = [track(shot_id, labeller) for shot_id in store.labels.tracks(offset, _PAGE)]
        return JSONResponse({"total": store.labels.progress(labeller, None).tracks, "tracks": listed})

    @router.get("/tracks.zip")
    def data_set() -> Response:
        scratch = tempfile.TemporaryDirectory()
        report = write_dataset(store, Path(scratch.name, "tracks"))
        archive = shutil.make_archive(str(Path(scratch.name, "tracks")), "zip", scratch.name, "tracks")
        cleaning = BackgroundTask(scratch.cleanup)
        return FileResponse(archive, filename="tracks.zip", headers={"X-Report": str(report)}, background=cleaning)

    return router
