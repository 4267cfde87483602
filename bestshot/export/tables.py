"""The stored records as CSV and JSON Lines."""

import csv
import json
from collections.abc import Iterable
from typing import Any, TextIO

from bestshot.core.tables import as_text
from bestshot.store.records import StoredShot

COLUMNS = (
    "id event revision source frame time first_seen last_seen recorded_at x y width height quality yaw pitch roll "
    "sharpness light occlusion occluded face scene aligned person segment segment_time name track "
    "video_path video_frame video_time clock_offset local_time eyes_open"
).split()


def write_jsonl(shots: Iterable[StoredShot], out: TextIO) -> None:
    for shot in shots:
        print(json.dumps(shot.record), file=out)


def write_csv(shots: Iterable[StoredShot], out: TextIO) -> None:
    writer = csv.writer(out)
    writer.writerow(COLUMNS)
    for shot in shots:
        record = shot.record
        flat: dict[str, Any] = {
            "local_time": shot.local_time,
            **record,
            **record["attributes"],
            **{f"video_{key}": value for key, value in (record.get("video") or {}).items()},
            **dict(zip(COLUMNS[9:13], record["box"], strict=True)),
        }
        flat["occluded"] = ", ".join(flat["occluded"])
        writer.writerow(as_text(value) if isinstance(value, str) else value for value in map(flat.get, COLUMNS))
