"""A live camera as a source of frames. It gives the newest when analysis cannot keep up.

With a sub-stream, it rests while nobody is in view and nothing moves: the main stream's packets are kept, from a key
frame on, and not decoded. Movement wakes it, and it catches up from there.
"""

import math
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime

from bestshot.camera.feed import Feed
from bestshot.camera.link import Link
from bestshot.camera.source import CameraSource
from bestshot.camera.status import CameraStatus
from bestshot.camera.substream import Substream
from bestshot.config.settings import Settings
from bestshot.video.decoder import Decoder
from bestshot.video.frame import Frame
from bestshot.video.source import TimedFrame
from bestshot.video.timeline import LiveClock

KEPT_PACKETS, _KEPT_BYTES = 200, 32 << 20
"""A resting camera decodes what it has beyond either, which bounds its memory and the time that it takes to wake."""
_ANALYSIS_LAG = 0.3
"""Frames that have waited longer are decoded, but not analysed."""
_DECODING_LAG, _LONGEST_LAG = 0.8, 10
"""Packets are dropped once they have waited half the time between key frames, within these bounds."""
_TICK = 0.2
_AUDIT_INTERVAL = 20
"""A resting camera still gives a key frame this often, which shows whether the sub-stream can be trusted."""


class Camera:
    """A live `Source`."""

    def __init__(self, source: CameraSource, settings: Settings, stop: threading.Event) -> None:
        self._stop, self._arrived = stop, threading.Event()
        self.main = Feed(Link(source.name, source.address, settings, stop, self._main_arrived))
        self.substream: Substream | None = None
        if source.substream:
            link = Link(f"{source.name}, small", source.substream, settings, stop, self._arrived.set)
            self.substream = Substream(Feed(link), settings.min_face)
        self._clock = LiveClock()
        self._decoder: Decoder | None = None
        self._idle = self._resting = False
        self._number, self._unanalysed, self._rested = -1, 0, 0
        self._given_at = self._analysed_at = self._audited_at = self._lag = 0.0
        self._dropped_at: float | None = None
        self._excused = 0.0
        """The part of the lag that comes from having rested."""
        self.latest: Frame | None = None
        self.time = 0.0
        """How far the video has come."""

    @property
    def status(self) -> CameraStatus:
        link, small = self.main.link, self.substream
        return CameraStatus(
            up=link.up,
            error=link.error,
            frames=link.packets,
            skipped=self.main.dropped + self._unanalysed,
            damaged=self.main.damaged,
            reconnections=link.reconnections,
            lag=self._lag,
            idle=self._rested,
            substream_up=small.up if small else None,
            substream_error=small.error if small else None,
        )

    def recorded_at(self, seconds: float, /) -> datetime:
        return datetime.fromtimestamp(time.time() - time.monotonic() + self._clock.monotonic_of(seconds), UTC)

    def segment_at(self, time: float) -> None:
        return None

    def set_idle(self, idle: bool) -> None:
        self._idle = idle

    def frames(self) -> Iterator[TimedFrame]:
        """Frames with their times until `stop` is set, and None with the time whenever no frame is due."""
        self.main.link.start()
        if self.substream:
            self.substream.feed.link.start()
        while not self._stop.is_set():
            self._arrived.clear()
            if self.substream:
                self.substream.watch(self.latest, self._idle)
            if self.main.link.waiting and not (self.substream and self._rests(self.substream)):
                yield from self._next_frames()
            elif time.monotonic() - self._given_at > _TICK * (5 if self._resting else 1):
                self._given_at, self._lag = time.monotonic(), 0.0
                # Frames that are being dropped are no absence, so only the silence since the last of them counts.
                now = (
                    self._clock.now(self._given_at)
                    if self._dropped_at is None
                    else self.time + self._given_at - self._dropped_at
                )
                self.time = now if self._resting else self.time
                yield TimedFrame(None, now, self._number + 1)
            else:
                self._arrived.wait(_TICK)
        # What a movement has called for is not lost to the stop.
        for _ in range(len(self.main.link.waiting) * (self._excused > 0 and not self._resting)):
            yield from self._next_frames()

    def _main_arrived(self) -> None:
        if not self._resting:
            self._arrived.set()

    def _rests(self, substream: Substream) -> bool:
        """Whether the main stream's oldest packet can wait."""
        link, now = self.main.link, time.monotonic()
        may_rest = self._idle and not substream.needs(link.waiting[0].at)
        if may_rest and not self._resting:
            may_rest, self._audited_at = bool(self.latest and substream.agrees_with(self.latest)), now
        self._resting = may_rest
        if not may_rest:
            return False
        self._rested += self.main.pass_over(substream.still_until)
        self._excused = math.inf
        if now - self._audited_at > _AUDIT_INTERVAL and link.waiting[0].is_entry:
            self._resting = False  # for one packet, after which the streams are compared as at any new rest
            return False
        return len(link.waiting) <= KEPT_PACKETS and link.waiting_bytes <= _KEPT_BYTES

    def _next_frames(self) -> Iterator[TimedFrame]:
        link = self.main.link
        waited = time.monotonic() - link.waiting[0].at
        self._excused = min(self._excused, waited)
        lag, key_interval = waited - self._excused, (link.facts and link.facts.key_interval) or 0
        arrival, pictures = self.main.decode_next(late=lag > min(max(_DECODING_LAG, key_interval / 2), _LONGEST_LAG))
        self._dropped_at = arrival.at if self.main.broken else None
        if arrival.decoder is not self._decoder:
            self._decoder = arrival.decoder
            self._clock.reconnected()
        for frame, stamp in pictures:
            self.latest, self.time = frame, self._clock.time_of(stamp, arrival.at)
            self._number = max(self._number + 1, arrival.number)
            if lag > _ANALYSIS_LAG and time.monotonic() - self._analysed_at < 1:
                self._unanalysed += 1
            else:
                yield TimedFrame(frame, self.time, self._number)
                self._given_at = self._analysed_at = time.monotonic()
            self._lag = time.monotonic() - arrival.at - self._excused
