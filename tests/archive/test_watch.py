import os
import signal
import threading
import time
from itertools import islice

import watchfiles

from bestshot.archive import watch
from tests.archive.recorder import EVERYONE, NAMED, people
from tests.tools import Running, stored, wait_for, webhook


def test_new_files_are_read_when_they_are_whole_and_delivered(recorder, tmp_path):
    out = recorder.folder / "shots"
    recorder.export(0, 6)
    with (
        webhook() as (address, delivered),
        Running("run", recorder.folder, *NAMED, "--watch", "-o", out, "--json", "--webhook", address) as run,
    ):
        wait_for(lambda: len(delivered) == 4)
        content = (path := recorder.export(6, 15, ".partial.mp4")).read_bytes()
        with path.with_name("20260501_080013.mp4").open("wb", buffering=0) as file:
            file.write(content[:20_000])
            time.sleep(3)
            file.write(content[20_000:])
        wait_for(lambda: len({event["id"] for event in delivered}) == 6)
        recorder.export(15, 30), recorder.export(0, 1, "stray.mp4")
        wait_for(lambda: len({event["id"] for event in delivered}) == 10 and run.said("stray.mp4: its name holds no"))
        assert run.end(signal.SIGTERM) == 0 and not run.said("index") and run.said("10 visits in 30 s")
    assert people(out) == EVERYONE
    assert {event["id"]: event["revision"] for event in delivered} == {s["id"]: s["revision"] for s in stored(out)}


def test_a_share_that_tells_nobody_of_changes_is_listed(recorder, monkeypatch, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    real = watchfiles.watch
    monkeypatch.setattr(watchfiles, "watch", lambda *roots, **options: real(elsewhere, **options))
    monkeypatch.setattr(watch, "_LEAST_SWEEP_PAUSE", 0.1)
    monkeypatch.setattr(watch, "_SETTLED", 0.3)
    os.utime(old := recorder.export(0, 1), (0, 0))
    batches = watch.Watcher([recorder.folder], threading.Event()).batches()
    assert next(batches) == {old}
    new = recorder.export(1, 2, "tuesday/a.ts")
    assert next(filter(None, islice(batches, 20))) == {new}
