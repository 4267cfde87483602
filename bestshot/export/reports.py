"""The stored shots for people to look at: one HTML file, or one picture."""

import math
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from bestshot.core.errors import OutputError
from bestshot.core.files import replacing
from bestshot.core.progress import progress
from bestshot.core.text import counted
from bestshot.export.captions import Captions, elapsed, who
from bestshot.export.html import figure, thumbnail, write_page
from bestshot.store.records import StoredShot
from bestshot.store.store import Store

REPORT_SHOTS = 10_000
SHEET_SHOTS = 2_500
_WIDTH, _HEIGHT, _LINE, _GAP = 160, 190, 15, 10


def _check(shots: Sequence[StoredShot], limit: int, path: Path) -> None:
    if len(shots) > limit:
        raise OutputError(
            f"{path}: more shots than the limit of {limit:,}; narrow them with --since, --until or --source"
        )


def _time(shot: StoredShot) -> str:
    return shot.local_time[:19].replace("T", " ") if shot.local_time else f"at {elapsed(shot.record['time'])}"


def _person(store: Store, shot: StoredShot) -> str:
    by = store.decisions.matched_by(shot.record)
    return (who(shot.record) or "") + " (machine match)" * ((by["name"] or by["person"]) == "machine")


def write_report(store: Store, shots: Sequence[StoredShot], path: Path) -> list[str]:
    """`shots` are in the order of time. Returns the images that could not be read."""
    _check(shots, REPORT_SHOTS, path)
    captions, problems = Captions(store), list[str]()

    def shown(shot: StoredShot) -> str:
        why = "yaw {yaw:.0f}°, sharpness {sharpness:.0f}, light {light:.0f}, hidden {occlusion:.0f}%"
        lines = [_time(shot), _person(store, shot), why.format_map(shot.record["attributes"])]
        face = thumbnail(store.folder / shot.record["face"], problems)
        return figure(face, str(int(shot.record["quality"])), filter(None, lines))

    def heading(shot: StoredShot) -> str:
        return shot.record["source"] + (f" · time zone {zone}" if (zone := captions.zone(shot)) else "")

    groups = groupby(progress(sorted(shots, key=lambda shot: shot.record["source"]), "report", "shot"), heading)
    lead = f"{counted(len(shots), 'visit')}. The number under each face is its quality, from 0 to 100."
    write_page(path, "Best shots", lead, ((title, map(shown, group)) for title, group in groups))
    return problems


def write_contact_sheet(store: Store, shots: Sequence[StoredShot], path: Path) -> list[str]:
    """Returns the images that could not be read."""
    _check(shots, SHEET_SHOTS, path)
    if not shots:
        raise OutputError(f"{path}: there are no shots to put on a sheet")
    captions, problems = Captions(store), list[str]()
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), 10)
    columns = min(len(shots), max(math.ceil(math.sqrt(len(shots) * 2)), 6))
    step_x, step_y = _WIDTH + _GAP, _HEIGHT + 4 * _LINE + _GAP
    sheet = Image.new("RGB", (columns * step_x + _GAP, math.ceil(len(shots) / columns) * step_y + _GAP), "white")
    draw = ImageDraw.Draw(sheet)
    for index, shot in enumerate(progress(shots, "contact sheet", "shot")):
        top, left = index // columns * step_y + _GAP, index % columns * step_x + _GAP
        face = thumbnail(store.folder / shot.record["face"], problems, _HEIGHT)
        if face is None:
            draw.text((left, top + _HEIGHT // 2), "The image is missing", "red", font)
        else:
            face = face[:, max(face.shape[1] - _WIDTH, 0) // 2 :][:, :_WIDTH]
            sheet.paste(Image.fromarray(face[..., ::-1]), (left, top))
        lines = [
            f"{_time(shot)}  Q{int(shot.record['quality'])}",
            captions.zone(shot),
            captions.source(shot.record["source"]),
        ]
        for row, line in enumerate(filter(None, [*lines, _person(store, shot)])):
            draw.text((left, top + _HEIGHT + 2 + row * _LINE), _shortened(line, font), (40, 40, 40), font)
    with replacing(path) as temporary:
        sheet.save(temporary, quality=92)
    return problems


def _shortened(line: str, font: ImageFont.FreeTypeFont) -> str:
    """In the middle, as names differ at their ends."""
    text, half = " ".join(line.split()), min(len(line) // 2, 30)
    while font.getlength(text) > _WIDTH + _GAP - 2:
        half -= 1
        text = f"{text[:half]}…{text[-half:]}"
    return text
