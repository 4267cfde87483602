import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestshot.identity.embedding import Embedding, Face
from bestshot.tracking.matching import MatchingTracker
from bestshot.tracking.motion import Motion
from bestshot.tracking.observation import Observation
from bestshot.tracking.parameters import Parameters

APPEARANCES = np.eye(8)
CALIBRATION = {"odds": -6, "odds_by_cosine": 12, "odds_by_quality": 0, "odds_by_both": 0, "least_quality": 0}


def observation(x, y=100, person=0, confident=True):
    return Observation(
        np.array([x, y, np.log(60)]),
        APPEARANCES[person],
        0.7,
        float(confident),
        confident,
        Face(lambda: Embedding(APPEARANCES[person], 0.8, CALIBRATION)),
    )


def run(steps):
    """The final track of each observation of each (time, observations)."""
    tracker, owners = MatchingTracker(Parameters()), []
    for time, observations in steps:
        owners.append(tracker.update(observations, time))
        tracker.rejoin(time)
        tracker.expire(time)
    tracker.rejoin(np.inf)
    return [[track and track.whole() for track in tracks] for tracks in owners]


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
        (time, [observation(x, 100, *rest) for x, *rest in faces])
        for time, (_, faces) in zip(times, frames, strict=True)
    ]
    for tracks, (_, observations) in zip(run(steps), steps, strict=True):
        assert len(set(tracks) - {None}) == sum(track is not None for track in tracks)
        assert all(track for track, seen in zip(tracks, observations, strict=True) if seen.confident)


@given(st.sampled_from([5, 10, 30]), st.floats(-240, 240), st.integers(1, 5), st.randoms())
def test_walkers_keep_their_tracks_at_any_rate_and_in_any_order(fps, speed, people, random):
    steps = [
        (n / fps, [observation(speed * n / fps, 150 * person, person) for person in range(people)])
        for n in range(2 * fps)
    ]
    for _, observations in steps:
        random.shuffle(observations)
    assert count(steps) == people


@pytest.mark.parametrize(("gap", "person", "tracks"), [(2, 0, 1), (2, 1, 2), (4, 0, 2), (0, 1, 2)])
def test_only_the_same_face_rejoins_and_only_within_the_gap(gap, person, tracks):
    before = [(n / 10, [observation(3 * n)]) for n in range(10)]
    hidden = [(n / 10, []) for n in range(10, 10 + 10 * gap)]
    assert (
        count(before + hidden + [(n / 10 + gap, [observation(3 * n, person=person)]) for n in range(10, 20)]) == tracks
    )


def test_when_two_lost_faces_fit_equally_neither_is_merged():
    together = [(n / 10, [observation(0), observation(100)]) for n in range(10)]
    assert count([*together, (1, []), *((2 + n / 10, [observation(50)]) for n in range(10))]) == 3


def test_weak_observations_keep_a_track_but_start_none():
    owners = run([(n / 10, [observation(0, confident=n == 0), observation(500, confident=False)]) for n in range(50)])
    assert owners[-1] == [owners[0][0], None]


@given(st.lists(st.floats(0.01, 1), min_size=1, max_size=8))
def test_a_prediction_does_not_depend_on_how_the_time_is_divided(steps):
    at_once, stepwise = (Motion(observation(0).position, 0, Parameters()) for _ in range(2))
    for motion, times in ((at_once, [sum(steps)]), (stepwise, np.cumsum(steps))):
        motion.predict(0.001)
        motion.correct(observation(5).position)
        for time in times:
            motion.predict(time)
    assert stepwise.position == pytest.approx(at_once.position) and stepwise.spread == pytest.approx(at_once.spread)


def test_a_hundred_thousand_short_tracks_leave_nothing_behind():
    tracker, ended, most = MatchingTracker(Parameters(max_gap=0.2)), 0, 0
    faces = [observation(1000 * place) for place in range(100)]
    for time in range(1000):
        tracker.update(faces, time)
        most = max(most, len(tracker.tracks))
        ended += len(tracker.expire(time + 0.5))
    assert (ended, most, tracker.tracks) == (100_000, 100, [])


@given(st.lists(st.tuples(st.floats(0.02, 1.5), st.lists(st.integers(0, 7), unique=True, max_size=3)), max_size=30))
def test_two_people_never_share_a_track_wherever_they_stand(frames):
    times = np.cumsum([gap for gap, _ in frames]).tolist()
    steps = [
        (time, [observation(90 * spot, 100, who) for spot, who in enumerate(people)])
        for time, (_, people) in zip(times, frames, strict=True)
    ]
    owners = {}
    for tracks, (_, people) in zip(run(steps), frames, strict=True):
        assert all(owners.setdefault(track, who) == who for track, who in zip(tracks, people, strict=True))


def test_a_steady_walker_is_embedded_only_now_and_then():
    steps = [(n / 10, [observation(3 * n)]) for n in range(100)]
    run(steps)
    embedded = ["embedding" in vars(each.face) for _, (each,) in steps]
    assert embedded[0] and sum(embedded) <= 6
