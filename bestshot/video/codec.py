"""Decoding a few packets at a time, on other cores if there are any."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import av
from av.video.frame import PictureType

Decoded = av.VideoFrame | None
"""None stands for a packet that could not be decoded. What follows it is spoilt."""

_ENDINGS = {"h264": (b"\x0a", 4), "hevc": (b"\x48\x01", 21)}
"""Each codec's end-of-sequence unit, and the byte of MP4's extradata that gives the size of a unit's length."""
_DEEPEST_REORDERING = 16


class BatchedCodec:
    """A codec that takes packets a `batch` at a time, so that it and the analysis each find their caches warm.

    With more than one of the `cores`, a thread of ours stays a batch ahead, and FFmpeg's frame threads share the work.
    """

    def __init__(self, context: av.VideoCodecContext, cores: int, batch: int) -> None:
        self.context, self.cores, self.batch = context, cores, batch
        self._options = dict(context.options)
        # Where H.264 is reordered, a frame thread can hand out a frame that another has yet to mark as corrupt.
        delay = cores + 1 if context.name == "h264" and context.has_b_frames else 0
        fits = context.reorder_depth + delay <= _DEEPEST_REORDERING
        shared = cores > 1 and context.name in _ENDINGS and fits and not context.is_hwaccel
        self._held, self._delay = (cores, delay) if shared else (0, 0)
        context.reorder_depth += self._delay  # so each frame waits until every thread has moved on
        context.thread_type, context.thread_count, context.copy_opaque = "FRAME", self._held + 1, True
        self._thread = ThreadPoolExecutor(1, "decoder") if cores > 1 else None
        self._packets: list[av.Packet[Any] | None] = []
        self._pending: deque[Future[list[Decoded]]] = deque()
        self._between: list[av.VideoFrame] = []
        """B-frames, until the later picture that they refer to has come out."""
        self._decoded, self._failures = 0, deque[int]()
        """How many packets were decoded, and how many before each failure. Failures wait as long as frames do."""

    def rough(self, cores: int, batch: int) -> BatchedCodec:
        """A second codec for the same stream, which leaves out the deblocking."""
        context = av.CodecContext.create(self.context.name, "r")
        assert isinstance(context, av.VideoCodecContext)
        context.extradata, context.reorder_depth = self.context.extradata, self.context.reorder_depth - self._delay
        context.options = self._options | {"skip_loop_filter": "all"}
        return BatchedCodec(context, cores, batch)

    def timestamp(self, frame: av.VideoFrame) -> int | None:
        """Where a frame's own is missing or wrong, FFmpeg gives it that of the packet with which it came out."""
        stamp = frame.best_effort_timestamp
        return stamp if stamp is None or stamp == frame.pts else stamp - self._delay * frame.duration

    def decode(self, packet: av.Packet[Any] | None) -> list[Decoded]:
        """None drains the codec, and leaves its thread idle."""
        if packet is None:
            # PyAV ends a drain at the first error, often in silence. So what the frame threads hold is pushed out.
            self._packets += [self._ending() for _ in range(self._held + self._delay)]
        self._packets.append(packet)
        if packet is not None and len(self._packets) < self.batch:
            return []
        packets, self._packets = self._packets, []
        if not self._thread:
            return self._decode(packets)
        self._pending.append(self._thread.submit(self._decode, packets))
        due = len(self._pending) - (packet is not None)
        return [frame for _ in range(due) for frame in self._pending.popleft().result()]

    def _decode(self, packets: list[av.Packet[Any] | None]) -> list[Decoded]:
        frames: list[Decoded] = []
        for packet in packets:
            try:
                for frame in self.context.decode(packet):
                    self._between.append(frame)
                    if not self._looks_ahead(frame):
                        frames += self._released()
                self._decoded += 1
            except av.FFmpegError:
                self._failures.append(self._decoded)
            while self._failures and (packet is None or self._failures[0] + self._delay <= self._decoded):
                self._failures.popleft()
                frames.append(None)
        return frames + self._released() if packets[-1] is None else frames

    def _looks_ahead(self, frame: av.VideoFrame) -> bool:
        """H.265's faults are errors, which come in the order of decoding, and so in time for its B-frames."""
        reordered = frame.pict_type == PictureType.B and self.context.has_b_frames and self.context.name != "hevc"
        return reordered and len(self._between) <= _DEEPEST_REORDERING

    def _released(self) -> list[Decoded]:
        """A corrupt picture spoils the B-frames before it too, and FFmpeg does not mark those."""
        frames, self._between = self._between, []
        return [None, *frames] if any(frame.is_corrupt for frame in frames[1:]) else [*frames]

    def restart(self) -> None:
        """Forget every picture so far. Its thread must be idle."""
        self.context.flush_buffers()
        self._between, self._failures = [], deque()

    def _ending(self) -> av.Packet[Any]:
        (unit, place), extradata = _ENDINGS[self.context.name], self.context.extradata or b""
        has_lengths = len(extradata) > place and extradata[0] == 1
        return av.Packet((len(unit).to_bytes((extradata[place] & 3) + 1) if has_lengths else b"\0\0\1") + unit)
