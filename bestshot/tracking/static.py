"""Faces that never move, such as pictures on the wall. Each is reported once, however often something hides it."""

from collections import deque

from bestshot.tracking.motion import distance
from bestshot.tracking.parameters import Parameters
from bestshot.tracking.track import Track


class StaticFaces:
    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._known: deque[Track] = deque(maxlen=parameters.static_faces)

    def repeats(self, track: Track) -> bool:
        for known in () if track.moved else self._known:
            if (
                distance(known.most_reliable.position, track.most_reliable.position) < self._parameters.static_distance
                and known.appearance @ track.appearance > self._parameters.static_similarity
            ):
                self._known.remove(known)
                self._known.append(known)  # those that keep coming back are the last to be forgotten
                return True
        return False

    def remember(self, track: Track, start: float) -> None:
        """Note a track that was reported, in a stream that began at `start`."""
        lasting = track.last_seen - track.first_seen > self._parameters.static_after
        if not track.moved and (lasting or track.first_seen - start < self._parameters.from_the_start):
            self._known.append(track)
