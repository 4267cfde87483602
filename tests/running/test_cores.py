import pytest

from bestshot.running.run import cores_for


@pytest.mark.parametrize(
    ("size", "left", "cores", "expected"),
    [(10, 10, 2, 2), (10, 20, 2, 1), (10, 500, 2, 1), (60, 70, 2, 2), (10, 20, 6, 3), (10, 10, 64, 4), (0, 0, -3, 1)],
)
def test_a_file_gets_its_share_of_the_cores(size, left, cores, expected):
    assert cores_for(size, left, cores) == expected
