"""When each image of a folder was taken, where their EXIF or their names say so."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path

from PIL import ExifTags
from PIL import Image as Pillow

from bestshot.config.settings import FileSettings
from bestshot.core.errors import SourceError
from bestshot.video.names import in_zone, parse_name

_DATE_AND_TIME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)\D?(\d\d)\D?(\d\d)\D{0,4}(\d\d)\D?(\d\d)\D?(\d\d)(?:\.(\d{1,6})|(\d{3}))?(?!\d)"
)
_UNIX_TIME = re.compile(r"(?<!\d)([12]\d{9})(?:\.(\d{1,6})|(\d{3}))?(?!\d)")


def photo_times(files: Sequence[Path], settings: FileSettings) -> dict[Path, datetime]:
    """Those of the files that have a time, in its order; or none, unless most have one and they differ.

    The times have a zone only if the files or the settings give one.
    """
    readers: list[Callable[[Path], datetime | None]] = [_from_exif, _from_name]
    for read in [lambda path: _from_pattern(path, settings)] if settings.name_time else readers:
        if not any(map(read, files[:3])):
            continue
        times = {path: time for path in files if (time := read(path))}
        if settings.timezone:
            times = {
                path: time.replace(tzinfo=time.tzinfo or settings.timezone).astimezone(UTC)
                for path, time in times.items()
            }
        elif not all(time.tzinfo for time in times.values()):
            times = {path: time.replace(tzinfo=None) for path, time in times.items()}
        if 2 * len(times) > len(files) and (len(set(times.values())) > 1 or len(files) == 1):
            return _spread(times)
    return {}


def _spread(times: dict[Path, datetime]) -> dict[Path, datetime]:
    """Images that share a second follow one another within it."""
    spread: dict[Path, datetime] = {}
    for time, paths in groupby(sorted(times, key=times.__getitem__), times.__getitem__):
        burst = list(paths)
        step = timedelta(seconds=0 if time.microsecond else 1 / len(burst))
        spread |= {path: time + index * step for index, path in enumerate(burst)}
    return spread


def _from_exif(path: Path) -> datetime | None:
    with suppress(OSError, ValueError, SyntaxError, Pillow.DecompressionBombError), Pillow.open(path) as image:
        exif, tag = image.getexif(), ExifTags.Base
        own = exif.get_ifd(ExifTags.IFD.Exif)
        written, fraction, offset = (
            str(value or "").strip(" \0:")
            for value in (
                own.get(tag.DateTimeOriginal) or exif.get(tag.DateTime),
                own.get(tag.SubsecTimeOriginal),
                own.get(tag.OffsetTimeOriginal),
            )
        )
        return datetime.fromisoformat(f"{written.replace(':', '-', 2)}.{fraction or 0}{offset}")
    return None


def _from_name(path: Path) -> datetime | None:
    with suppress(ValueError):
        if found := _DATE_AND_TIME.search(path.stem):
            return datetime.strptime("".join(found.groups()[:6]), "%Y%m%d%H%M%S") + _fraction(found)
    found = _UNIX_TIME.search(path.stem)
    return datetime.fromtimestamp(int(found[1]), UTC) + _fraction(found) if found else None


def _fraction(found: re.Match[str]) -> timedelta:
    return timedelta(seconds=float(f"0.{found.groups()[-2] or found.groups()[-1] or 0}"))


def _from_pattern(path: Path, settings: FileSettings) -> datetime | None:
    with suppress(SourceError):
        return in_zone(parse_name(path, settings.name_time or "").time, path, settings)
    return None
