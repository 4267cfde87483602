"""Pictures on the wall. Each is reported once, however often something hides it.

A face is taken for one only if it has kept still for long, and has never been absent from an unobstructed spot.
"""

import math
from collections.abc import Iterable

import numpy as np

from bestshot.core.align import warp
from bestshot.core.arrays import Array, Image, unit
from bestshot.tracking.motion import distance
from bestshot.tracking.parameters import Parameters
from bestshot.tracking.track import Track
from bestshot.video.frame import Frame

_SPAN, _SIDE = 4, 32
"""A spot is a square of this many sides of its face, seen at this many pixels."""
_FACE = np.s_[12:20, 12:20]
_SURROUNDINGS = (np.s_[:3, 6:26], np.s_[3:20, :3], np.s_[3:20, -3:])
"""Above and to each side, clear of hair and shoulders. Whoever stands in front of a picture is larger than it."""


class _Spot:
    """Where a static face is, and how that place looked with the face in it."""

    def __init__(self, track: Track, grey: Image) -> None:
        self.track, self.position = track, track.most_reliable.position
        self.with_face = self.latest = self.cut(grey)
        self.bare_since = math.inf

    def cut(self, grey: Image) -> Array:
        x, y, side = self.position[0], self.position[1], _SPAN * math.exp(self.position[2])
        return warp(grey, np.eye(2, 3), _SIDE, (x - side / 2, y - side / 2, side), rough=True).astype(float)

    def inspect(self, grey: Image, time: float, change: float) -> None:
        before, self.latest = self.latest, self.cut(grey)
        changed = abs(self.latest - self.with_face) > change
        unobstructed = all(changed[part].mean() < 0.2 for part in _SURROUNDINGS)
        still = (abs(self.latest - before)[_FACE] > change).mean() < 0.1
        # A face may be as bright as the wall behind it, but has not the same pattern.
        was, now = (unit((each[_FACE] - each[_FACE].mean()).ravel()) for each in (self.with_face, self.latest))
        bare = unobstructed and still and (changed[_FACE].mean() > 0.3 or was @ now < 0.3)
        self.bare_since = min(self.bare_since, time) if bare else math.inf


class StaticFaces:
    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._spots: list[_Spot] = []
        self._inspected = -math.inf

    def inspect(self, frame: Frame, time: float, tracks: Iterable[Track], start: float) -> None:
        """In an analysed frame of a stream that began at `start`: note new static faces, and forget any that left."""
        p = self._parameters
        if 0 <= time - self._inspected < p.spot_interval:
            return
        self._inspected = time
        in_view = [track for track in tracks if track.last_seen == time]
        self._spots = [spot for spot in self._spots if self._holds_a_picture(spot, frame.grey, time, in_view)]
        for track in in_view:
            lasting = track.last_seen - track.first_seen > (
                p.from_the_start if track.first_seen - start < p.from_the_start else p.static_after
            )
            if (
                lasting
                and track.confirmed
                and not track.moved
                and not any(self._is_same(s, track) for s in self._spots)
            ):
                self._spots = [*self._spots, _Spot(track, frame.grey)][-p.static_faces :]

    def _holds_a_picture(self, spot: _Spot, grey: Image, time: float, in_view: list[Track]) -> bool:
        p = self._parameters
        near = [track for track in in_view if distance(spot.position, track.latest.position) < _SPAN / 2]
        if any(self._is_same(spot, track) for track in near):
            spot.with_face = spot.cut(grey)  # the light changes
        if near:
            spot.bare_since = math.inf
        else:
            spot.inspect(grey, time, p.spot_change)
        # Where people stand in turn, as at a till, the spot is never bare.
        taken = any(
            self._stands_at(spot, track, p.still_distance)
            and time - track.first_seen >= p.bare_for
            and self._odds(spot, track) < 0
            for track in near
        )
        return time - spot.bare_since < p.bare_for and not (taken or spot.track.whole().moved)

    def repeats(self, track: Track) -> bool:
        """Whether it is a picture that an earlier track has shown."""
        for spot in self._spots:
            first = spot.track.whole()
            if first is not track and first.first_seen < track.first_seen and self._is_same(spot, track):
                self._spots.remove(spot)
                self._spots.append(spot)  # those that keep coming back are the last to be forgotten
                return True
        return False

    def _is_same(self, spot: _Spot, track: Track) -> bool:
        p, first = self._parameters, spot.track.whole()
        alike = not track.appearance.any() or first.appearance @ track.appearance > p.static_similarity
        return first is track or bool(
            alike and self._stands_at(spot, track, p.static_distance) and self._odds(spot, track) > 0
        )

    def _stands_at(self, spot: _Spot, track: Track, reach: float) -> bool:
        return not track.moved and distance(spot.position, track.most_reliable.position) < reach

    def _odds(self, spot: _Spot, track: Track) -> float:
        return spot.track.whole().odds(track.template.mean) if track.template else 0.0
