from bestshot.store.store import Store
from tests.tools import rows, stored


def test_a_deferred_event_holds_up_its_own_visit_and_no_other(filled):
    first, second = stored(filled)
    with Store(filled, receivers=["webhook"]) as store:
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
