"""Decoding on a thread of its own, a few packets ahead of the analysis."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import av

Decoded = av.VideoFrame | None
"""None stands for a packet that could not be decoded."""

_AHEAD = 8
"""Packets in hand. It takes this many to keep decoding while a burst of analysis runs."""


class Ahead:
    """A codec whose frames come out a few packets late if it has more than one of the `cores`.

    FFmpeg's own frame threads would need a thread for each packet in hand, and each holds memory of its own.
    """

    def __init__(self, context: av.VideoCodecContext, cores: int) -> None:
        self.context, self.cores = context, cores
        context.thread_type, context.thread_count, context.copy_opaque = "FRAME", max(cores - 1, 1), True
        self._thread = ThreadPoolExecutor(1, "decoder") if cores > 1 else None
        self._pending: deque[Future[list[Decoded]]] = deque()

    def decode(self, packet: "av.Packet[Any] | None") -> list[Decoded]:
        """None drains the codec, and leaves its thread idle."""
        if not self._thread:
            return self._decode(packet)
        self._pending.append(self._thread.submit(self._decode, packet))
        due = len(self._pending) - (0 if packet is None else _AHEAD)
        return [frame for _ in range(due) for frame in self._pending.popleft().result()]

    def _decode(self, packet: "av.Packet[Any] | None") -> list[Decoded]:
        try:
            return [*self.context.decode(packet)]
        except av.FFmpegError:
            return [None]
