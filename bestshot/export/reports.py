"""The stored shots for people to look at: one HTML file, or one picture."""

import math
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from bestshot.core.errors import OutputError
from bestshot.core.files import replacing
from bestshot.core.progress import progress
from bestshot.export.html import figure, thumbnail, write_page
from bestshot.store.records import Record

REPORT_SHOTS = 10_000
SHEET_SHOTS = 2_500
_WIDTH, _HEIGHT, _CAPTION, _GAP = 144, 180, 22, 8


def when(record: Record) -> str:
    if record["recorded_at"]:
        return f"{record['recorded_at'][:19].replace('T', ' ')} UTC"
    minutes, seconds = divmod(round(record["time"], 1), 60)
    return f"{minutes:.0f}:{seconds:04.1f}"


def _check(records: Sequence[Record], limit: int, path: Path) -> None:
    if len(records) > limit:
        raise OutputError(f"{path}: more shots than the limit of {limit:,}; narrow them with --source or --min-quality")


def write_report(records: Sequence[Record], folder: Path, path: Path) -> None:
    _check(records, REPORT_SHOTS, path)

    def shown(record: Record) -> str:
        why = "yaw {yaw:.0f}°, sharpness {sharpness:.0f}, light {light:.0f}, hidden {occlusion:.0f}%"
        return figure(
            folder / record["face"], f"{record['quality']:.0f}", [when(record), why.format_map(record["attributes"])]
        )

    ordered = sorted(records, key=lambda record: (record["source"], record["recorded_at"] or "", record["time"]))
    groups = groupby(progress(ordered, "report", "shot"), lambda record: record["source"])
    lead = f"{len(records):,} visits. The number under each face is its quality, from 0 to 100."
    write_page(path, "Best shots", lead, ((source, map(shown, group)) for source, group in groups))


def write_contact_sheet(records: Sequence[Record], folder: Path, path: Path) -> None:
    _check(records, SHEET_SHOTS, path)
    if not records:
        raise OutputError(f"{path}: there are no shots to put on a sheet")
    columns = min(len(records), max(math.ceil(math.sqrt(len(records) * 2)), 6))
    step_x, step_y = _WIDTH + _GAP, _HEIGHT + _CAPTION + _GAP
    sheet = np.full((math.ceil(len(records) / columns) * step_y + _GAP, columns * step_x + _GAP, 3), 255, np.uint8)
    for index, record in enumerate(progress(records, "contact sheet", "shot")):
        top, left = index // columns * step_y + _GAP, index % columns * step_x + _GAP
        face = thumbnail(folder / record["face"], _HEIGHT)
        if face is not None:
            face = face[:, max(face.shape[1] - _WIDTH, 0) // 2 :][:, :_WIDTH]
            sheet[top : top + _HEIGHT, left : left + face.shape[1]] = face
        caption = f"{record['quality']:.0f}  {when(record)[5:] if record['recorded_at'] else when(record)}"
        cv2.putText(
            sheet, caption, (left, top + _HEIGHT + 15), cv2.FONT_HERSHEY_SIMPLEX, 0.36, (40,) * 3, 1, cv2.LINE_AA
        )
    with replacing(path) as temporary:
        temporary.write_bytes(cv2.imencode(path.suffix.lower(), sheet)[1].tobytes())
