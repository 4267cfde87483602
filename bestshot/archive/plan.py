"""Which pieces of which files to read: what is new, and what the visits at its edges need."""

import bisect
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import batched, chain
from typing import NamedTuple

from bestshot.archive.layout import Layout
from bestshot.archive.part import Part

_WARM_UP = 1.0
"""Seconds after which a search goes as if it had always been running."""
_LONGEST_LEAD, _SHORT_LEAD = 20.0, 3.0
"""A visit that reaches further from a join than the first is not read again whole: the second of it says who it is."""
_PASSING_COST = 0.005
"""Of the cost of decoding. Each pass goes through the packets from its file's start, so near ones become one."""
_SLIVER = 1e-6
_ROUNDING = 0.0009
"""Less than any frame lasts, and more than formats that count milliseconds differ by."""


class Stretch(NamedTuple):
    since: float
    until: float


class Piece(NamedTuple):
    """Of one file, in its own time."""

    part: Part
    since: float
    until: float
    """Infinite where it runs to the file's end."""

    @property
    def frames(self) -> float:
        """About how many it has."""
        return max(self.part.frames * (min(self.until, self.part.duration) - self.since) / self.part.duration, 1)


@dataclass(frozen=True)
class Pass:
    """What one selector reads in one go."""

    pieces: list[Piece]
    new: list[Stretch]

    @property
    def reach(self) -> Stretch:
        first, last = self.pieces[0], self.pieces[-1]
        return Stretch(first.part.at + first.since, min(last.part.at + last.until, last.part.end))

    def touches_new(self, since: float, until: float) -> bool:
        return any(since < stretch.until and stretch.since <= until + _SLIVER for stretch in self.new)


def union(stretches: Iterable[Stretch]) -> list[Stretch]:
    joined: list[Stretch] = []
    for since, until in sorted(stretches):
        if joined and since <= joined[-1].until + _SLIVER:
            joined[-1] = Stretch(joined[-1].since, max(until, joined[-1].until))
        elif until > since:
            joined.append(Stretch(since, until))
    return joined


def whole(parts: Iterable[Part]) -> list[Stretch]:
    return union(Stretch(part.at, part.end) for part in parts)


def common(some: Iterable[Stretch], others: Sequence[Stretch]) -> list[Stretch]:
    """`others` are in order, and apart."""
    found = []
    for since, until in some:
        first = bisect.bisect(others, since, key=lambda other: other.until)
        last = bisect.bisect(others, until, key=lambda other: other.since)
        found += [Stretch(max(since, other.since), min(until, other.until)) for other in others[first:last]]
    return [each for each in found if each.until - each.since > _ROUNDING]


def outside(stretches: Sequence[Stretch]) -> list[Stretch]:
    edges = [-math.inf, *(edge for stretch in stretches for edge in stretch), math.inf]
    return [Stretch(*pair) for pair in batched(edges, 2, strict=True)]


def skimmed(part: Part) -> list[Stretch]:
    return [Stretch(part.at + since, part.at + until) for since, until in part.skimmed]


def unread(layout: Layout, skimming: bool = False) -> list[Stretch]:
    """What the files that are still there hold, and no part has been read for. Unless `skimming`, read in full."""
    waiting = (part for part in layout.parts if part.read < part.duration and part.is_present())
    partly = (part for part in layout.parts if part.skimmed and not skimming and part.is_present())
    return union(chain(*(_unread_in(layout, part) for part in waiting), *map(skimmed, partly)))


def lost(layout: Layout) -> list[Part]:
    """Those that went with footage that has not been read."""
    return [p for p in layout.parts if p.read < p.duration and not p.is_present() and _unread_in(layout, p)]


def _unread_in(layout: Layout, part: Part) -> list[Stretch]:
    stretches, reached = [], part.at + part.read
    for other in layout.between(reached, part.end):
        if other.read:
            stretches.append(Stretch(reached, min(other.at, part.end)))
            reached = max(reached, other.at + other.read)
    return [each for each in (*stretches, Stretch(reached, part.end)) if each.until - each.since > _ROUNDING]


def pieces(layout: Layout, since: float, until: float) -> list[Piece]:
    """Each moment from one file, as far as the files are still there."""
    found, reached = [], since
    for part in layout.between(since, until):
        if part.end > reached + _SLIVER and part.at < until - _SLIVER and part.is_present():
            found.append(Piece(part, max(reached - part.at, 0), until - part.at if until < part.end else math.inf))
            reached = part.end
            if reached >= until:
                break
    return found


def plan(
    layout: Layout, new: Sequence[Stretch], visits_near: Callable[[float, float], list[Stretch]], max_gap: float
) -> list[Pass]:
    """`visits_near` gives the stored visits that reach into a stretch."""
    groups: list[tuple[Stretch, list[Stretch]]] = []
    slack = 1.5 * max_gap  # a lost track waits this long for a young one to continue it
    for stretch in _bridged(layout, new):
        since, until = stretch[0].since, stretch[-1].until
        visits = visits_near(since - slack, until + slack)
        starts = [first if since - first < _LONGEST_LEAD else min(last, since) - _SHORT_LEAD for first, last in visits]
        ends = [last if last - until < _LONGEST_LEAD else max(first, until) + _SHORT_LEAD for first, last in visits]
        lead_in = _readable(layout, since, min([since, *starts]) - _WARM_UP)
        lead_out = _readable(layout, until, max([end + _WARM_UP for end in ends if end >= until], default=until))
        run_up = max((lead_in - part.at for part in layout.between(lead_in, lead_in)), default=0)
        if groups and lead_in - run_up * _PASSING_COST <= groups[-1][0].until:
            reach, before = groups.pop()
            groups.append((Stretch(min(reach.since, lead_in), max(reach.until, lead_out)), before + stretch))
        else:
            groups.append((Stretch(lead_in, lead_out), stretch))
    passes = [Pass(pieces(layout, *reach), stretches) for reach, stretches in groups]
    return [each for each in passes if each.pieces]


def _bridged(layout: Layout, new: Sequence[Stretch]) -> list[list[Stretch]]:
    """Grouped where no footage lies between them."""
    groups: list[list[Stretch]] = []
    for stretch in new:
        between = layout.between(groups[-1][-1].until + _SLIVER, stretch.since - _SLIVER) if groups else []
        if groups and not any(part.frames for part in between):
            groups[-1].append(stretch)
        else:
            groups.append([stretch])
    return groups


def _readable(layout: Layout, join: float, wanted: float) -> float:
    """As far from the join towards `wanted` as no footage has gone."""
    parts = layout.between(min(join, wanted), max(join, wanted))
    present = whole(part for part in parts if part.is_present() or not part.frames)
    for part in parts:
        since, until = max(part.at, min(join, wanted)), min(part.end, max(join, wanted))
        if until - since > _SLIVER and not any(each.since <= since and until <= each.until for each in present):
            if wanted < join:
                wanted = min([each.since for each in present if each.since < until <= each.until], default=until)
            else:
                wanted = max([each.until for each in present if each.since <= since < each.until], default=since)
    return wanted
