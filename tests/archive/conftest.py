import pytest

from bestshot import Selector
from tests.archive.recorder import Recorder, encoded, street


@pytest.fixture(scope="session")
def footage(strangers, tmp_path_factory):
    return encoded(street(strangers[:10]), tmp_path_factory.mktemp("street") / "street.ts")


@pytest.fixture
def recorder(footage, tmp_path):
    return Recorder(footage, tmp_path / "cctv")


@pytest.fixture
def decoded(monkeypatch):
    """The name of the file of each frame that is analysed."""
    names, update = [], Selector.update

    def counting(self, frame, *arguments, **options):
        names.append(frame.place.path.name)
        return update(self, frame, *arguments, **options)

    monkeypatch.setattr(Selector, "update", counting)
    return names
