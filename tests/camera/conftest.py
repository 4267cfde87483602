import base64
import hashlib

import pytest

from eval.rtsp import RtspServer
from tests.camera.tools import AWKWARD, LONG
from tests.tools import ffmpeg, program


@pytest.fixture(scope="session")
def stream(clip, tmp_path_factory):
    """Two seconds of one person, then one of nobody, encoded as a camera would."""
    path = tmp_path_factory.mktemp("stream") / "stream.mp4"
    ffmpeg(
        "-i", clip, "-vf", "trim=0.4:2.4,setpts=PTS-STARTPTS,tpad=stop_duration=1:color=gray", "-bf", 0, "-g", 10, path
    )
    return path


@pytest.fixture
def server(tmp_path):
    program("mediamtx")
    digests = {
        user: hashlib.sha256(password.encode()).digest() for user, password in (("awkward", AWKWARD), ("long", LONG))
    }
    with RtspServer(
        tmp_path, {user: f"sha256:{base64.b64encode(each).decode()}" for user, each in digests.items()}
    ) as server:
        yield server
