"""A live camera: connects for ever, and gives the newest frames when analysis cannot keep up."""

import logging
import re
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import av
from av.container import InputContainer

from bestshot.config.addresses import Address
from bestshot.config.settings import Settings
from bestshot.core.errors import BestshotError, SettingsError
from bestshot.video.decoder import Decoder, open_container, video_streams
from bestshot.video.source import TimedFrame
from bestshot.video.timeline import LiveClock

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_DEVICES = ("/dev/video", "/dev/v4l/")
_LONGEST_PAUSE = 3.0
_LOGIN_PAUSES = (60, 300, 1800)
"""Seconds between tries with a refused password. Cameras lock an account after about five quick failures."""
_ANALYSIS_LAG = 0.3
"""Frames that have waited longer are decoded, but not analysed."""
_DECODING_LAG = 0.8
"""Packets that have waited longer are dropped, up to the next key frame."""
_QUEUED_PACKETS = 600

log = logging.getLogger(__name__)


def is_camera(text: str) -> bool:
    return text.startswith(_DEVICES) or bool(re.match(r"\s*([a-z][a-z0-9+]+://|\$\{)", text, re.I))


def camera_address(text: str, password: str | None = None) -> Address | str:
    return text if text.startswith(_DEVICES) else Address.parse(text, _SCHEMES, password)


@dataclass
class CameraStatus:
    up: bool = False
    error: str | None = None
    frames: int = 0
    analysed: int = 0
    skipped: int = 0
    """Frames passed over because of overload."""
    damaged: int = 0
    reconnections: int = 0
    lag: float = 0.0
    """Seconds from the latest frame's arrival until it was dealt with."""


@dataclass(frozen=True, slots=True)
class _Arrival:
    decoder: Decoder
    packet: av.Packet[Any]
    at: float


class Camera:
    """A live `Source`."""

    def __init__(self, name: str, address: Address | str, settings: Settings, stop: threading.Event) -> None:
        """`address` is a URL, or the path of a Video4Linux device."""
        if settings.ca_file and not settings.ca_file.is_file():
            raise SettingsError(f"ca_file: {settings.ca_file}: no such file")
        self._name, self._address, self._settings, self._stop = name, address, settings, stop
        self._arrivals: deque[_Arrival] = deque()
        self._arrived = threading.Event()
        self._clock = LiveClock()
        self._overflowed = 0
        self.status = CameraStatus()
        self.time = 0.0
        """The latest frame's."""

    def recorded_at(self, seconds: float, /) -> datetime:
        return datetime.fromtimestamp(time.time() - time.monotonic() + self._clock.monotonic_of(seconds), UTC)

    def segment_at(self, time: float) -> None:
        return None

    def set_idle(self, idle: bool) -> None:
        """A camera is always decoded in full, as catching up would delay its first event."""

    def frames(self) -> Iterator[TimedFrame]:
        """Frames with their times until `stop` is set, and None with the time whenever no frame is due."""
        threading.Thread(target=self._receive, name=f"receive {self._name}", daemon=True).start()
        status, decoder, dropping, overflowed, analysed_at = self.status, None, False, 0, 0.0
        while not self._stop.is_set():
            self._arrived.clear()
            if not self._arrivals:
                if not self._arrived.wait(0.2):
                    status.lag = 0.0
                    yield TimedFrame(None, self._clock.now(time.monotonic()), status.frames)
                continue
            arrival = self._arrivals.popleft()
            waited = time.monotonic() - arrival.at
            if arrival.decoder is not decoder:
                decoder, dropping = arrival.decoder, False
                self._clock.reconnected()
            lost, overflowed = self._overflowed - overflowed, self._overflowed
            if arrival.packet.is_keyframe:
                dropping = waited > _DECODING_LAG and any(later.packet.is_keyframe for later in self._arrivals.copy())
            else:
                dropping = dropping or lost > 0 or waited > _DECODING_LAG
            status.frames, status.skipped = status.frames + lost + dropping, status.skipped + lost + dropping
            for frame, stamp in () if dropping else decoder.decode(arrival.packet):
                invented = decoder.codec == "mjpeg" and str(self._address).startswith("http")  # always 25 a second
                self.time = self._clock.time_of(None if invented else stamp, arrival.at)
                status.frames, status.damaged = status.frames + 1, status.damaged + frame.damaged
                if waited > _ANALYSIS_LAG and time.monotonic() - analysed_at < 1:
                    status.skipped += 1
                else:
                    yield TimedFrame(frame, self.time, status.frames - 1)
                    analysed_at = time.monotonic()
                status.lag = time.monotonic() - arrival.at

    def _receive(self) -> None:
        passwords = deque(self._address.passwords if isinstance(self._address, Address) else [""])
        failures = refusals = 0
        while not self._stop.is_set():
            began = time.monotonic()
            try:
                with self._open(passwords[0]) as container:
                    self._read(container)
                cause = "the stream ended"
            except av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError:
                rounds, untried = divmod(refusals + 1, len(passwords))
                refusals += 1
                passwords.rotate()
                pause = 1 if untried else _LOGIN_PAUSES[min(rounds, len(_LOGIN_PAUSES)) - 1]
                if not untried:
                    self._fail(f"wrong user name or password; the next try is in {pause // 60} min")
                self._stop.wait(pause)
                continue
            except av.error.ExitError:
                cause = f"no video for {self._settings.timeout:g} s"
            except av.FFmpegError as error:
                # The exception's own text holds the URL with its password. And RTSP reports a timeout as bad data.
                silent = not self.status.up and time.monotonic() - began >= self._settings.timeout
                cause = f"no answer for {self._settings.timeout:g} s" if silent else str(error.strerror)
            except BestshotError as error:
                cause = str(error)
            except Exception as error:  # whatever a camera sends, this thread must live on
                cause = f"unusable answer ({type(error).__name__})"
            if self.status.up:
                failures = refusals = 0
                passwords = deque([passwords[0]])
            self._fail(f"{cause}; trying again")
            self._stop.wait(min(0.25 * 2 ** min(failures, 8), _LONGEST_PAUSE))
            failures += 1

    def _open(self, password: str) -> InputContainer:
        address, settings = self._address, self._settings
        options = {"analyzeduration": "300000", "fpsprobesize": "0"}
        timeout = (settings.timeout, settings.timeout)
        if isinstance(address, str):
            return open_container(address, settings.device, options, format="v4l2", timeout=timeout)
        options |= {"tls_verify": str(int(settings.verify_tls)), "protocol_whitelist": "http,https,tcp,tls,udp,rtp"}
        if settings.ca_file:
            options["ca_file"] = str(settings.ca_file)
        if address.scheme.startswith("rtsp"):
            options |= {"rtsp_transport": settings.transport, "allowed_media_types": "video"}
        else:  # no playlists and no redirects, which would name other addresses
            options |= {"format_whitelist": "mpjpeg,mjpeg,jpeg_pipe,mpegts,flv", "max_redirects": "0"}
            options["http_proxy"] = "none"  # or the environment's would get the password
        return open_container(address.url(password), settings.device, options, timeout=timeout)

    def _read(self, container: InputContainer) -> None:
        decoder = Decoder(video_streams(container)[0], live=True, as_stored=self._settings.rotate is not None)
        for packet in container.demux(decoder.stream):
            if self._stop.is_set() or not packet.size:
                return
            if not self.status.up:
                log.info("%s: connected", self._name)
                self.status.reconnections += self.status.frames > 0
                self.status.up, self.status.error = True, None
            if len(self._arrivals) < _QUEUED_PACKETS:
                self._arrivals.append(_Arrival(decoder, packet, time.monotonic()))
            else:
                self._overflowed += 1
            self._arrived.set()

    def _fail(self, cause: str) -> None:
        if cause != self.status.error and not self._stop.is_set():
            log.warning("%s: %s", self._name, cause)
        self.status.up, self.status.error = False, cause
