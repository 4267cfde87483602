"""Reading one video file, as much of it as can be read."""

import copy
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from datetime import datetime
from itertools import chain
from pathlib import Path
from types import TracebackType
from typing import NamedTuple, Self

import av

from bestshot.config.settings import Device
from bestshot.core.errors import SourceError
from bestshot.video import header
from bestshot.video.damage import Damage
from bestshot.video.decoder import Decoder, video_streams
from bestshot.video.facts import StreamFacts
from bestshot.video.packets import Packet, Packets, timestamp_of
from bestshot.video.skim import CODECS, Skim, gops
from bestshot.video.source import TimedFrame
from bestshot.video.timeline import Timeline

DEFAULT_FPS = 25.0
_PROGRESSIVE = (0, 1)
"""FFmpeg's field orders in which a packet is a frame: unknown, and progressive."""
_LONGEST_GOP = 3000
_RUN_UP = 45
"""Seconds before a wanted time from which a key frame is sure to come."""
_REORDERING = 8
_UNFINISHED = 2
"""The packets at a file's end that may change as it grows."""


class Checksum(NamedTuple):
    """Of a stream's first packets. It stays the same when a container's header is written anew."""

    packets: int
    crc: int


class Survey(NamedTuple):
    frames: int
    duration: float
    checksum: Checksum
    pace: float
    """How many times as long `fps` makes it."""


class VideoFile:
    """An open video, for one call of `frames`, `packets`, `survey`, `facts` or `begins_with`."""

    def __init__(
        self,
        path: Path,
        fps: float | None = None,
        device: Device = "cpu",
        threads: int = 1,
        preview_gap: float = 0,
        stream: int = 0,
        as_stored: bool = False,
    ) -> None:
        """`stream` counts from the largest. `fps` overrules the timestamps."""
        self.idle = False
        """See `Source.set_idle`."""
        with ExitStack() as stack:
            try:
                file = stack.enter_context(path.open("rb", buffering=0))
                head = file.read(188)
                file.seek(0)
                self._container = container = stack.enter_context(header.opened(file, head, path.suffix, device))
                self.streams, self.stream_count = video_streams(container), len(container.streams.video)
                no_stamps = av.format.Flags(container.format.flags) & av.format.Flags.no_timestamps
                self._raw = bool(no_stamps) or "pipe" in container.format.name
                self._stream, drafts = self.streams[stream], device == "cpu" and (self._raw or not fps)
                self._decoder = Decoder(self._stream, threads, preview_gap if drafts else 0, as_stored=as_stored)
            except OSError as error:
                raise SourceError(f"{path}: {error.strerror}") from None
            except SourceError as error:
                raise SourceError(f"{path}: {error}") from None
            self._stack = stack.pop_all()
        self._rate = float((self._stream.cctx.framerate if self._raw else self._stream.guessed_rate) or DEFAULT_FPS)
        self._origin = None if self._raw or container.start_time is None else container.start_time / av.time_base
        self._timeline = Timeline(1 / (fps if fps and self._raw else self._rate), self._origin)
        self._fps, self._packets, self._count = fps, Packets(container, self._stream), 0
        self.damage = Damage(at_start=not any(head))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._stack.close()

    @property
    def created(self) -> datetime | None:
        return header.created(self._container, self._origin)

    @property
    def stream(self) -> av.VideoStream:
        return self._stream

    @property
    def interval(self) -> float:
        """The usual seconds between frames."""
        return self._timeline.interval

    @property
    def has_timestamps(self) -> bool:
        return not self._raw

    @property
    def own_time(self) -> float:
        """The latest frame's by the file's timestamps, which is where a player finds it."""
        return self._timeline.latest or 0.0

    @property
    def interrupted(self) -> bool:
        """Whether the disk or the network failed, so that another try may read more."""
        return self._packets.error is not None and not isinstance(self._packets.error, av.FFmpegError)

    def survey(self) -> Survey:
        """From the packets alone, with nothing decoded."""
        checksums = deque([Checksum(0, 0)], _UNFINISHED + 1)
        stamps: list[int | None] = []
        for packet in self._packets:
            checksums.append(Checksum(checksums[-1].packets + 1, zlib.crc32(packet, checksums[-1].crc)))
            if packet.is_keyframe or not self._stream.cctx.has_b_frames:
                self._count += self._pass_over(stamps, self._timeline)
                stamps = []
            if not packet.is_discard:
                stamps.append(timestamp_of(packet))
        self._count += self._pass_over(stamps, self._timeline)
        duration = self._count / self._fps if self._fps else self.own_time + self._timeline.interval
        return Survey(self._count, duration, checksums[0], self._rate / (self._fps or self._rate))

    def facts(self, seconds: float) -> StreamFacts:
        """Of about its first seconds."""
        facts = StreamFacts(self._decoder)
        for count, packet in enumerate(self._packets):
            facts.add(packet, count / (self._fps or self._rate))
            if facts.seconds > seconds:
                break
        return facts

    def begins_with(self, checksum: Checksum) -> bool:
        crc = 0
        for count, packet in enumerate(self._packets, 1):
            crc = zlib.crc32(packet, crc)
            if count == checksum.packets:
                return crc == checksum.crc
        return False

    def leap_towards(self, time: float, duration: float) -> None:
        """Skip most of what lies before that time, if the header agrees with the `duration` that a survey found.

        Otherwise its clock may start anew somewhere, and only reading finds the place. Frames lose their numbers.
        """
        stated, tick = (self._container.duration or 0) / av.time_base, self._stream.time_base
        if self._origin is not None and tick and time > 2 * _RUN_UP and abs(stated - duration) < 2:
            with suppress(av.FFmpegError):
                self._container.seek(int((self._origin + time - _RUN_UP) / tick), stream=self._stream)
                self._timeline.latest = 0.0

    def packets(self, since: float, until: float) -> Iterator[tuple[Packet, float]]:
        """Those that it takes to show that stretch, each with about its time."""
        held, begun = deque[tuple[Packet, float]](maxlen=_LONGEST_GOP), False
        for packet in self._packets:
            time = self._timeline.time_of(self._seconds(timestamp_of(packet)))
            if time > until + _REORDERING * self._timeline.interval * self._stream.cctx.has_b_frames:
                break
            if not begun and time <= since and self._decoder.is_entry(packet):
                held.clear()
            held.append((packet, time))
            begun = begun or time >= since
            while begun and held:
                yield held.popleft()

    def frames(self, since: float = 0, skim: Skim | None = None) -> Iterator[TimedFrame]:
        """Decoding begins at the last key frame before `since`. A pause stands for the last of some skimmed frames."""
        packets = self._packets_from(since)
        if skim and self._decoder.codec in CODECS and self._stream.cctx.field_order in _PROGRESSIVE:
            yield from self._skimmed(packets, since, skim)
        else:
            yield from self._decoded(packets, since)
        yield from self._decoded([None], since)
        self._note_the_end()

    def _skimmed(self, packets: Iterable[Packet], since: float, skim: Skim) -> Iterator[TimedFrame]:
        def seconds(packet: Packet) -> float | None:
            return None if self._fps else self._seconds(timestamp_of(packet))

        decoder, drained = self._decoder, False
        for before, gop, after in gops(packets, decoder.is_entry, seconds, 1 / (self._fps or self._rate)):
            still = self.idle and skim.may_skip(decoder, before, gop, after)
            if still and not drained:
                yield from self._decoded([None], since)  # whose frames may yet show someone
                decoder.restart()
                drained = True
            if still and self.idle:
                yield from self._passed(gop.packets)
            else:
                leading, others = _split_at_key_frame(gop.packets) if drained else ([], gop.packets)
                yield from chain(self._passed(leading), self._decoded(others, since))
                drained = False

    def _passed(self, packets: list[Packet]) -> Iterator[TimedFrame]:
        if stamps := [timestamp_of(packet) for packet in packets if not packet.is_discard]:
            self._count += self._pass_over(stamps, self._timeline)
            self.damage.skipped(self.own_time)
            yield TimedFrame(None, self._time_of(self._count - 1), self._count - 1)

    def _time_of(self, latest: int) -> float:
        return latest / self._fps if self._fps else self.own_time

    def _decoded(self, packets: Iterable[Packet | None], since: float) -> Iterator[TimedFrame]:
        decoder, damage = self._decoder, self.damage
        for packet in packets:
            for frame, stamp in decoder.decode(packet):
                self._timeline.time_of(None if self._raw else stamp)
                number, self._count = self._count, self._count + 1
                time = self._time_of(number)
                if time < since:
                    decoder.wake(frame)
                    continue
                damage.frame(self.own_time, frame.damaged, frame.garbled, decoder.rejected)
                yield TimedFrame(frame, time, number)
                if not self.idle and (full := decoder.wake(frame)) is not frame:
                    yield TimedFrame(full, time, number)

    def _packets_from(self, time: float) -> Iterable[Packet]:
        packets, held = iter(self._packets), list[Packet]()
        if time <= 0 or self._stream.cctx.field_order not in _PROGRESSIVE:
            return packets
        for packet in packets:
            if held and self._decoder.is_entry(packet):
                timeline = copy.copy(self._timeline)
                count = self._count + self._pass_over([timestamp_of(p) for p in held if not p.is_discard], timeline)
                at = copy.copy(timeline).time_of(self._seconds(timestamp_of(packet)))
                if (count / self._fps if self._fps else at) > time:
                    held.append(packet)
                    break
                self._timeline, self._count, held = timeline, count, []
            held.append(packet)
            if len(held) > _LONGEST_GOP:
                break
        if self._count:
            leading, held = _split_at_key_frame(held)
            self._count += self._pass_over([each.pts for each in leading], self._timeline)
        return chain(held, packets)

    def _pass_over(self, stamps: list[int | None], timeline: Timeline) -> int:
        known = [stamp for stamp in stamps if stamp is not None]
        in_order = iter(sorted(known) if self._stream.cctx.has_b_frames else known)
        for stamp in stamps:
            timeline.time_of(None if stamp is None else self._seconds(next(in_order)))
        return len(stamps)

    def _seconds(self, stamp: int | None) -> float | None:
        return None if self._raw or stamp is None else stamp * float(self._stream.time_base or 0)

    def _note_the_end(self) -> None:
        damage, error, interval = self.damage, self._packets.error, self._timeline.interval
        for before, after in self._packets.holes:
            damage.hole(before - (self._origin or 0), after - (self._origin or 0))
        expected = header.declared_end(self._container, self._stream, self._origin, self._raw, self._packets)
        if error:
            damage.ending = f"unreadable after {self.own_time:.1f} s ({error.strerror})"
        elif self._timeline.latest is None:
            damage.ending = "no frame could be decoded; if it is encrypted, export it again with its maker's player"
        elif expected - self.own_time - interval > max(1, 3 * interval):
            damage.ending = f"breaks off at {damage.sound_until:.1f} s of {expected:.1f} s; copy it again"
        else:
            damage.end(self._decoder.rejected, may_be_an_index=self._raw)


def _split_at_key_frame(packets: list[Packet]) -> tuple[list[Packet], list[Packet]]:
    """In an open GOP, the pictures that are shown before the key frame refer to what was passed over."""
    first = timestamp_of(packets[0])
    leading = [each for each in packets if first is not None and each.pts is not None and each.pts < first]
    return leading, [each for each in packets if each not in leading]
