"""Which visits are wanted, and that as SQL."""

import json
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from bestshot.core.times import parse_time

_DAY = 86400
_INSTANT = 1e-4
"""Less than the millisecond to which times are kept."""


def _readable(written: str) -> str:
    parse_time(written)
    return written


Time = Annotated[str, AfterValidator(_readable)]


class Filter(BaseModel):
    """A visit counts if any part of it falls in the range. A time with no zone is the camera's local time."""

    source: str | None = None
    person: str | None = None
    """An id or a name."""
    ids: list[str] = []
    since: Time | None = None
    until: Time | None = None
    min_quality: float = Field(default=0, ge=0, le=100)
    max_quality: float = Field(default=100, ge=0, le=100)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        since, until = self.bounds()
        comparable = (
            isinstance(since, datetime) and isinstance(until, datetime) and bool(since.tzinfo) == bool(until.tzinfo)
        )
        if comparable and since > until:  # type: ignore[operator]
            raise ValueError("the range ends before it begins")
        return self

    def __str__(self) -> str:
        """In words."""
        given = self.model_dump(include=set(Filter.model_fields) - {"ids"}, exclude_defaults=True)
        parts = [f"{name.replace('_', ' ')} {value}" for name, value in given.items()]
        return ", ".join(["chosen one by one"] * bool(self.ids) + parts) or "all in the store"

    def bounds(self) -> tuple[datetime | time | None, datetime | time | None]:
        """A time of day takes its date from the other end. If that has none either, they hold on every day."""
        since, until = (parse_time(each) if each else None for each in (self.since, self.until))
        if type(since) is date:
            since = datetime.combine(since, time.min)
        if type(until) is date:
            until = datetime.combine(until, time.max)
        if isinstance(since, datetime) and isinstance(until, time):
            until = datetime.combine(since.date(), until, since.tzinfo) + timedelta(until < since.time())
        elif isinstance(since, time) and isinstance(until, datetime):
            since = datetime.combine(until.date(), since, until.tzinfo) - timedelta(until.time() < since)
        return since, until  # type: ignore[return-value]

    def sql(self) -> tuple[str, dict[str, Any]]:
        """A condition on the table `visits`, and its values."""
        values: dict[str, Any] = self.model_dump() | {"ids": json.dumps(self.ids)}
        conditions = {
            "source = :source": self.source is not None,
            "(person = :person OR name = :person COLLATE NOCASE)": self.person is not None,
            "seq IN (SELECT seq FROM shots WHERE id IN (SELECT value FROM json_each(:ids)))": self.ids,
            "quality BETWEEN :min_quality AND :max_quality": self.min_quality > 0 or self.max_quality < 100,
        }
        since, until = self.bounds()
        if isinstance(since, datetime):
            conditions[f"ended{' + utc_offset' * (not since.tzinfo)} >= :since"] = True
            values["since"] = seconds_of(since) - _INSTANT
        if isinstance(until, datetime):
            conditions[f"began{' + utc_offset' * (not until.tzinfo)} <= :until"] = True
            values["until"] = seconds_of(until) + _INSTANT * (not until.microsecond)
        if isinstance(since, time) or isinstance(until, time):
            first, last = _of_day(since, 0), _of_day(until, _DAY - 60)
            values |= {"since": first, "length": (last - first) % _DAY + (1 if last % 60 else 60)}
            into = f"(began + utc_offset - :since) % {_DAY}"
            conditions[f"({into} < :length OR {into} + ended - CAST(began AS INTEGER) >= {_DAY})"] = True
        return " AND ".join(condition for condition, applies in conditions.items() if applies) or "1", values


def seconds_of(moment: datetime) -> float:
    """Unix time; or with no zone, what that would be if the zone were UTC."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _of_day(clock: object, default: int) -> int:
    return 3600 * clock.hour + 60 * clock.minute + clock.second if isinstance(clock, time) else default
