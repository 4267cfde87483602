"""Decoding a few packets at a time, on other cores if there are any."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import av

Decoded = av.VideoFrame | None
"""None stands for a packet that could not be decoded."""

_ENDINGS = {"h264": (b"\x0a", 4), "hevc": (b"\x48\x01", 21)}
"""Each codec's end-of-sequence unit, and the byte of MP4's extradata that gives the size of a unit's length."""


def rough_context(full: av.VideoCodecContext, options: dict[str, Any]) -> av.VideoCodecContext:
    """A second codec for the same stream, which leaves out the deblocking."""
    rough = av.CodecContext.create(full.name, "r")
    assert isinstance(rough, av.VideoCodecContext)
    rough.extradata, rough.reorder_depth = full.extradata, full.reorder_depth
    rough.options = options | {"skip_loop_filter": "all"}
    return rough


class BatchedCodec:
    """A codec that takes packets a `batch` at a time, so that it and the analysis each find their caches warm.

    With more than one of the `cores`, a thread of ours stays a batch ahead, and FFmpeg's frame threads share the work.
    """

    def __init__(self, context: av.VideoCodecContext, cores: int, batch: int) -> None:
        self.context, self.cores, self.batch = context, cores, batch
        # Where H.264 is reordered, frame threads can hand a frame out before they have marked it as corrupt.
        racy = context.name == "h264" and context.has_b_frames
        shared = cores > 1 and context.name in _ENDINGS and not (racy or context.is_hwaccel)
        self._held = cores if shared else 0
        context.thread_type, context.thread_count, context.copy_opaque = "FRAME", self._held + 1, True
        self._thread = ThreadPoolExecutor(1, "decoder") if cores > 1 else None
        self._packets: list[av.Packet[Any] | None] = []
        self._pending: deque[Future[list[Decoded]]] = deque()

    def decode(self, packet: av.Packet[Any] | None) -> list[Decoded]:
        """None drains the codec, and leaves its thread idle."""
        if packet is None:
            # PyAV ends a drain at the first error, often in silence. So what the frame threads hold is pushed out.
            self._packets += [self._ending() for _ in range(self._held)]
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
                frames += self.context.decode(packet)
            except av.FFmpegError:
                frames.append(None)
        return frames

    def _ending(self) -> av.Packet[Any]:
        (unit, place), extradata = _ENDINGS[self.context.name], self.context.extradata or b""
        has_lengths = len(extradata) > place and extradata[0] == 1
        return av.Packet((len(unit).to_bytes((extradata[place] & 3) + 1) if has_lengths else b"\0\0\1") + unit)
