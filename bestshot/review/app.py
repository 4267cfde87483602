"""The page and its JSON API, which `docs/review.md` documents."""

from pathlib import Path

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from starlette.types import ASGIApp

from bestshot.config.settings import Settings
from bestshot.core.errors import BestshotError
from bestshot.review import cases, labelling, people, shots, zones
from bestshot.review.guard import Guard
from bestshot.store.store import Store

_PAGE = Path(__file__).with_name("page")
_SCRIPTS = "base address selection cards timeline filters gallery player shot people search zones label start".split()


def make_app(store: Store, settings: Settings, token: str, host: str) -> ASGIApp:
    """`settings` name the recogniser for a search by photo."""
    app = FastAPI(openapi_url=None)

    @app.exception_handler(BestshotError)
    def failed(_request: Request, error: BestshotError) -> Response:
        return JSONResponse({"detail": str(error)}, 409)

    @app.exception_handler(RequestValidationError)
    def invalid(_request: Request, error: RequestValidationError) -> Response:
        faults = [(fault["loc"][1:], fault["msg"].removeprefix("Value error, ")) for fault in error.errors()]
        return JSONResponse({"detail": "; ".join(f"{keys[-1]}: {why}" if keys else why for keys, why in faults)}, 422)

    @app.get("/")
    def page() -> Response:
        return HTMLResponse((_PAGE / "index.html").read_text("utf-8").replace("{token}", token))

    @app.get("/page.js")
    def script() -> Response:
        return Response(
            b"\n".join((_PAGE / f"{name}.js").read_bytes() for name in _SCRIPTS), media_type="text/javascript"
        )

    @app.get("/page.css")
    def style() -> Response:
        return FileResponse(_PAGE / "page.css")

    @app.get("/images/{path:path}")
    def image(path: str) -> Response:
        file = store.images.file(path)
        if file is None:
            raise HTTPException(404, "No such image.")
        return FileResponse(file, media_type="image/jpeg")

    for routes in (shots.routes, cases.routes, labelling.routes, zones.routes):
        app.include_router(routes(store), prefix="/api")
    app.include_router(people.routes(store, settings), prefix="/api")
    return Guard(app, token, host, (_PAGE / "expired.html").read_text("utf-8"))
