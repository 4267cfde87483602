from dataclasses import replace

import pytest

import bestshot
from bestshot.core.pixels import as_grey
from bestshot.inference.manifest import MANIFEST
from bestshot.pipeline.models import load_models
from bestshot.pipeline.stills import assess
from bestshot.training import degrade
from tests.tools import on_a_wall


def wall(portrait, blur):
    image = on_a_wall()
    image[50:300, 200:400] = degrade.defocus(portrait, blur)
    return image


def shot_of(frames, **options):
    selector = bestshot.Selector(**options)
    (shot,) = [shot for n, frame in enumerate(frames) for shot in selector.update(frame, n / 10)] + selector.flush()
    return shot


def test_it_was_fitted_for_the_shipped_networks():
    regression = load_models(bestshot.Settings()).opinion.regression
    assert regression.fitted_for == [MANIFEST["ranker-int8"].label, MANIFEST["recogniser"].label]


def test_a_shot_and_a_still_get_the_same_quality(portraits):
    frames, models = [wall(portraits[0], blur) for blur in (3, 2.5, 2, 0.3, 1.5, 2)], load_models(bestshot.Settings())
    shot = shot_of(frames, keep_frames=6)
    assert shot.frame == 3 and "opinion" in shot.weights
    for picture in (shot, *shot.kept):
        both, alone = (
            assess(each, as_grey(frames[picture.frame]), picture.landmarks, False).quality
            for each in (models, replace(models, opinion=None))
        )
        assert picture.quality == pytest.approx(both) and both != pytest.approx(alone)


def test_a_ranker_of_ones_own_decides_alone(portraits):
    frames, model = [wall(portraits[0], 0.3)] * 3, MANIFEST["ranker-int8"].path()
    shot = shot_of(frames, model=model)
    (first,) = load_models(bestshot.Settings()).ranker.assess(as_grey(frames[0]), shot.landmarks[None])
    assert shot.quality == pytest.approx(first.quality) and "opinion" not in shot.weights


class Contrary:
    """A second opinion that prefers whatever the ranker thinks less of."""

    def __init__(self, reach):
        self.reach, self.asked = reach, 0

    def __call__(self, first, forecast, features):
        self.asked += 1
        return 100 - first.quality


@pytest.mark.parametrize(("reach", "chosen"), [(0, 0), (100, 5)])
def test_it_chooses_among_the_faces_within_reach(portraits, reach, chosen):
    frames = [wall(portraits[0], 0.3)] * 5 + [wall(portraits[0], 1.6)] * 5
    models = replace(load_models(bestshot.Settings()), opinion=Contrary(reach))
    assert chosen <= shot_of(frames, models=models).frame < chosen + 5


def test_few_of_the_faces_of_someone_who_comes_near_are_judged(portraits):
    frames = [wall(portraits[0], 3 - number / 15) for number in range(30)]
    models = replace(load_models(bestshot.Settings()), opinion=Contrary(100))
    shot_of(frames, models=models)
    assert 2 <= models.opinion.asked < 15
