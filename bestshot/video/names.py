"""What a recording's name says: when it began, and which camera made it."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bestshot.config.settings import FileSettings
from bestshot.core.errors import SourceError

_CODES = {
    "%Y": r"(?P<Y>\d{4})",
    "%y": r"(?P<y>\d\d)",
    "%m": r"(?P<m>0[1-9]|1[0-2])",
    "%d": r"(?P<d>[0-3]\d)",
    "%H": r"(?P<H>[0-2]\d)",
    "%M": r"(?P<M>[0-5]\d)",
    "%S": r"(?P<S>[0-5]\d)",
    "%s": r"(?P<s>\d{9,10})",
    "{camera}": "(?P<camera>[^/]+?)",
}
_CHANNEL = re.compile(r"(?<![a-z])(?:(?:ch|chn|channel)[ _-]?|cam|camera)\d\d?(?!\d)", re.I)


class Name(NamedTuple):
    time: datetime
    """With no zone, unless it is a Unix time."""
    prefix: str
    """What comes before the time."""


@cache
def _expression(pattern: str) -> re.Pattern[str]:
    body = "".join(_CODES.get(token, re.escape(token)) for token in re.split(r"(%.|{camera})", pattern))
    before = r"(?<!\d)" if pattern[0] == "%" else "^" if pattern.startswith("{camera}") else ""
    after = r"(?:\.[^./]*)?$" if pattern.endswith("{camera}") else ""
    return re.compile(f"(?={before}{body}{after})", re.I)


def parse_name(path: Path, pattern: str) -> Name:
    text = _name(path, pattern)
    for found in _expression(pattern).finditer(text):
        with suppress(ValueError):
            return Name(_time(found.groupdict()), text[: found.start()])
    raise _mismatch(path, pattern)


def camera_of(path: Path, pattern: str) -> str:
    if found := _expression(pattern).search(_name(path, pattern)):
        return found["camera"]
    raise _mismatch(path, pattern)


def _name(path: Path, pattern: str) -> str:
    """With as many of its folders' names as the pattern reaches into."""
    count = pattern.count("/") + 1
    names = str(path).split(os.sep)[-count:]  # noqa: PTH206  (`parts` takes three times as long)
    if len(names) < count or ".." in names:
        names = list(Path(os.path.abspath(path)).parts[-count:])  # noqa: PTH100
    return "/".join(names)


def _mismatch(path: Path, pattern: str) -> SourceError:
    return SourceError(f"{path}: its name holds no time like {pattern}; rename it, or give it alone")


def _time(groups: dict[str, str]) -> datetime:
    if "s" in groups:
        return datetime.fromtimestamp(int(groups["s"]), UTC)
    year = int(groups["Y"]) if "Y" in groups else 1969 + (int(groups["y"]) - 69) % 100
    month, day, hour, minute, second = (int(groups.get(code, 0)) for code in "mdHMS")
    return datetime(year, month, day, hour, minute, second)


def channel_of(path: Path) -> str | None:
    """A recorder's channel, such as ch01, in a name that also has a time or a count."""
    found = _CHANNEL.search(path.name)
    return found[0] if found and re.search(r"\d", path.stem.replace(found[0], "", 1)) else None


def in_zone(time: datetime, path: Path, settings: FileSettings) -> datetime:
    if time.tzinfo:
        return time
    time = time.replace(tzinfo=settings.timezone)
    if time.utcoffset() != time.replace(fold=1).utcoffset():
        raise SourceError(
            f"{path}: the clocks changed around {time:%Y-%m-%d %H:%M} in {settings.timezone}; "
            "give it alone, with an offset in start"
        )
    return time
