"""However a recording is cut and delivered, the visits are those of one clean run."""

import random
import time
from itertools import pairwise

import pytest

from tests.archive.recorder import NAMED, SECONDS, Recorder, assert_same_visits
from tests.tools import Running, rows, wait_for


def deliveries(rng, recorder, seconds):
    """Actions on the recorder's folder. After them all, it has had every moment."""
    cuts = [0, *sorted(rng.sample(range(1, seconds), rng.randint(3, 7))), seconds]
    stretches = list(pairwise(cuts))
    stretches += [(since := rng.randrange(seconds - 2), min(since + rng.randint(2, 9), seconds)) for _ in range(2)]
    stretches += [rng.choice(stretches)]
    rng.shuffle(stretches)
    for index, (since, until) in enumerate(stretches):
        name = f"%Y%m%d_%H%M%S-{index}.{rng.choice(['ts', 'ts', 'mp4', 'mkv'])}"
        path = recorder.export(since, until, name)
        content = path.read_bytes()
        if rng.random() < 0.5:
            if path.suffix == ".ts":
                path.write_bytes(content[: rng.randrange(len(content))])
            else:
                recorder.export(since, rng.randint(since + 1, until), name)
            yield
            path.write_bytes(content)
        if rng.random() < 0.7:
            yield


def kill_a_run(rng, folder, out):
    with Running("run", folder, *NAMED, "-o", out, "--json") as run:
        wait_for(lambda: run.out or run.process.poll() is not None)
        time.sleep(rng.random() / 20)


@pytest.mark.parametrize("seed", range(4))
def test_any_cutting_and_order(cli, footage, recorder, out, tmp_path, seed):
    rng, clean = random.Random(seed), Recorder(footage, tmp_path / "clean")
    clean.export(0, SECONDS)
    assert cli("run", clean.folder, *NAMED, "-o", tmp_path / "once").status == 0
    for step, _ in enumerate(deliveries(rng, recorder, SECONDS)):
        if step in (seed, 4):
            kill_a_run(rng, recorder.folder, out)
        else:
            cli("run", recorder.folder, *NAMED, "-o", out)
    assert cli("run", recorder.folder, *NAMED, "-o", out).status == 0
    assert_same_visits(out, tmp_path / "once")
    assert {out / path for (path,) in rows(out, "SELECT path FROM images")} == set(out.glob("*/*/*.jpg"))
