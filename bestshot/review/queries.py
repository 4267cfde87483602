"""What the page asks of the store."""

import json
import time
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from bestshot.core.align import alignment, to_image
from bestshot.output.store import Record, Store
from bestshot.quality import regions

_CLOCK = r"^([01]\d|2[0-3]):[0-5]\d$"
_SILENT_FOR = 10
"""Seconds without news after which a camera's run is taken to have ended."""


class Filter(BaseModel):
    source: str | None = None
    since: str | None = Field(default=None, pattern=_CLOCK)
    until: str | None = Field(default=None, pattern=_CLOCK)
    min_quality: float = Field(default=0, ge=0, le=100)
    max_quality: float = Field(default=100, ge=0, le=100)
    order: Literal["newest", "best"] = "newest"
    offset: int = Field(default=0, ge=0, le=10**9)
    limit: int = Field(default=60, ge=1, le=500)


def shots(store: Store, wanted: Filter) -> Record:
    conditions = ["quality BETWEEN :min_quality AND :max_quality"] + ["source = :source"] * (wanted.source is not None)
    clock = ["clock >= :since"] * bool(wanted.since) + ["clock <= :until"] * bool(wanted.until)
    if clock:
        over_midnight = wanted.since and wanted.until and wanted.since > wanted.until
        conditions.append(f"({(' OR ' if over_midnight else ' AND ').join(clock)})")
    # Either index holds every column that is filtered on, so no filter reads the records themselves.
    index, order = ("shots_to_filter", "seq") if wanted.order == "newest" else ("shots_by_quality", "quality")
    matching = f"FROM shots INDEXED BY {index} WHERE {' AND '.join(conditions)}"
    values = wanted.model_dump()
    page = store.rows(
        f"""SELECT record, local_time FROM shots
        WHERE seq IN (SELECT seq {matching} ORDER BY {order} DESC, seq DESC LIMIT :limit OFFSET :offset)
        ORDER BY {order} DESC, seq DESC""",
        values,
    )
    return {
        "total": store.rows(f"SELECT count(*) {matching}", values)[0][0],
        "shots": [json.loads(row["record"]) | {"local_time": row["local_time"]} for row in page],
    }


def shot(store: Store, shot_id: str) -> Record | None:
    rows = store.rows("SELECT record, detail, local_time FROM shots WHERE id = ?", [shot_id])
    if not rows:
        return None
    whole: Record = (
        json.loads(rows[0]["record"]) | json.loads(rows[0]["detail"]) | {"local_time": rows[0]["local_time"]}
    )
    corners = regions.BOXES[:, None, :2] + regions.BOXES[:, None, 2:] * [(0, 0), (1, 0), (1, 1), (0, 1)]
    outlines = to_image(alignment(np.array(whole["landmarks"])), corners.reshape(-1, 2)) - whole["face_origin"]
    return whole | {"regions": dict(zip(regions.NAMES, outlines.reshape(-1, 4, 2).round(1).tolist(), strict=True))}


def sources(store: Store) -> list[Record]:
    counts = {row[0]: row[1] for row in store.rows("SELECT source, count(*) FROM shots GROUP BY source")}
    listed: dict[str, Record] = {}
    for name, status in store.rows("SELECT name, status FROM sources ORDER BY name"):
        camera = json.loads(status or "null")
        if camera and time.time() - camera["at"] > _SILENT_FOR:
            camera |= {"up": False, "error": "not running"}
        listed[name] = {"name": name, "shots": counts.get(name, 0), "camera": camera}
    return list(listed.values())


def next_to_label(store: Store, labeller: str, after: str | None) -> Record:
    """The first track after that one, going round, which the labeller has not finished."""
    done = "SELECT shot_id FROM marks WHERE labeller = :labeller AND best != '[]' AND worst != '[]'"
    tracks = "FROM shots INDEXED BY shots_to_label WHERE kept >= 2"
    values = {"labeller": labeller, "after": after}
    following = store.rows(
        f"""SELECT id {tracks} AND id NOT IN ({done})
        ORDER BY seq <= coalesce((SELECT seq FROM shots WHERE id = :after), 0), seq LIMIT 1""",
        values,
    )
    return {
        "next": following[0][0] if following else None,
        "done": store.rows(f"SELECT count(*) FROM ({done})", values)[0][0],
        "tracks": store.rows(f"SELECT count(*) {tracks}")[0][0],
    }
