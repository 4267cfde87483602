"""Decodes H.264 roughly while nobody is in view, which saves about a quarter of the time.

A draft has no deblocking, and is good enough to notice a face. The last pictures before an IDR, which nothing else
depends on, are not decoded at all. When a face is noticed, the pictures since the last IDR are decoded again in full,
so nothing but the search ever sees a draft.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import av

from bestshot.video.ahead import Ahead, Decoded

_LONGEST_RUN = 128
"""Drafts drift further with every picture, and catching up costs more, so streams with rarer IDRs get none."""
_LULL = 100
"""Frames for which nobody must have been in view, as catching up costs what several seconds of drafts save. It is also
more than a decoder's threads hold back, so they sway no choice."""


class Repeat(NamedTuple):
    """An earlier picture, standing in for one that was not decoded."""

    frame: av.VideoFrame
    stamp: int | None


class Drafter:
    def __init__(self, exact: Ahead, unseen: float) -> None:
        """Decoded pictures lie at most `unseen` apart, in the units of the timestamps."""
        self._exact, self._unseen = exact, unseen
        self._options = exact.context.options | {"skip_loop_filter": "all"}
        self._rough: Ahead | None = None
        """There only while drafting, as its frames take as much memory as the other decoder's."""
        self._packets: list[av.Packet[Any] | None] = []
        self._fed = 0
        """How many of those packets have gone to the rough decoder. The others wait to see whether an IDR comes."""
        self._ready: deque[Decoded | Repeat] = deque()
        self._latest: av.VideoFrame | None = None
        self._shown = self._run = self._unwanted = 0
        """Frames and packets since the last IDR, and frames since one was wanted in full."""
        self._one_decoder = False

    def decode(self, packet: "av.Packet[Any] | None", is_idr: bool, plain: bool) -> Iterator[Decoded | Repeat]:
        """A `plain` packet is known to give one sound picture, at its own timestamp."""
        if packet is not None and is_idr and self._run:
            yield from self._end_run(packet)
        elif self._rough and self._run > _LONGEST_RUN:
            self._catch_up()
        self._run += 1
        if self._rough:
            self._packets.append(packet)
            self._draft(self._rough, packet.pts if packet is not None and plain and not is_idr else None)
        else:
            self._ready.extend(self._exact.decode(packet))
        yield from self._show()

    def exact(self) -> av.VideoFrame | None:
        """Ask for full decoding from here on. If the latest frame was a draft, this returns it in full."""
        self._unwanted = 0
        return self._catch_up() if self._rough else None

    def _end_run(self, idr: "av.Packet[Any]") -> Iterator[Decoded | Repeat]:
        # New parameters in the container reach only the decoder that gets this packet.
        self._one_decoder = self._one_decoder or idr.has_sidedata("new_extradata")
        if self._unwanted:
            if self._rough:
                self._draft(self._rough, idr.pts)
            unfed = self._packets[self._fed :] if self._rough else []
            self._packets.append(None)
            self._ready.extend(self._codec.decode(None))
            yield from self._show()
            if self._rough and self._latest:
                self._ready.extend(Repeat(self._latest, packet.pts) for packet in unfed if packet)
                yield from self._show()
            self._codec.context.flush_buffers()
            drafting = self._unwanted > _LULL and self._run <= _LONGEST_RUN and not self._one_decoder
            self._rough = (self._rough or self._open_rough()) if drafting else None
        self._packets, self._fed, self._shown, self._run = [], 0, 0, 0

    def _draft(self, rough: Ahead, now: int | None) -> None:
        """Feed packets until the latest that was fed is near enough to `now`, or all of them if that is unknown."""
        for packet in self._packets[self._fed :]:
            last = self._packets[self._fed - 1]
            if now is not None and last and last.pts is not None and 0 < now - last.pts <= self._unseen:
                break
            self._ready.extend(rough.decode(packet))
            self._fed += 1

    def _show(self) -> Iterator[Decoded | Repeat]:
        while self._ready:
            frame = self._ready.popleft()
            if frame:
                self._shown, self._unwanted = self._shown + 1, self._unwanted + 1
            if isinstance(frame, av.VideoFrame):
                self._latest = frame
            yield frame

    def _catch_up(self) -> av.VideoFrame | None:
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
        rough, exact = av.CodecContext.create("h264", "r"), self._exact.context
        rough.extradata, rough.options, rough.reorder_depth = exact.extradata, dict(self._options), exact.reorder_depth
        return Ahead(rough, self._exact.cores, self._exact.batch)
