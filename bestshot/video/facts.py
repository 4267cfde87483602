"""What a stream's packets show of how it was encoded."""

from typing import Any

import av

from bestshot.video.decoder import Decoder


class StreamFacts:
    def __init__(self, decoder: Decoder) -> None:
        self.codec, self._decoder = decoder.codec, decoder
        self.packets = self._bytes = 0
        self._first = self._latest = 0.0
        self._key_at: float | None = None
        self.key_interval: float | None = None
        """Seconds between the last two key frames."""
        self.refreshes_gradually = False

    def add(self, packet: av.Packet[Any], time: float) -> bool:
        """Returns whether decoding can begin at that packet."""
        self._first, self._latest = self._first if self.packets else time, time
        self.packets, self._bytes = self.packets + 1, self._bytes + packet.size
        if not packet.is_keyframe:
            return False
        self.key_interval, self._key_at = None if self._key_at is None else time - self._key_at, time
        self.refreshes_gradually = not self._decoder.is_entry(packet)
        return not self.refreshes_gradually

    @property
    def seconds(self) -> float:
        return self._latest - self._first

    @property
    def frame_rate(self) -> float:
        return (self.packets - 1) / self.seconds if self.seconds > 0 else 0.0

    @property
    def bit_rate(self) -> float:
        return 8 * self._bytes / max(self.packets, 1) * self.frame_rate
