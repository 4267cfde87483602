"""The visits that a filter lets through: a page at a time, along the time, and by person."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import batched
from typing import Literal, NamedTuple

from bestshot.store.database import Database
from bestshot.store.filter import Filter, seconds_of
from bestshot.store.records import StoredShot
from bestshot.store.shots import Shots

Order = Literal["newest", "oldest", "best", "stored"]
_ORDERS = {
    "newest": "INDEXED BY visits_by_time WHERE {} ORDER BY at DESC, source DESC, time DESC",
    "oldest": "INDEXED BY visits_by_time WHERE {} ORDER BY at, source, time",
    "best": "INDEXED BY visits_by_quality WHERE {} ORDER BY quality DESC",
    "stored": "NOT INDEXED WHERE {} ORDER BY seq",
}
_BINS, _SINGLE_BARS, _ROWS = 240, 1000, 24


class Bar(NamedTuple):
    """Times are the camera's local ones, as seconds since 1970."""

    began: float
    ended: float
    visits: int
    id: str | None
    """If it stands for one visit."""


@dataclass(frozen=True)
class Timeline:
    since: float
    until: float
    rows: dict[str, list[Bar]]
    """By source, for the busiest."""
    more_sources: int


@dataclass(frozen=True)
class Group:
    """One person's visits."""

    person: str
    name: str | None
    visits: int
    best: StoredShot


class Browser:
    def __init__(self, database: Database, shots: Shots) -> None:
        self._database, self._shots = database, shots

    def count(self, wanted: Filter) -> int:
        condition, values = wanted.sql()
        return int(self._database.value(f"SELECT count(*) FROM visits WHERE {condition}", values))

    def undated(self, wanted: Filter) -> int:
        """How many visits only a lack of recording time keeps out."""
        if not (wanted.since or wanted.until):
            return 0
        condition, values = wanted.model_copy(update={"since": None, "until": None}).sql()
        return int(self._database.value(f"SELECT count(*) FROM visits WHERE at IS NULL AND {condition}", values))

    def shots(self, wanted: Filter, order: Order, offset: int = 0, limit: int = -1) -> Iterator[StoredShot]:
        condition, values = wanted.sql()
        statement = f"SELECT seq FROM visits {_ORDERS[order].format(condition)} LIMIT :limit OFFSET :offset"
        rows = self._database.rows(statement, values | {"limit": limit, "offset": offset})
        for some in batched(rows, 500, strict=False):
            yield from self._shots.numbered([row[0] for row in some])

    def timeline(self, wanted: Filter) -> Timeline | None:
        """Over the filter's range, or as far as its visits reach. None if no visit is dated."""
        (condition, values), rows = wanted.sql(), self._database.rows
        dated = f"FROM visits INDEXED BY visits_by_time WHERE at IS NOT NULL AND {condition}"
        ((count, first, last),) = rows(
            f"SELECT count(*), min(began + utc_offset), max(ended + utc_offset) {dated}", values
        )
        since, until = (
            seconds_of(bound) if isinstance(bound, datetime) and not bound.tzinfo else reach
            for bound, reach in zip(wanted.bounds(), (first, last), strict=True)
        )
        if since is None or until is None:
            return None
        until = max(until, since + 1)
        if count <= _SINGLE_BARS:
            shot_id = "(SELECT id FROM shots WHERE shots.seq = visits.seq)"
            bars = rows(f"SELECT source, began + utc_offset, ended + utc_offset, 1, {shot_id} {dated}", values)
        else:
            bars = rows(
                f"""SELECT source, :first + bin * :width, :first + (bin + 1) * :width, count(*), NULL
                FROM (SELECT source, CAST(max(began + utc_offset - :first, 0) / :width AS INTEGER) AS bin {dated})
                GROUP BY bin, source""",
                values | {"first": since, "width": (until - since) / (_BINS - 1e-6)},
            )
        by_source: dict[str, list[Bar]] = {}
        for source, *bar in bars:
            by_source.setdefault(source, []).append(Bar(*bar))
        busiest = sorted(by_source, key=lambda source: -sum(bar.visits for bar in by_source[source]))[:_ROWS]
        return Timeline(
            since, until, {each: by_source[each] for each in sorted(busiest)}, len(by_source) - len(busiest)
        )

    def people(self, wanted: Filter, offset: int, limit: int) -> tuple[int, list[Group]]:
        """How many there are, and a page of them: the named first, then those with the most visits."""
        condition, values = wanted.sql()
        visits = f"FROM visits INDEXED BY visits_by_person WHERE person IS NOT NULL AND {condition}"
        rows = self._database.rows(
            f"""SELECT person, max(name) AS called, count(*) AS visits {visits}
            GROUP BY person ORDER BY called IS NULL, visits DESC, person LIMIT :limit OFFSET :offset""",
            values | {"limit": limit, "offset": offset},
        )
        best = f"SELECT seq {visits} AND person = :one ORDER BY quality DESC LIMIT 1"
        groups = [
            Group(person, name, count, shot)
            for person, name, count in rows
            for shot in self._shots.numbered([self._database.value(best, values | {"one": person})])
        ]
        return int(self._database.value(f"SELECT count(DISTINCT person) {visits}", values)), groups
