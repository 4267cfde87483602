"""The page and its JSON API, which `docs/review.md` documents."""

import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from pydantic import BaseModel, StringConstraints
from starlette.background import BackgroundTask
from starlette.types import ASGIApp

from bestshot.core.errors import BestshotError
from bestshot.export.dataset import write_dataset
from bestshot.review import views
from bestshot.review.guard import Guard
from bestshot.store.browse import Filter
from bestshot.store.labels import Mark
from bestshot.store.records import StoredShot
from bestshot.store.store import Store

_PAGE = Path(__file__).with_name("page")
_SCRIPTS = ("base.js", "gallery.js", "shot.js", "zones.js", "label.js", "start.js")
Labeller = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class Marks(BaseModel):
    labeller: Labeller
    best: set[int]
    worst: set[int]


def make_app(store: Store, token: str, host: str) -> ASGIApp:
    app = FastAPI(openapi_url=None)

    def existing(shot_id: str) -> StoredShot:
        found = store.shots.get(shot_id)
        if found is None:
            raise HTTPException(404, "This shot is no longer in the store.")
        return found

    @app.exception_handler(BestshotError)
    def failed(_request: Request, error: BestshotError) -> Response:
        return JSONResponse({"detail": str(error)}, 409)

    @app.exception_handler(RequestValidationError)
    def invalid(_request: Request, error: RequestValidationError) -> Response:
        return JSONResponse(
            {"detail": "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())}, 422
        )

    @app.get("/")
    def page() -> Response:
        return HTMLResponse((_PAGE / "index.html").read_text("utf-8").replace("{token}", token))

    @app.get("/page.js")
    def script() -> Response:
        return Response(b"\n".join((_PAGE / name).read_bytes() for name in _SCRIPTS), media_type="text/javascript")

    @app.get("/page.css")
    def style() -> Response:
        return FileResponse(_PAGE / "page.css")

    @app.get("/images/{path:path}")
    def image(path: str) -> Response:
        file = store.images.file(path)
        if file is None:
            raise HTTPException(404, "No such image.")
        return FileResponse(file, media_type="image/jpeg")

    @app.get("/api/sources")
    def sources() -> Response:
        return JSONResponse([views.source(state) for state in store.sources.states()])

    @app.get("/api/shots")
    def shots(wanted: Annotated[Filter, Query()]) -> Response:
        found = store.browse(wanted)
        return JSONResponse({"total": found.total, "shots": [views.card(shot) for shot in found.shots]})

    @app.get("/api/shots/{shot_id}")
    def shot(shot_id: str) -> Response:
        return JSONResponse(views.in_full(existing(shot_id)))

    @app.delete("/api/shots/{shot_id}", status_code=204)
    def delete(shot_id: str) -> None:
        store.shots.delete([existing(shot_id).record["id"]])

    @app.get("/api/labels")
    def next_to_label(labeller: Annotated[Labeller, Query()], after: str | None = None) -> Response:
        return JSONResponse(asdict(store.labels.progress(labeller, after)))

    @app.get("/api/labels/{shot_id}")
    def track(shot_id: str, labeller: Annotated[Labeller, Query()]) -> Response:
        """Neither the scores nor the others' marks, which would sway the labeller."""
        frames = [{"frame": kept["frame"], "face": kept["face"]} for kept in existing(shot_id).detail["kept"]]
        mark = store.labels.of(shot_id).get(labeller, Mark([], []))
        return JSONResponse({"id": shot_id, "frames": frames, "best": mark.best, "worst": mark.worst})

    @app.put("/api/labels/{shot_id}", status_code=204)
    def mark(shot_id: str, marks: Marks) -> None:
        frames = {kept["frame"] for kept in existing(shot_id).detail["kept"]}
        if marks.best & marks.worst or not marks.best | marks.worst <= frames:
            raise HTTPException(422, "Each mark must name a kept frame, and no frame is both best and worst.")
        store.labels.save(shot_id, marks.labeller, Mark(sorted(marks.best), sorted(marks.worst)))

    @app.get("/api/tracks.zip")
    def data_set() -> Response:
        scratch = tempfile.TemporaryDirectory()
        write_dataset(store, Path(scratch.name, "tracks"))
        archive = shutil.make_archive(str(Path(scratch.name, "tracks")), "zip", scratch.name, "tracks")
        return FileResponse(archive, filename="tracks.zip", background=BackgroundTask(scratch.cleanup))

    return Guard(app, token, host)
