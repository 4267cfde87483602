"""Lays a source's parts along its time, so that two share a stretch only where they hold the same footage."""

import bisect
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from bestshot.archive.overlap import lag_between
from bestshot.archive.part import Part
from bestshot.core.errors import SourceError
from bestshot.core.files import natural_key
from bestshot.core.text import counted

_SEAMLESS = 2.0
"""Recorders give start times in whole seconds, so a smaller gap between segments is no gap."""


class Preceding(NamedTuple):
    """The parts that come before those of a layout, and are left out of it."""

    start: float
    frames: int


class Layout:
    """It sets each part's `at`, `first_frame` and `start`. A part that comes late moves those after it."""

    def __init__(self, parts: Iterable[Part], max_gap: float, earlier: Preceding | None = None) -> None:
        self.parts, self._max_gap = _in_order(list(parts)), max_gap
        self.compared: list[Part] = []
        """Those whose `lags` have grown."""
        self.clashes: list[tuple[Part, Part]] = []
        """Earlier and later parts that claim the same time, and do not show the same."""
        self._shift: float | None = None
        """From the recorder's times to the user's `start`."""
        reach: Part | None = None
        for part in self.parts:
            part.laid_out = True
            if reach:
                self._place(part, reach)
            else:
                part.start = self._stated(part)
                part.at = part.start - earlier.start if earlier and part.start is not None else 0.0
                part.first_frame = earlier.frames if earlier else 0
            if reach is None or part.end > reach.end:
                reach = part
        self._by_time = sorted(self.parts, key=lambda part: part.at)
        self._reaches = list(accumulate((part.end for part in self._by_time), max))
        self.by_key = {part.key: part for part in self.parts}

    def between(self, since: float, until: float) -> list[Part]:
        """Those that hold any of that time, by their starts."""
        last = bisect.bisect_right(self._by_time, until, key=lambda part: part.at)
        return [part for part in self._by_time[bisect.bisect_right(self._reaches, since) : last] if part.end > since]

    def _stated(self, part: Part) -> float | None:
        own = part.created if part.named is None else part.named
        if part.given is not None:
            self._shift = 0 if own is None else part.given - own
            return part.given
        return None if own is None else own + (self._shift or 0)

    def _place(self, part: Part, reach: Part) -> None:
        """After the part that reaches furthest so far."""
        stated = self._stated(part)
        expected = None if reach.start is None or not part.frames else reach.start + reach.duration
        part.at, part.first_frame, part.start = reach.end, reach.first_frame + reach.frames, stated
        if stated is None and part.still and reach.named is not None:
            part.at += 2 * self._max_gap
        elif stated is None:
            part.start, part.zoned = expected, reach.zoned
        elif expected is not None:
            gap = stated - expected
            if gap > (0 if part.still else _SEAMLESS):
                part.at += gap
            elif not part.still and (lag := self._lag(reach, part, gap)) is not None:
                part.at = reach.at + lag
                part.first_frame = reach.first_frame + round(lag * reach.frames / reach.duration)
            elif part.named is None and (self._shift is not None or part.created == reach.created):
                part.start = expected  # a cutter copies one file's metadata to all its pieces
        part.at, part.first_frame = max(round(part.at, 6), 0), max(part.first_frame, 0)
        if abs(part.at - reach.end) < 1e-5:
            part.at = reach.end

    def _lag(self, reach: Part, part: Part, gap: float) -> float | None:
        stated, exact = gap + reach.duration, any(each.start and each.start % 1 for each in (reach, part))
        if gap > (-0.1 if exact else -0.99) and abs(stated) > 1e-3:
            return None
        if reach.key not in part.lags:
            trusted = reach.named is not None and part.named is not None and reach.prefix == part.prefix
            if stated < -_SEAMLESS or (
                part.created == reach.created and not part.named and reach.start != reach.created
            ):
                return None
            with suppress(SourceError):
                if reach.is_present() and part.is_present():
                    part.lags[reach.key] = lag_between(reach, part, stated, thorough=not trusted)
                    self.compared.append(part)
            if reach.key not in part.lags and trusted:
                return stated if gap <= -_SEAMLESS or stated + part.duration < reach.duration + 0.1 else None
        if (lag := part.lags.get(reach.key)) is None and gap < -_SEAMLESS:
            self.clashes.append((reach, part))
        return lag

    def notes(self, new: Iterable[Part]) -> list[str]:
        """What the user should know of the new parts, though nothing was lost."""
        new, notes = set(new), []
        ordered = [part for part in self.parts if part in new]
        undated = [part for part in ordered if part.still and part.named is None]
        if undated and self.parts[0].named is not None:
            notes.append(f"{counted(len(undated), 'image')} with no time, such as {undated[0].path}, came last")
        if not all(part.zoned for part in ordered):
            notes.append("the times have no zone; give timezone to get recorded_at")
        for part in [part for part in ordered if part.spare_streams][:1]:
            notes.append(f"{part.path} has more video streams, which are smaller copies, stills, or cannot be decoded")
        shared = [part for part in ordered if len(self.between(part.at + 1e-3, part.end - 1e-3)) > 1]
        if shared:
            notes.append(f"the overlaps of {counted(len(shared), 'file')}, such as {shared[0].path}, were read once")
        for earlier, later in [pair for pair in self.clashes if new.intersection(pair)][:1]:
            if earlier.named is not None or earlier.created != later.created:
                notes.append(
                    f"{later.path} claims the same time as {earlier.path}, but was not seen to show the same, so both "
                    "were read; if they are two cameras, put {camera} in name_time"
                )
        return notes


def _in_order(parts: list[Part]) -> list[Part]:
    """By their times if all have one, and otherwise by their names."""
    parts.sort(key=lambda part: natural_key(part.name))
    if all(part.named is not None or part.still for part in parts):
        parts.sort(key=lambda part: (part.named is None, part.named or 0))
        return parts
    readable = [part for part in parts if part.frames]
    times = {part.created for part in readable}
    # Where times tell the files apart, they also show the gap that an unreadable one leaves.
    return parts if None in times or len(times) < 2 else sorted(readable, key=lambda part: part.created or 0)
