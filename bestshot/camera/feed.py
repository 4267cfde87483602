"""Decodes a link's packets in order, and copes with those that are passed over."""

import math
from typing import NamedTuple

from bestshot.camera.link import Arrival, Link
from bestshot.video.decoder import DecodedFrame, Decoder

_HOPELESS = 60
"""Seconds without a sound picture, after which a new connection is asked for. Cameras begin one with a key frame."""


class Picture(NamedTuple):
    frame: DecodedFrame
    stamp: float | None


class Feed:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.dropped = self.damaged = 0
        """Packets that came too fast, and frames that lost data."""
        self._decoder: Decoder | None = None
        self._expected = 0
        self.broken = False
        """Whether packets were passed over, so that only a key frame is of use."""
        self._unsound_since = math.inf

    def pass_over(self, before: float) -> int:
        """Forget the packets up to the last entry that arrived before that moment. Returns how many."""
        waiting = enumerate(self.link.waiting.copy())
        count = max((index for index, each in waiting if each.is_entry and each.at <= before), default=0)
        for _ in range(count):
            self._take()
            self.broken = True
        return count

    def decode_next(self, late: bool) -> tuple[Arrival, list[Picture]]:
        """What is `late` is dropped, up to the newest key frame."""
        arrival = self._take()
        if not arrival.packet.is_keyframe:
            self.broken |= late
        elif late and any(later.packet.is_keyframe for later in self.link.waiting.copy()):
            self.broken = True
        elif self.broken:
            self.broken = False
            if arrival.is_entry:
                arrival.decoder.restart()
        self.dropped += self.broken
        decoded = () if self.broken else arrival.decoder.decode(arrival.packet)
        pictures = [Picture(frame, stamp if arrival.has_times else None) for frame, stamp in decoded]
        self.damaged += sum(frame.damaged for frame, _ in pictures)
        self._watch_soundness(arrival, pictures)
        return arrival, pictures

    def _take(self) -> Arrival:
        arrival = self.link.take()
        lost, self._expected = arrival.number - self._expected, arrival.number + 1
        self.dropped += lost
        if arrival.decoder is self._decoder:
            self.broken |= lost > 0
        else:
            self._decoder, self.broken, self._unsound_since = arrival.decoder, False, math.inf
        return arrival

    def _watch_soundness(self, arrival: Arrival, pictures: list[Picture]) -> None:
        sound = any(not frame.damaged for frame, _ in pictures)
        self._unsound_since = math.inf if sound else min(self._unsound_since, arrival.at)
        if arrival.at - self._unsound_since > _HOPELESS:
            self._unsound_since = math.inf
            self.link.reconnect(
                f"no sound picture for {_HOPELESS} s; check the network, turn off any stream encryption, "
                "and set a key frame every 2 s"
            )
