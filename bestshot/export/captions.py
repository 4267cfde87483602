"""How a shot is spoken of, alike on the page and in every export."""

import json
import re
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import PurePath
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bestshot.core.files import short_hash
from bestshot.core.text import short_names
from bestshot.store.records import Record, StoredShot
from bestshot.store.store import Store


def elapsed(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    return f"{minutes:.0f}:{rest:04.1f}" if minutes < 60 else f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:04.1f}"


def when(shot: StoredShot) -> str:
    """The camera's local time with its offset, or else the place in its source."""
    if not shot.local_time:
        return elapsed(shot.record["time"])
    return f"{shot.local_time[:19].replace('T', ' ')} {_offset(shot.local_time)}"


def who(record: Record) -> str | None:
    return record.get("name") or (person_label(record["person"]) if "person" in record else None)


def person_label(person: str) -> str:
    """An id is too long to read out."""
    return f"Person {short_hash(person)[:6].upper()}"


def _offset(local_time: str) -> str:
    return f"UTC{local_time[19:]}".removesuffix("+00:00")


@lru_cache(maxsize=1)
def _short_names(names: tuple[str, ...]) -> dict[str, str]:
    """The page asks every two seconds, and each file may be a source."""
    return short_names(names)


class Captions:
    """Those that depend on the rest of the store, as it is now."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @cached_property
    def _labels(self) -> dict[str, str]:
        return _short_names(tuple(self._store.sources.names()))

    def source(self, name: str) -> str:
        return self._labels.get(name, name)

    def settings(self, shot: StoredShot) -> dict[str, Any]:
        """Those that it was made with, as far as they differ from the defaults."""
        if "settings" in shot.detail:
            return shot.detail["settings"]
        source = self._store.sources.get(self._store.shots.origin(shot.record["id"])[0])
        return dict(json.loads(source.settings)) if source else {}

    def zone(self, shot: StoredShot) -> str | None:
        """Such as Europe/Berlin (UTC+02:00). With no `timezone` setting, only the offset of the machine is known."""
        if not shot.local_time:
            return None
        name, time, offset = (
            self.settings(shot).get("timezone"),
            datetime.fromisoformat(shot.local_time),
            _offset(shot.local_time),
        )
        try:
            fits = name and name != offset and time.astimezone(ZoneInfo(name)).utcoffset() == time.utcoffset()
        except ZoneInfoNotFoundError:
            fits = False
        return f"{name} ({offset})" if fits else offset

    def file_name(self, shot: StoredShot) -> str:
        """By camera and time, with no suffix."""
        source = self.source(shot.record["source"])
        source = source.removesuffix(PurePath(source).suffix) if shot.record.get("video") else source
        time = shot.local_time[:19] if shot.local_time else elapsed(shot.record["time"])
        return f"{re.sub(r'[^\w.]+', '-', source)[:60].strip('-.')}_{time.replace('T', '_').replace(':', '-')}"
