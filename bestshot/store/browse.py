"""Finding shots by source, time of day and quality, a page at a time."""

import json
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from bestshot.store.database import Database
from bestshot.store.records import StoredShot

_CLOCK = r"^([01]\d|2[0-3]):[0-5]\d$"


class Filter(BaseModel):
    source: str | None = None
    since: str | None = Field(default=None, pattern=_CLOCK)
    until: str | None = Field(default=None, pattern=_CLOCK)
    min_quality: float = Field(default=0, ge=0, le=100)
    max_quality: float = Field(default=100, ge=0, le=100)
    order: Literal["newest", "best"] = "newest"
    offset: int = Field(default=0, ge=0, le=10**9)
    limit: int = Field(default=60, ge=1, le=500)


@dataclass(frozen=True)
class Page:
    total: int
    shots: list[StoredShot]


def browse(database: Database, wanted: Filter) -> Page:
    conditions = ["quality BETWEEN :min_quality AND :max_quality"] + ["source = :source"] * (wanted.source is not None)
    clock = ["clock >= :since"] * bool(wanted.since) + ["clock <= :until"] * bool(wanted.until)
    if clock:
        over_midnight = wanted.since and wanted.until and wanted.since > wanted.until
        conditions.append(f"({(' OR ' if over_midnight else ' AND ').join(clock)})")
    # Either index holds every column that is filtered on, so no filter reads the records themselves.
    index, order = ("shots_to_filter", "seq") if wanted.order == "newest" else ("shots_by_quality", "quality")
    matching = f"FROM shots INDEXED BY {index} WHERE {' AND '.join(conditions)}"
    values = wanted.model_dump()
    rows = database.rows(
        f"""SELECT record, detail, local_time FROM shots
        WHERE seq IN (SELECT seq {matching} ORDER BY {order} DESC, seq DESC LIMIT :limit OFFSET :offset)
        ORDER BY {order} DESC, seq DESC""",
        values,
    )
    shots = [StoredShot(json.loads(record), json.loads(detail), local_time) for record, detail, local_time in rows]
    return Page(database.value(f"SELECT count(*) {matching}", values), shots)
