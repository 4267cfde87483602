from bestshot.store.store import Store
from tests.tools import rows, stored


def test_a_deferred_event_holds_up_its_own_visit_and_no_other(filled):
    first, second = stored(filled)
    with Store(filled, receivers={"webhook": ["final"]}) as store:
        for record in (first | {"revision": 1}, first | {"revision": 2}, second):
            store.outbox.post(record)
        store.outbox.defer(store.outbox.next("webhook"))
        following = store.outbox.next("webhook")
        store.outbox.remove(following)
        assert following.record == second and store.outbox.next("webhook") is None


def test_a_row_cannot_reach_a_file_outside_the_folder(filled, tmp_path):
    (tmp_path / "private.jpg").write_bytes(b"theirs")
    shot = stored(filled)[0]
    rows(filled, "INSERT INTO images VALUES ('../private.jpg', 'key', ?, 6)", shot["id"])
    with Store(filled) as store:
        assert store.images.file(shot["face"]) and store.images.file("../private.jpg") is None
        store.shots.delete([shot["id"]])
    assert (tmp_path / "private.jpg").exists() and not (filled / shot["face"]).exists()


def test_what_is_written_in_an_open_folder_is_private(cli, clip, out):
    out.mkdir(0o755)
    assert cli("run", clip, "-o", out, "--save-tracks").status == 0
    assert len(list(out.iterdir())) == 3 and not any(path.stat().st_mode & 0o077 for path in out.iterdir())


def test_a_deleted_shot_leaves_no_trace_while_another_process_has_the_store_open(cli, clip, out):
    with Store(out, create=True) as store:
        doomed, kept = cli("run", clip, "-o", out, "--people", "--json").records
        store.shots.delete([doomed["id"]])
        everything = b"".join(path.read_bytes() for path in out.glob("shots.db*"))
    assert str(kept["quality"]).encode() in everything and str(doomed["quality"]).encode() not in everything


def test_a_killed_runs_partial_video_is_cleared(cli, clip, filled):
    partial = filled / stored(filled)[0]["face"].split("/")[0] / ".0123abcd.mp4"
    partial.touch()
    assert cli("run", clip, "-o", filled).status == 0 and not partial.exists()
