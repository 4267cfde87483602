"""Notes in the parts how far a pass has come."""

import math
from collections.abc import Mapping

from bestshot.archive.layout import Layout
from bestshot.archive.part import Part
from bestshot.archive.plan import Pass
from bestshot.archive.reader import Trouble


class Bookmark:
    """Each call returns the parts that it changed."""

    def __init__(self, layout: Layout, each: Pass) -> None:
        self._layout, self._reached = layout, -math.inf
        pieces = {piece.part for piece in each.pieces}
        holders = (part for since, until in each.new for part in layout.between(since + 1e-5, until - 1e-5))
        self._before = {part: part.read for part in holders if part in pieces or part.is_present()}
        self._pieces, self._until = pieces, each.new[-1].until

    def advance(self, reached: float, troubles: Mapping[str, Trouble]) -> set[Part]:
        changed = set()
        for key, trouble in troubles.items():
            if (part := self._layout.by_key[key]) in self._before:
                part.problems, part.ending = list(dict.fromkeys(part.problems + trouble.problems)), trouble.ending
                changed.add(part)
        stops = {key: trouble.stopped_at for key, trouble in troubles.items() if trouble.stopped_at is not None}
        reached = min(reached, self._until)
        for part in self._layout.between(self._reached, reached):
            if part in self._before and (part in self._pieces or not stops):
                read = part.duration if reached >= part.end else reached - part.at
                part.read = max(self._before[part], min(read, stops.get(part.key, math.inf)))
                if part.key not in troubles and read == part.duration > self._before[part]:
                    part.ending = None
                changed.add(part)
        self._reached = reached - 1e-5
        return changed

    def rewind(self) -> set[Part]:
        for part, read in self._before.items():
            part.read = read
        self._reached = -math.inf
        return set(self._before)
