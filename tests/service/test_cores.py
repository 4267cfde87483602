import pytest

from bestshot.service.cores import Cores
from bestshot.service.outcome import Outcome


@pytest.mark.parametrize(
    ("count", "sizes", "expected"),
    [
        (2, [10], [2]),
        (2, [10, 10], [1, 1]),
        (2, [10, 60], [1, 2]),
        (6, [10, 10], [3, 3]),
        (64, [10], [4]),
        (-3, [0], [1]),
    ],
)
def test_files_that_start_together_share_the_cores(count, sizes, expected):
    cores = Cores(count)
    cores.expect(sum(sizes))
    assert [cores.share(size, Outcome("")) for size in sizes] == expected


def test_the_last_file_takes_the_cores_of_those_that_are_ending():
    cores, first, second = Cores(2), Outcome(""), Outcome("")
    cores.expect(30)
    assert [cores.share(10, first), cores.share(10, second)] == [1, 1]
    first.done, second.done = 1, 0.9
    assert cores.share(10, Outcome("")) == 2
