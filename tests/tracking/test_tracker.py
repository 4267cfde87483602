import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestshot.tracking import kalman
from bestshot.tracking.motion import Motion
from bestshot.tracking.track import Sighting
from bestshot.tracking.tracker import Tracker

LOOKS = np.eye(8)


def sighting(x, y=100, person=0, sure=True):
    return Sighting(np.array([x, y, np.log(60)]), LOOKS[person], 0.7, float(sure), sure)


def root(track):
    return root(track.part_of) if track.part_of else track


def run(steps):
    """The final track of each sighting of each (time, sightings)."""
    tracker, owners = Tracker(3, 1), []
    for time, sightings in steps:
        owners.append(tracker.update(tracker.followed(time), sightings, time))
        tracker.rejoin(time)
        tracker.expire(time)
    tracker.rejoin(np.inf)
    return [[track and root(track) for track in tracks] for tracks in owners]


def count(steps):
    return len({track for tracks in run(steps) for track in tracks} - {None})


@given(
    st.lists(
        st.tuples(
            st.floats(0.02, 1.5), st.lists(st.tuples(st.floats(0, 300), st.integers(0, 1), st.booleans()), max_size=4)
        ),
        max_size=25,
    )
)
def test_faces_seen_together_are_never_one_track(frames):
    times = np.cumsum([gap for gap, _ in frames]).tolist()
    steps = [
        (time, [sighting(x, 100, *rest) for x, *rest in faces]) for time, (_, faces) in zip(times, frames, strict=True)
    ]
    for tracks, (_, sightings) in zip(run(steps), steps, strict=True):
        assert len(set(tracks) - {None}) == sum(track is not None for track in tracks)
        assert all(track for track, seen in zip(tracks, sightings, strict=True) if seen.sure)


@given(st.sampled_from([5, 10, 30]), st.floats(-240, 240), st.integers(1, 5), st.randoms())
def test_walkers_keep_their_tracks_at_any_rate_and_in_any_order(fps, speed, people, random):
    steps = [
        (n / fps, [sighting(speed * n / fps, 150 * person, person) for person in range(people)]) for n in range(2 * fps)
    ]
    for _, sightings in steps:
        random.shuffle(sightings)
    assert count(steps) == people


@pytest.mark.parametrize(("gap", "person", "tracks"), [(2, 0, 1), (2, 1, 2), (4, 0, 2), (0, 1, 2)])
def test_only_the_same_face_rejoins_and_only_within_the_gap(gap, person, tracks):
    before = [(n / 10, [sighting(3 * n)]) for n in range(10)]
    hidden = [(n / 10, []) for n in range(10, 10 + 10 * gap)]
    assert count(before + hidden + [(n / 10 + gap, [sighting(3 * n, person=person)]) for n in range(10, 20)]) == tracks


def test_when_two_lost_faces_fit_equally_neither_is_merged():
    together = [(n / 10, [sighting(0), sighting(100)]) for n in range(10)]
    assert count([*together, (1, []), *((2 + n / 10, [sighting(50)]) for n in range(10))]) == 3


def test_weak_sightings_keep_a_track_but_start_none():
    owners = run([(n / 10, [sighting(0, sure=n == 0), sighting(500, sure=False)]) for n in range(50)])
    assert owners[-1] == [owners[0][0], None]


@given(st.lists(st.floats(0.01, 1), min_size=1, max_size=8))
def test_a_prediction_does_not_depend_on_how_the_time_is_divided(steps):
    at_once, stepwise = (Motion(sighting(0).place, 0, 1) for _ in range(2))
    for motion, times in ((at_once, [sum(steps)]), (stepwise, np.cumsum(steps))):
        motion.predict(0.001)
        motion.correct(sighting(5).place)
        for time in times:
            motion.predict(time)
    assert stepwise.place == pytest.approx(at_once.place) and stepwise.spread == pytest.approx(at_once.spread)


def test_a_hundred_thousand_short_tracks_leave_nothing_behind():
    tracker, ended, most = Tracker(0.2, 1), 0, 0
    faces = [sighting(1000 * place) for place in range(100)]
    for time in range(1000):
        tracker.update(tracker.followed(time), faces, time)
        most = max(most, len(tracker.tracks))
        ended += len(tracker.expire(time + 0.5))
    assert (ended, most, tracker.tracks) == (100_000, 100, [])


def test_filterpy_is_whole_for_the_users_own_program():
    from filterpy.kalman import update

    step = (np.array([1.0, 2.0]), np.eye(2), np.array([3.0]), np.eye(1), np.eye(1, 2))
    state, *_, likelihood = update(*step, return_all=True)
    assert kalman.update(*step)[0].tolist() == state.tolist() == [2, 2] and likelihood < 0
