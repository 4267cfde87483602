"""Notes in the parts how far a pass has come."""

import math
from collections.abc import Mapping, Sequence

from bestshot.archive.layout import Layout
from bestshot.archive.part import Part
from bestshot.archive.plan import Pass, Stretch, common, outside, skimmed, union
from bestshot.archive.reader import Trouble


class Bookmark:
    """Each call returns the parts that it changed."""

    def __init__(self, layout: Layout, each: Pass) -> None:
        self._layout, self._reached = layout, -math.inf
        pieces = {piece.part for piece in each.pieces}
        holders = (part for since, until in each.new for part in layout.between(since + 1e-5, until - 1e-5))
        self._before = {part: part.read for part in holders if part in pieces or part.is_present()}
        self._skimmed_before = {part: part.skimmed for part in self._before}
        self._pieces, self._new, self._until = pieces, each.new, each.new[-1].until

    def advance(self, reached: float, troubles: Mapping[str, Trouble], passed: Sequence[Stretch]) -> set[Part]:
        """`passed` is what this pass has skimmed."""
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
                read = min(read, stops.get(part.key, math.inf))
                part.read = max(self._before[part], read)
                self._note_skimmed(part, read, passed)
                if part.key not in troubles and read == part.duration > self._before[part]:
                    part.ending = None
                changed.add(part)
        self._reached = reached - 1e-5
        return changed

    def _note_skimmed(self, part: Part, read: float, passed: Sequence[Stretch]) -> None:
        covered = common([Stretch(part.at, part.at + read)], self._new)
        left = union(common(skimmed(part), outside(covered)) + common(covered, passed))
        part.skimmed = [(since - part.at, until - part.at) for since, until in left]

    def rewind(self) -> set[Part]:
        for part, read in self._before.items():
            part.read, part.skimmed = read, self._skimmed_before[part]
        self._reached = -math.inf
        return set(self._before)
