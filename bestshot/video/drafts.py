"""Decodes H.264 without its deblocking filter while nobody is in view, which saves a fifth of the time.

Such a draft is good enough to notice a face. When one is noticed, the pictures since the last IDR are decoded again in
full, so nothing but the search ever sees a draft.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any

import av

from bestshot.video.ahead import Ahead, Decoded

_LONGEST_RUN = 128
"""Drafts drift further with every picture, and catching up costs more, so streams with rarer IDRs get none."""


class Drafter:
    def __init__(self, exact: Ahead) -> None:
        self._exact, self._options = exact, exact.context.options | {"skip_loop_filter": "all"}
        self._rough: Ahead | None = None
        """There only while drafting, as its frames take as much memory as the other decoder's."""
        self._packets: list[av.Packet[Any] | None] = []
        self._ready: deque[Decoded] = deque()
        self._shown = 0
        self._wanted, self._one_decoder = True, False

    def decode(self, packet: "av.Packet[Any] | None", starts_afresh: bool) -> Iterator[Decoded]:
        if starts_afresh and self._shown:
            # Drained first, so that the choice rests on the same frame with any number of threads.
            yield from self._feed(None)
            self._codec.context.flush_buffers()
            # New parameters in the container reach only the decoder that gets this packet.
            self._one_decoder = self._one_decoder or bool(packet and packet.has_sidedata("new_extradata"))
            drafting = not (self._wanted or self._one_decoder) and self._shown <= _LONGEST_RUN
            self._rough = (self._rough or self._open_rough()) if drafting else None
            self._packets, self._shown = [], 0
        elif self._rough and self._shown > _LONGEST_RUN:
            self.exact()
        yield from self._feed(packet)

    def exact(self) -> av.VideoFrame | None:
        """Ask for full decoding from here on. If the latest frame was a draft, this returns it in full."""
        self._wanted = True
        if not self._rough:
            return None
        self._ready.clear()
        self._rough, latest, count = None, None, 0
        for packet in self._packets:
            for frame in self._exact.decode(packet):
                if count >= self._shown:
                    self._ready.append(frame)
                elif frame:
                    count, latest = count + 1, frame
        return latest if count == self._shown else None

    @property
    def _codec(self) -> Ahead:
        return self._rough or self._exact

    def _open_rough(self) -> Ahead:
        rough = av.CodecContext.create("h264", "r")
        rough.extradata, rough.options = self._exact.context.extradata, dict(self._options)
        return Ahead(rough, self._exact.cores)

    def _feed(self, packet: "av.Packet[Any] | None") -> Iterator[Decoded]:
        if self._rough:
            self._packets.append(packet)
        self._ready.extend(self._codec.decode(packet))
        while self._ready:
            if self._ready[0]:
                self._shown, self._wanted = self._shown + 1, False
            yield self._ready.popleft()
