"""A real RTSP camera on loopback: MediaMTX, fed by ffmpeg. The tests and the camera benchmarks share it."""

import json
import socket
import subprocess
import time
from pathlib import Path
from typing import Any, Self

PASSWORD = "s3cr@t#pw"


class RtspServer:
    """Anyone on this machine may publish. `admin` may read with the password, and so may the users in `readers`."""

    def __init__(
        self,
        folder: Path,
        readers: dict[str, str] | None = None,
        certificate: tuple[Path, Path] | None = None,
        udp_only: bool = False,
    ) -> None:
        with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
            self.port, self.tls_port = first.getsockname()[1], second.getsockname()[1]
        users = [{"user": "any", "ips": ["127.0.0.1"], "permissions": [{"action": "publish"}]}] + [
            {"user": user, "pass": password, "permissions": [{"action": "read"}]}
            for user, password in ({"admin": PASSWORD} | (readers or {})).items()
        ]
        settings: dict[str, Any] = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
        settings |= {"logLevel": "error", "rtspAddress": f"127.0.0.1:{self.port}", "rtspTransports": ["tcp"]}
        settings |= {"authInternalUsers": users}
        if udp_only:
            settings |= {"rtspTransports": ["udp"], "rtpAddress": f"127.0.0.1:{self.port & ~1}"}
            settings["rtcpAddress"] = f"127.0.0.1:{self.port | 1}"
        self._transport = "udp" if udp_only else "tcp"
        if certificate:
            settings |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{self.tls_port}"}
            settings |= {"rtspServerCert": str(certificate[0]), "rtspServerKey": str(certificate[1])}
        self._file = folder / f"mediamtx-{self.port}.yml"
        self._settings = settings
        self._processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()

    def start(self, waiting: bool = False) -> Self:
        """With `waiting`, a reader who comes before the publisher is held until then, and so misses no frame."""
        paths = {"all_others": {"runOnDemand": "sleep 30", "runOnDemandStartTimeout": "15s"} if waiting else {}}
        self._file.write_text(json.dumps(self._settings | {"paths": paths}))
        self._processes.append(
            subprocess.Popen(["mediamtx", self._file], cwd=self._file.parent, stdout=subprocess.DEVNULL)
        )
        for _ in range(500):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return self
            time.sleep(0.02)
        raise RuntimeError("MediaMTX did not start")

    def kill(self) -> None:
        for process in self._processes:
            process.kill()
            process.wait()
        self._processes = []

    def publish(self, clip: Path, path: str = "door", loop: bool = True) -> subprocess.Popen[bytes]:
        """Send the clip at its own speed, as it is encoded."""
        source = ["-re", "-stream_loop", str(-int(loop)), "-i", str(clip), "-an", "-c", "copy"]
        target = ["-f", "rtsp", "-rtsp_transport", self._transport, f"rtsp://127.0.0.1:{self.port}/{path}"]
        self._processes.append(subprocess.Popen(["ffmpeg", "-v", "fatal", "-nostdin", *source, *target]))
        return self._processes[-1]

    def url(self, path: str = "door", login: str = f"admin:{PASSWORD}") -> str:
        return f"rtsp://{login}@127.0.0.1:{self.port}/{path}"
