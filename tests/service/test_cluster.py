"""Ray's head queries cloud metadata addresses, whatever it is told. So it gets a network with only loopback."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.tools import program


def test_a_ray_cluster_with_no_network(tmp_path):
    program("mediamtx")
    isolated = [program("unshare"), "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
    if subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("this system allows no network namespace")
    tests = [
        sys.executable,
        "-m",
        "pytest",
        "--no-skips",
        f"--basetemp={tmp_path}",
        Path(__file__).with_name("isolated_cluster.py"),
    ]
    script = f'{program("ip")} link set lo up && exec "$@"'
    result = subprocess.run([*isolated, "sh", "-c", script, "sh", *tests], capture_output=True, text=True, timeout=400)
    assert result.returncode == 0 and "3 passed" in result.stdout, result.stdout + result.stderr
