"""The video behind a shot: where its file is now, whether it is as it was read, and a clip of the visit."""

import json
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import BinaryIO, Literal

import cv2

from bestshot.archive import plan
from bestshot.archive.layout import Layout
from bestshot.archive.part import Part, Stamp, content_key, digest, stamp_of
from bestshot.config.settings import Settings, Zones
from bestshot.core.arrays import Image
from bestshot.core.errors import SourceError
from bestshot.export.captions import Captions
from bestshot.pipeline.zones import blanked
from bestshot.store.records import StoredShot
from bestshot.store.store import Store
from bestshot.video import clips
from bestshot.video.clips import Excerpt
from bestshot.video.file import VideoFile
from bestshot.video.frame import Frame
from bestshot.video.geometry import turned

_MARGIN = 3.0
_NEAR = 120

State = Literal["intact", "grown", "unchecked", "changed", "missing"]
_TROUBLES = {
    "changed": "has changed since it was read; put the original back",
    "missing": "has been moved or deleted; put it back, or run bestshot on its new place",
}


@dataclass(frozen=True)
class Original:
    path: Path
    state: State
    sha256: str | None = None
    size: int | None = None
    """The bytes that the checksum covers, which are all that the file had when it was read."""

    @property
    def trouble(self) -> str | None:
        return f"{self.path} {_TROUBLES[self.state]}" if self.state in _TROUBLES else None


@lru_cache(maxsize=1024)
def _checksum(path: Path, size: int, _stamp: Stamp, _changed: int) -> str:
    return digest(path, size)


def _has(path: Path, size: int, sha256: str) -> bool:
    stamp = stamp_of(path)
    return stamp.size >= size and _checksum(path, size, stamp, path.stat().st_ctime_ns) == sha256


def original(store: Store, part: Part, thorough: bool) -> Original:
    """Under any name that it has had. Unless `thorough`, a file with its old size and time of change is not read."""
    known = sorted(store.parts.files_of(part.key), key=lambda file: Path(os.fsdecode(file.path)) != part.path)
    found = Original(part.path, "missing", *((known[0].sha256, known[0].size) if known else ()))
    for file in known:
        path = Path(os.fsdecode(file.path))
        try:
            stamp = stamp_of(path)
            if (stamp == (file.size, file.modified) and not thorough) or _has(path, file.size, file.sha256):
                return Original(path, "intact" if stamp.size == file.size else "grown", file.sha256, file.size)
        except SourceError, OSError:
            continue
        if found.state == "missing":
            found = Original(path, "changed", found.sha256, found.size)
    return found


class Footage:
    """That of one shot. `file` is None for a live camera's."""

    def __init__(self, store: Store, shot: StoredShot, thorough: bool = False) -> None:
        self._store, self._shot, self._thorough = store, shot, thorough
        record = shot.record
        self._source_key = store.shots.origin(record["id"])[0]
        footprint = store.footprints.get(record["id"])
        found = store.parts.get(footprint.chosen[0]) if footprint and footprint.chosen else None
        self._part, video = found[0] if found else None, record.get("video")
        self.time = video["time"] if video else record.get("segment_time", record["time"])
        """The shot's place in its file."""
        self.frame = video["frame"] if video else None if "segment" in record else record["frame"]
        self.file = original(store, self._part, thorough) if self._part else self._unlisted() if footprint else None

    @property
    def playable(self) -> bool:
        return bool(self.file and not self.file.trouble and not (self._part and self._part.still))

    @cached_property
    def zones(self) -> Zones:
        """What was excluded when the shot was made, and what is now."""
        source = self._store.sources.get(self._source_key)
        settings = [Captions(self._store).settings(self._shot), json.loads(source.settings) if source else {}]
        return Zones(exclude=[polygon for each in settings for polygon in each.get("zones", {}).get("exclude", [])])

    def excerpts(self, longest: float) -> tuple[list[Excerpt], int]:
        """The visit with a few seconds either side, as far as intact files hold it; and which of them has the shot."""
        assert self.file
        record, part = self._shot.record, self._part
        before, after = record["time"] - record["first_seen"] + _MARGIN, record["last_seen"] - record["time"] + _MARGIN
        before, after = min(before, max(longest / 2, longest - after)), min(after, max(longest / 2, longest - before))
        if part is None:
            with VideoFile(self.file.path) as video:
                duration = video.survey().duration
            return [
                Excerpt(self.file.path, 0, duration, max(self.time - before, 0), min(self.time + after, duration))
            ], 0
        layout = self._layout(part, max(before, after))
        own = layout.by_key[part.key]
        at = own.at + self.time * own.pace
        earlier = self._neighbours(layout, at - before, own.at)
        since, until = max(at - before - own.at, 0), min(at + after - own.at, own.duration)
        later = self._neighbours(layout, own.end, at + after)
        return [*earlier, _excerpt(self.file.path, plan.Piece(own, since, until)), *later], len(earlier)

    def time_in(self, excerpts: list[Excerpt], own: int) -> float:
        """The shot's, in the clip that is drawn of them."""
        return sum(each.until - each.since for each in excerpts[:own]) + self.time - excerpts[own].since

    def copy(self, excerpts: list[Excerpt], file: BinaryIO) -> list[float] | None:
        """See `clips.copy`. None if they must be drawn instead."""
        return clips.copy(excerpts, file) if not self.zones.exclude and clips.can_be_copied(excerpts) else None

    def drawn(self, excerpts: list[Excerpt], side: int | None = None) -> Iterator[bytes]:
        """As the shot's scene shows it: upright, and with the excluded zones black. With a `side`, small and quick."""
        scale = min((side or math.inf) / max(self._shot.record["size"]), 1)
        size = [max(round(each * scale), 2) for each in self._shot.record["size"]]

        def draw(frame: Frame) -> Image:
            image = blanked(self.zones, turned(frame.bgr(), self._shot.detail.get("turn", 0)))
            return image if list(image.shape[1::-1]) == size else cv2.resize(image, size)

        return clips.drawn(excerpts, draw, quick=side is not None)

    def _layout(self, part: Part, reach: float) -> Layout:
        max_gap = Captions(self._store).settings(self._shot).get("max_gap", Settings().max_gap)
        if part.named is None:
            return Layout(self._store.parts.of(self._source_key), max_gap)
        since, until = part.named - reach - _NEAR, part.named + part.duration + reach + _NEAR
        parts, earlier = self._store.parts.around(self._source_key, since, until)
        return Layout(parts, max_gap, earlier)

    def _neighbours(self, layout: Layout, since: float, until: float) -> list[Excerpt]:
        files = {part: original(self._store, part, self._thorough) for part in layout.between(since, until)}
        for part, file in files.items():
            part.seen = not file.trouble
        pieces = plan.pieces(layout, since, until) if since < until else []
        return [_excerpt(files[piece.part].path, piece) for piece in pieces if not files[piece.part].trouble]

    def _unlisted(self) -> Original:
        """A store of format 1 has only the path as it was given, and one checksum for all of a source's files."""
        record = self._shot.record
        path = Path(record.get("segment", record["source"]))
        try:
            stamp = stamp_of(path)
            sha256 = _checksum(path, stamp.size, stamp, path.stat().st_ctime_ns)
        except SourceError, OSError:
            return Original(path, "missing")
        if content_key(sha256) == self._source_key:
            return Original(path, "intact", sha256, stamp.size)
        return Original(path, "unchecked", sha256, stamp.size) if "segment" in record else Original(path, "changed")


def _excerpt(path: Path, piece: plan.Piece) -> Excerpt:
    part = piece.part
    since, until = piece.since / part.pace, min(piece.until, part.duration) / part.pace
    return Excerpt(path, part.stream, part.duration / part.pace, since, until)
