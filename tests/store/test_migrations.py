"""What a release stored opens whole."""

import json
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from bestshot.store import migrate
from bestshot.store.store import Store
from tests.tools import ffmpeg, rows, stored, webhook

FIRST = Path(__file__).with_name("format-1")
TABLES = ("shots", "images", "outbox", "marks")


@pytest.fixture
def old(tmp_path, monkeypatch):
    shutil.copytree(FIRST, tmp_path / "site")
    monkeypatch.chdir(tmp_path / "site")
    assert rows(Path("shots"), "PRAGMA user_version") == [(1,)]
    return Path("shots")


def contents(folder):
    embeddings = rows(folder, "SELECT shot_id, recogniser, person, vector FROM embeddings")
    images = {path: path.read_bytes() for path in folder.rglob("*.jpg")}
    return [rows(folder, f"SELECT * FROM {table}") for table in TABLES] + [embeddings, images]


def test_records_labels_embeddings_and_images_are_unchanged(cli, old):
    before = contents(old)
    assert all(before) and cli("export", old, "--format", "jsonl").out == (FIRST / "shots.jsonl").read_text()
    assert cli("export", old, "--format", "tracks", "-o", "tracks").status == 0
    assert Path("tracks/labels.csv").read_text() == (FIRST / "labels.csv").read_text()
    assert contents(old) == before and rows(old, "PRAGMA user_version") == [(migrate.FORMAT,)]


def test_its_shots_can_be_filtered_and_packed(cli, old):
    assert cli("export", old, "-o", "case.zip", "--min-quality", 1).status == 0
    assert sum(name.startswith("clips/") for name in zipfile.ZipFile("case.zip").namelist()) == 4


def test_its_sources_are_not_read_again_and_its_waiting_events_go_out(cli, old):
    with webhook() as (address, events):
        said = cli("run", "lobby.mp4", "segments", "--join", "-o", old, "--webhook", address).out
    records = [json.loads(line) for line in (FIRST / "shots.jsonl").read_text().splitlines()]
    assert said.count("already done") == 2 and [event["id"] for event in events] == [r["id"] for r in records[:2]]


def test_it_can_be_grouped_anew_beside_its_own_embeddings(cli, old):
    before = rows(old, "SELECT shot_id, recogniser, person, vector FROM embeddings")
    assert "4 visits by 2 people" in cli("people", old).out
    assert rows(old, "SELECT shot_id, recogniser, person, vector FROM embeddings ORDER BY id")[:4] == before


def test_a_migration_that_fails_halfway_changes_nothing(cli, old, tmp_path, monkeypatch):
    before, broken = contents(old), tmp_path / "broken.sql"
    broken.write_text("DELETE FROM marks; DROP TABLE outbox; SELECT 1 FROM nowhere;")
    with monkeypatch.context() as patch:
        patch.setattr(migrate, "_SCRIPTS", [None, broken])
        assert "no such table: nowhere" in cli("export", old).err
    assert contents(old) == before and rows(old, "PRAGMA user_version") == [(1,)]
    assert cli("export", old).status == 0


def test_a_migrated_store_has_the_schema_of_a_new_one(old, tmp_path):
    with Store(old), Store(tmp_path / "new", create=True):
        schema = "SELECT name, sql FROM sqlite_master ORDER BY name"
        assert rows(old, schema) == rows(tmp_path / "new", schema)


def test_another_programs_database_is_left_alone(cli, clip, out):
    out.mkdir()
    sqlite3.connect(out / "shots.db").execute("CREATE TABLE theirs (x)").connection.close()
    assert "made by something else" in cli("run", clip, "-o", out).err
    assert rows(out, "SELECT name FROM sqlite_master") == [("theirs",)]


def exported(cli, folder):
    return cli("export", folder, "--format", "jsonl").out


@pytest.mark.parametrize("change", ["added", "older", "removed"])
def test_its_joined_source_goes_on_where_it_ended(cli, old, change):
    first, second = sorted(Path("segments").iterdir())
    name = "20260501_080000.mp4" if change == "older" else "20260501_100000.mp4"
    ffmpeg("-i", "lobby.mp4", "-t", 2.5, Path("segments", name))
    if change == "removed":
        first.unlink()
    result = cli("run", "segments", "--join", "--name-time", "%Y%m%d_%H%M%S", "--timezone", "UTC", "-o", old)
    assert result.status == 0 and "1 new visit in 2 s of new video, 3 in all" in result.out and second.exists()
    assert exported(cli, old).startswith((FIRST / "shots.jsonl").read_text())


def test_what_is_deleted_before_its_files_are_seen_again_stays_deleted(cli, old):
    with Store(old) as store:
        store.shots.delete([store.shots.ids()[-1]])
    assert cli("run", "segments", "--join", "-o", old, "--replace").status == 0
    assert [shot["source"] for shot in stored(old)].count("segments") == 1


@pytest.mark.parametrize("steps", [20, 400, 900, 1300])
def test_a_migration_that_is_killed_halfway_is_finished_later(cli, old, steps):
    """The process is killed from within SQLite, after that many of its instructions in the last script."""
    before = contents(old)
    program = f"""if True:
        import os, sqlite3
        from bestshot.store import migrate
        connection = sqlite3.connect("shots/shots.db", isolation_level=None)
        scripts, migrate._SCRIPTS = migrate._SCRIPTS, migrate._SCRIPTS[:-1]
        migrate.migrate(connection)
        migrate._SCRIPTS, left = scripts, iter(range({steps}))
        connection.set_progress_handler(lambda: next(left, None) is None and os.kill(os.getpid(), 9), 1)
        migrate.migrate(connection)"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -9
    assert exported(cli, old) == (FIRST / "shots.jsonl").read_text() and contents(old) == before
    assert rows(old, "SELECT count(*) FROM footprints") == [(4,)]
