"""Routes that pack a case, and then hand it over once."""

import secrets
import tempfile
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import JSONResponse, StreamingResponse

from bestshot.core.text import counted
from bestshot.export.captions import Captions
from bestshot.export.case import CASE_SHOTS, write_case
from bestshot.store.filter import Filter
from bestshot.store.store import Store

_WAITING = 4


class Case(Filter):
    found_by_photo: list[str] = []


def routes(store: Store) -> APIRouter:
    router = APIRouter()
    packed: dict[str, BinaryIO] = {}  # files with no name, which vanish with this process

    @router.post("/cases")
    def pack(wanted: Case) -> Response:
        shots, key = list(islice(store.browse.shots(wanted, "oldest"), CASE_SHOTS + 1)), secrets.token_hex(8)
        with store.failures():
            file = tempfile.TemporaryFile(dir=store.folder)  # noqa: SIM115
            problems = write_case(store, shots, file, str(wanted), wanted.found_by_photo)
        if (gone := len(set(wanted.ids)) - len(shots)) > 0:
            problems.append(f"{counted(gone, 'ticked shot')} had been deleted")
        packed[key] = file
        for old in list(packed)[:-_WAITING]:
            packed.pop(old).close()
        return JSONResponse(
            {"id": key, "name": f"case_{Captions(store).file_name(shots[0])}.zip", "problems": problems}
        )

    @router.get("/cases/{key}")
    def download(key: str) -> Response:
        file = packed.pop(key, None)
        if file is None:
            raise HTTPException(404, "This case has been downloaded already. Export it again.")
        return StreamingResponse(
            _chunks(file), headers={"Content-Length": str(file.tell())}, media_type="application/zip"
        )

    return router


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(1 << 20):
            yield chunk
