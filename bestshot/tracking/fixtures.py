"""Faces that never move, such as pictures on the wall. Each is reported once, however often something hides it."""

from collections import deque

from bestshot.tracking.track import Track, distance

_REMEMBERED = 64
_LASTING = 10.0
"""Seconds for which a face must keep still to be taken for a fixture, unless it was there from the start."""
_SAME_PLACE, _SAME_LOOK = 0.2, 0.75


class Fixtures:
    def __init__(self) -> None:
        self._known: deque[Track] = deque(maxlen=_REMEMBERED)

    def repeats(self, track: Track) -> bool:
        for known in () if track.moved else self._known:
            if (
                distance(known.clearest.place, track.clearest.place) < _SAME_PLACE
                and known.look @ track.look > _SAME_LOOK
            ):
                self._known.remove(known)
                self._known.append(known)  # those that keep coming back are the last to be forgotten
                return True
        return False

    def remember(self, track: Track, start: float) -> None:
        """Note a track that was reported, in a stream that began at `start`."""
        if not track.moved and (track.last_seen - track.first_seen > _LASTING or track.first_seen - start < 1):
            self._known.append(track)
