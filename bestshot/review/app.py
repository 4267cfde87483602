"""The page and its JSON API, which `docs/review.md` documents."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from pydantic import BaseModel, StringConstraints
from starlette.background import BackgroundTask
from starlette.types import ASGIApp

from bestshot.core.errors import BestshotError
from bestshot.output import labels
from bestshot.output.store import Record, Store
from bestshot.review import queries
from bestshot.review.guard import Guard

_PAGE = Path(__file__).with_name("page")
_SCRIPTS = ("base.js", "gallery.js", "shot.js", "zones.js", "label.js", "start.js")
Labeller = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class Marks(BaseModel):
    labeller: Labeller
    best: set[int]
    worst: set[int]


def make_app(store: Store, token: str, host: str) -> ASGIApp:
    app = FastAPI(openapi_url=None)

    def existing(shot_id: str) -> Record:
        found = queries.shot(store, shot_id)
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
        known = store.rows("SELECT 1 FROM images WHERE path = ? AND shot_id IS NOT NULL", [path])
        file = (store.folder / path).resolve() if known else None
        if not (file and file.is_relative_to(store.folder.resolve()) and file.is_file()):
            raise HTTPException(404, "No such image.")
        return FileResponse(file, media_type="image/jpeg")

    @app.get("/api/sources")
    def sources() -> Response:
        return JSONResponse(queries.sources(store))

    @app.get("/api/shots")
    def shots(wanted: Annotated[queries.Filter, Query()]) -> Response:
        return JSONResponse(queries.shots(store, wanted))

    @app.get("/api/shots/{shot_id}")
    def shot(shot_id: str) -> Response:
        return JSONResponse(existing(shot_id))

    @app.delete("/api/shots/{shot_id}", status_code=204)
    def delete(shot_id: str) -> None:
        store.delete("id = ?", [existing(shot_id)["id"]])

    @app.get("/api/labels")
    def next_to_label(labeller: Annotated[Labeller, Query()], after: str | None = None) -> Response:
        return JSONResponse(queries.next_to_label(store, labeller, after))

    @app.get("/api/labels/{shot_id}")
    def track(shot_id: str, labeller: Annotated[Labeller, Query()]) -> Response:
        """Neither the scores nor the others' marks, which would sway the labeller."""
        frames = [{"frame": kept["frame"], "face": kept["face"]} for kept in existing(shot_id)["kept"]]
        mark = labels.marks_of(store, shot_id).get(labeller, labels.Mark([], []))
        return JSONResponse({"id": shot_id, "frames": frames, "best": mark.best, "worst": mark.worst})

    @app.put("/api/labels/{shot_id}", status_code=204)
    def mark(shot_id: str, marks: Marks) -> None:
        frames = {kept["frame"] for kept in existing(shot_id)["kept"]}
        if marks.best & marks.worst or not marks.best | marks.worst <= frames:
            raise HTTPException(422, "Each mark must name a kept frame, and no frame is both best and worst.")
        labels.save_mark(store, shot_id, marks.labeller, labels.Mark(sorted(marks.best), sorted(marks.worst)))

    @app.get("/api/tracks.zip")
    def data_set() -> Response:
        scratch = tempfile.TemporaryDirectory()
        labels.export_tracks(store, Path(scratch.name, "tracks"))
        archive = shutil.make_archive(str(Path(scratch.name, "tracks")), "zip", scratch.name, "tracks")
        return FileResponse(archive, filename="tracks.zip", background=BackgroundTask(scratch.cleanup))

    return Guard(app, token, host)
