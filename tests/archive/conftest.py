import pytest

from tests.archive.recorder import Recorder, encoded, street


@pytest.fixture(scope="session")
def footage(strangers, tmp_path_factory):
    return encoded(street(strangers[:10]), tmp_path_factory.mktemp("street") / "street.ts")


@pytest.fixture
def recorder(footage, tmp_path):
    return Recorder(footage, tmp_path / "cctv")
