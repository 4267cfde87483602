"""When a recording began. It is never guessed: the user's word comes first, then the file's name, then its metadata."""

import re
from datetime import UTC, datetime
from pathlib import Path

from bestshot.config.settings import FileSettings
from bestshot.core.errors import SourceError

_DIGITS = {"Y": r"\d{4}", "s": r"\d{9,10}"}


def stated_start(path: Path, settings: FileSettings, first: bool = True) -> datetime | None:
    """The start that the settings give to a file. `start` speaks only of a recording's `first` file."""
    if settings.start:
        return _in_zone(settings.start, path, settings) if first else None
    return named_time(path, settings)


def named_time(path: Path, settings: FileSettings) -> datetime | None:
    if not settings.name_time:
        return None
    expression = re.sub("%(.)", lambda code: _DIGITS.get(code[1], r"\d\d"), re.escape(settings.name_time))
    # Some recorders put the date in the folders' names.
    name = "/".join(path.absolute().parts[-1 - settings.name_time.count("/") :])
    for found in re.findall(
        rf"(?=(?<!\d)({expression}))" if settings.name_time[0] == "%" else f"(?=({expression}))", name
    ):
        if "%s" in settings.name_time:
            return datetime.fromtimestamp(int(max(re.findall(r"\d+", found), key=len)), UTC)
        try:
            return _in_zone(datetime.strptime(found, settings.name_time), path, settings)
        except ValueError:
            continue
    raise SourceError(f"{path}: its name holds no time like {settings.name_time}")


def _in_zone(time: datetime, path: Path, settings: FileSettings) -> datetime:
    if time.tzinfo:
        return time
    time = time.replace(tzinfo=settings.timezone)
    if time.utcoffset() != time.replace(fold=1).utcoffset():
        raise SourceError(
            f"{path}: the clocks changed around {time:%Y-%m-%d %H:%M} in {settings.timezone}; give start an offset"
        )
    return time
