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
    assert people(out) == EVERYONE and {shot["event"] for shot in stored(out)} == {"final"}
    assert sorted(event["id"] for event in run.events("final")) == sorted(shot["id"] for shot in stored(out))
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


def test_whoever_is_in_view_is_final_when_no_segment_comes_or_after_a_crash(cli, recorder, out):
    recorder.export(0, 2)
    with Running("run", recorder.folder, *NAMED, "--watch", "-o", out, "--json") as run:
        wait_for(lambda: run.events("final"))
        recorder.export(12, 20)
        wait_for(lambda: len(run.events("early")) == 3)
    assert [event["event"] for event in run.events()[:2]] == ["early", "final"]
    assert {event["event"] for event in cli("run", recorder.folder, *NAMED, "-o", out, "--json").records} == {"final"}
    assert people(out) == [0, 4, 5, 6] and {shot["event"] for shot in stored(out)} == {"final"}
