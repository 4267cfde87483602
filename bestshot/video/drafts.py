"""Decodes H.264 roughly while nobody is in view, which saves about a quarter of the time.

A draft has no deblocking, and is good enough to notice a face. The last pictures before an IDR, which nothing else
depends on, are not decoded at all. There are two states:

    full ──── at an IDR, after a lull ────→ drafting
    full ←─── woken, or no IDR comes ────── drafting

On the way back, the packets since the last IDR are decoded again in full.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import av

from bestshot.video.codec import BatchedCodec, Decoded

_LONGEST_GOP = 128
"""Drafts drift further with every picture, and catching up costs more, so streams with rarer IDRs get none."""
_LULL = 100
"""Frames for which nobody must have been in view, as catching up costs what several seconds of drafts save. It is also
more than a decoder's threads hold back, so they sway no choice."""


class Repeat(NamedTuple):
    """An earlier picture, standing in for one that was not decoded."""

    frame: av.VideoFrame
    stamp: int | None


class _DraftGop:
    """The packets from one IDR up to the next, decoded as drafts."""

    def __init__(self, codec: BatchedCodec) -> None:
        self.codec = codec
        self.packets: list[av.Packet[Any] | None] = []
        self._fed = 0
        """How many of those have gone to the codec. The others wait to see whether an IDR comes."""
        self.shown = 0

    def feed(self, now: int | None, max_gap: float) -> list[Decoded]:
        """Decode until the latest packet that was fed is within `max_gap` of `now`, or all if `now` is unknown."""
        frames = []
        for packet in self.packets[self._fed :]:
            last = self.packets[self._fed - 1]
            if now is not None and last and last.pts is not None and 0 < now - last.pts <= max_gap:
                break
            frames += self.codec.decode(packet)
            self._fed += 1
        return frames

    def undecoded(self) -> list[int | None]:
        """The timestamps of the packets that were never fed."""
        return [packet.pts for packet in self.packets[self._fed :] if packet]


class DraftingCodec:
    def __init__(self, full: BatchedCodec, max_gap: float) -> None:
        """Decoded pictures lie at most `max_gap` apart, in the units of the timestamps."""
        self._full, self._max_gap = full, max_gap
        self._draft: _DraftGop | None = None
        """The state. Its codec goes with it, as that one's frames take as much memory as the other's."""
        self._ready: deque[Decoded | Repeat] = deque()
        self._latest: av.VideoFrame | None = None
        self._gop_length = self._idle_frames = 0
        self._may_draft = True

    @property
    def drafting(self) -> bool:
        """Whether the latest frame was a draft."""
        return self._draft is not None

    def decode(self, packet: av.Packet[Any] | None, is_idr: bool, plain: bool) -> Iterator[Decoded | Repeat]:
        """A `plain` packet is known to give one sound picture, at its own timestamp."""
        if packet is not None and is_idr and self._gop_length:
            yield from self._end_gop(packet)
        elif self._draft and self._gop_length > _LONGEST_GOP:
            self._catch_up(self._draft)
        self._gop_length += 1
        if self._draft:
            self._draft.packets.append(packet)
            now = packet.pts if packet is not None and plain and not is_idr else None
            self._ready.extend(self._draft.feed(now, self._max_gap))
        else:
            self._ready.extend(self._full.decode(packet))
        yield from self._show()

    def wake(self) -> av.VideoFrame | None:
        """Decode in full from here on. If the latest frame was a draft, this returns it in full."""
        self._idle_frames = 0
        return self._catch_up(self._draft) if self._draft else None

    def _end_gop(self, idr: av.Packet[Any]) -> Iterator[Decoded | Repeat]:
        # New parameters in the container reach only the decoder that gets this packet.
        self._may_draft = self._may_draft and not idr.has_sidedata("new_extradata")
        if self._idle_frames:
            full = self._full
            yield from self._drain(idr)  # which may wake us
            (self._draft.codec if self._draft else full).restart()
            if self._idle_frames > _LULL and self._gop_length <= _LONGEST_GOP and self._may_draft:
                self._draft = _DraftGop(self._draft.codec if self._draft else full.rough(full.cores, full.batch))
            else:
                self._draft = None
        self._gop_length = 0

    def _drain(self, idr: av.Packet[Any]) -> Iterator[Decoded | Repeat]:
        draft = self._draft
        if draft:
            self._ready.extend(draft.feed(idr.pts, self._max_gap) + draft.codec.decode(None))
            draft.packets.append(None)
        else:
            self._ready.extend(self._full.decode(None))
        yield from self._show()
        if self._draft and self._latest:
            self._ready.extend(Repeat(self._latest, stamp) for stamp in self._draft.undecoded())
            yield from self._show()

    def _show(self) -> Iterator[Decoded | Repeat]:
        while self._ready:
            frame = self._ready.popleft()
            if frame:
                self._idle_frames += 1
                if self._draft:
                    self._draft.shown += 1
            if isinstance(frame, av.VideoFrame):
                self._latest = frame
            yield frame

    def _catch_up(self, draft: _DraftGop) -> av.VideoFrame | None:
        self._ready.clear()
        self._draft, latest, count = None, None, 0
        for packet in draft.packets:
            for frame in self._full.decode(packet):
                if count >= draft.shown:
                    self._ready.append(frame)
                elif frame:
                    count, latest = count + 1, frame
        return latest if count == draft.shown else None
