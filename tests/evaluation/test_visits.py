"""`bestshot eval --truth`, on a clip whose two people are where its own tracks say."""

import numpy as np
import pytest


@pytest.fixture
def tracks(cli, clip, out):
    cli("run", clip, "-o", out, "--save-tracks")
    return np.loadtxt(next(out.glob("*/tracks.txt")), delimiter=",")[:, :7]


@pytest.fixture
def judged(cli, clip, tmp_path):
    def run(rows, *flags):
        np.savetxt(tmp_path / "gt.txt", rows, "%g", ",")
        (record,) = cli("eval", clip, "--truth", tmp_path / "gt.txt", "--json", *flags).records
        return {name: record[name] for name in ("missed", "merged", "doubled", "unmatched") if record[name]}

    return run


def test_each_kind_of_fault_is_counted(judged, tracks):
    first, second = tracks[tracks[:, 1] == 1], tracks[tracks[:, 1] == 2]
    nobody = [[frame, 9, 0, 0, 40, 40, 1] for frame in (5, 6)]
    renamed, ignored = first.copy(), np.array(nobody) * [1, 1, 1, 1, 1, 1, 0]
    renamed[:10, 1] = 7
    assert judged(tracks) == judged([*tracks, *ignored]) == {}
    assert judged([*tracks, *nobody]) == {"missed": 1}
    assert judged([*renamed, *second]) == {"missed": 1, "merged": 1}
    assert judged(first) == {"unmatched": 1}
    assert judged([*first, *second * [1, 0.5, 1, 1, 1, 1, 1]]) == {"doubled": 1}
    assert judged(tracks, "--min-face", 200) == {"missed": 2}


def test_truth_without_ids_is_refused(cli, clip, tmp_path):
    (tmp_path / "gt.txt").write_text("1,-1,10,10,40,40,1\n")
    result = cli("eval", clip, "--truth", tmp_path / "gt.txt")
    assert result.status == 1 and "each with a person's id" in result.err
