import numpy as np
import pytest

import bestshot
from bestshot.core.boxes import iou
from bestshot.detection.choose import load_detector
from bestshot.detection.yunet import FILE
from tests.tools import scene


@pytest.fixture
def models(shared, monkeypatch):
    monkeypatch.setenv("BESTSHOT_MODELS", str(shared / "models"))


@pytest.mark.parametrize("name", ["yunet", "scrfd"])
def test_other_detectors_find_the_same_people(clip, models, name):
    assert len(list(bestshot.select(clip, detector=name))) == 2


@pytest.mark.parametrize("name", ["yunet", "scrfd"])
def test_the_bundled_detector_agrees_with_others_on_each_image_of_a_batch(portraits, models, name):
    images = np.array([scene((portraits[0], 200, 180))[:350], scene((portraits[1], 450, 200))[:350]])
    found = zip(load_detector().detect(images[..., 1], 0.6), load_detector(name).detect(images, 0.6), strict=True)
    for ours, theirs in found:
        assert iou(ours.box_xywh, theirs.box_xywh).item() > 0.7
        assert np.abs(ours.landmarks_xy - theirs.landmarks_xy).max() < 8


def test_a_wrong_checksum_is_refused(tmp_path, monkeypatch):
    (tmp_path / FILE).write_bytes(b"something else")
    monkeypatch.setenv("BESTSHOT_MODELS", str(tmp_path))
    with pytest.raises(bestshot.SettingsError, match="wrong checksum"):
        load_detector("yunet")


def test_detections_check_their_shapes():
    with pytest.raises(ValueError, match=r"landmarks_xy must have the shape \(1, 5, 2\)"):
        bestshot.Detections([[0, 0, 5, 5]], landmarks_xy=[[1, 2]])
