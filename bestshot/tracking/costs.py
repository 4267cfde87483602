"""How unlikely it is that two sightings show one face, as costs that add like negative log odds."""

from collections.abc import Sequence

import numpy as np

from bestshot.core.arrays import Array
from bestshot.tracking.track import Sighting, Track

ANYWHERE = 8.0
"""The cost of a move that motion cannot explain, such as one across a cut."""
_ALIKE = 0.5
"""The cosine above which two looks speak for one person."""
_FRESH = 0.5
"""Seconds over which a face stops looking just as it did, and only looks like the same person."""


def motion_costs(tracks: Sequence[Track], places: Array) -> Array:
    """For each track, which has been moved on to now, and each place. About 0 for a face that is where it should be."""
    expected = np.array([track.motion.place for track in tracks])
    spread = np.array([track.motion.spread for track in tracks])
    distance = (((places - expected[:, None]) / spread[:, None]) ** 2).sum(axis=2)
    vagueness = np.log(spread[:, 0] * spread[:, 1] / 0.04) - 2 * expected[:, 2]
    # Heavier tails than a Gaussian's: people turn and stop.
    return np.asarray(3.5 * np.log1p(distance / 5) + vagueness[:, None])


def look_costs(tracks: Sequence[Track], sightings: Sequence[Sighting], time: float) -> Array:
    """For each track and each sighting at `time`, by the track's latest look or its mean one.

    Strangers have a cosine of about 0.3. A face has 0.9 to itself a frame later, but far less while it turns or walks
    through a patch of sun, so it is judged by its own recent steadiness. The verdict weighs less the poorer either face
    is, and the more time lies between them.
    """
    looks = np.array([track.latest.look for track in tracks])
    if not looks.any():
        return np.zeros((len(tracks), len(sightings)))
    seen = np.array([sighting.look for sighting in sightings]).T
    likeness = np.maximum(looks @ seen, np.array([track.look for track in tracks]) @ seen)
    clarity = np.minimum.outer([track.latest.clarity for track in tracks], [each.clarity for each in sightings])
    fresh = freshness(time - np.array([[track.last_seen] for track in tracks]))
    expected = 0.4 + fresh * (np.array([[track.steadiness] for track in tracks]) - 0.77)
    unlike = np.maximum(expected - likeness, 0) - np.maximum(likeness - np.maximum(expected, _ALIKE), 0)
    return np.asarray(np.maximum(unlike * (7 + 45 * (clarity * fresh) ** 2), -4))


def absence_costs(lost: Sequence[Track], sighting: Sighting, time: float) -> Array:
    """For each lost track, which has been moved on to now: that it comes back as this sighting."""
    fresh = freshness(time - np.array([track.last_seen for track in lost]))
    # Someone last seen at the edge has probably left. And a face is seen while it comes nearer, seldom as it goes.
    left = np.array([track.latest.at_edge for track in lost]) * 2.5 * (1 - fresh)
    receded = 5 * np.maximum(np.array([track.latest.place[2] for track in lost]) - sighting.place[2] - 0.25, 0)
    moves = motion_costs(lost, sighting.place[None])[:, 0] + left + receded
    moves = np.where([track.placed for track in lost], moves, ANYWHERE)
    return np.asarray(moves + fresh * look_costs(lost, [sighting], time)[:, 0])


def identity_cost(earlier: Track, later: Track) -> float:
    """By two tracks' mean looks, which tell people apart less sharply, but for longer."""
    if not earlier.look.any():
        return 0.0
    weight = 6 + 14 * min(earlier.clearest.clarity, later.clearest.clarity)
    return float((_ALIKE - earlier.look @ later.look) * weight)


def freshness(gap: Array | float) -> Array:
    return np.asarray(np.exp(-np.maximum(gap - 0.1, 0) / _FRESH))
