import subprocess
import sys

import pytest

from bestshot.config.site import Retention
from bestshot.store.store import Store
from tests.tools import program, rows, stored, webhook


def age(folder):
    rows(folder, "UPDATE shots SET stored_at = stored_at - 10 * 86400")


def test_shots_whose_receiver_is_gone_expire_and_are_counted(cli, clip, out):
    with webhook(lambda event: 400) as (address, _):
        cli("run", clip, "-o", out, "--webhook", address, "--save-video")
    rows(out, "UPDATE outbox SET rejected = NULL WHERE seq = 1")
    age(out)
    with Store(out, receivers={"webhook": ["final"]}) as store:
        assert store.enforce(Retention(days=1)).shots == 1
    said = cli("run", clip, "-o", out, "--keep-days", 1).out
    assert "Retention deleted 1 old shot, 1 of them undelivered" in said and not list(out.glob("lobby*"))
    assert cli("run", clip, "-o", out, "--replace").status == 0 and not stored(out)


def test_an_open_shot_expires_only_if_its_camera_does_not_run(filled):
    rows(filled, "UPDATE shots SET event = 'early'")
    age(filled)
    with Store(filled) as store:
        with store.claim(rows(filled, "SELECT key FROM sources")[0][0]):
            assert store.enforce(Retention(days=1)).shots == 0
        assert store.enforce(Retention(days=1)).shots == 2


@pytest.mark.parametrize("held_open", [False, True], ids=["at a restart", "beside another process"])
def test_a_full_disk_is_freed(cli, clip, filled, tmp_path, held_open):
    age(filled)
    (disk := tmp_path / "disk").mkdir()
    hold = "import sqlite3, time; c = sqlite3.connect('out/shots.db'); c.execute('SELECT 1 FROM shots'); time.sleep(30)"
    script = f"""mount -t tmpfs -o size=2m none {disk} && cd {disk} && cp -a {filled} out || exit 77
        {f'{sys.executable} -c "{hold}" > /dev/null 2>&1 & sleep 1' * held_open}
        cat /dev/zero > filler 2> /dev/null
        {sys.executable} -m bestshot run {clip} -o out --keep-days 1; status=$?
        find out -name '*.jpg' | wc -l; kill $! 2> /dev/null; exit $status"""
    result = subprocess.run([program("unshare"), "-rm", "sh", "-c", script], capture_output=True, text=True)
    if result.returncode == 77 or "unshare" in result.stderr:
        pytest.skip("no file system can be mounted here")
    assert result.returncode == 0, result.stderr
    assert "Retention deleted 2 old shots" in result.stdout and result.stdout.split()[-1] == "0"
