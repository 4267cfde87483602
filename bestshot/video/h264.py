"""Notices lost H.264 reference frames, which FFmpeg papers over without a sign. Section numbers are the standard's."""

import re
from collections.abc import Iterator
from contextlib import suppress

_SLICE, _IDR, _SPS = 1, 5, 7
_HIGH_PROFILES = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244}


class _Bits:
    def __init__(self, payload: bytes) -> None:
        payload = payload.replace(b"\0\0\3", b"\0\0")
        self._value, self._left = int.from_bytes(payload), 8 * len(payload)

    def take(self, count: int) -> int:
        self._left -= count
        taken = self._value >> self._left  # a ValueError past the end
        self._value -= taken << self._left
        return taken

    def golomb(self) -> int:
        return self.take(2 * (self._left - self._value.bit_length()) + 1) - 1


class FrameNumbers:
    """Each picture's frame_num is that of the last reference picture, or one more (7.4.3)."""

    def __init__(self, extradata: bytes | None) -> None:
        self._bits = 0
        self._last: int | None = None
        self._after_intra = self._gaps_allowed = False
        self._gap_share = 0.0
        self._stamp: int | None = None
        self._interval = 0.0
        self._pictures = self._gop_length = 0
        self.is_intra = False
        """Whether the latest packet is a whole picture. A key frame that is not only begins a gradual refresh."""
        self.is_idr = False
        """Whether the latest packet starts afresh, so that nothing after it needs anything before it."""
        self.is_next = False
        """Whether the latest packet begins the picture after the last reference picture. A second field does not."""
        self._length_size = 0
        if extradata and extradata[0] == 1 and len(extradata) > 8:  # MP4's form, where units have lengths
            self._length_size = (extradata[4] & 3) + 1
            with suppress(ValueError):
                self._read_sequence(_Bits(extradata[9:]))
        elif extradata:
            self.follows_a_gap(extradata)

    def follows_a_gap(self, packet: bytes, stamp: int | None = None) -> bool:
        """`stamp` is its time of decoding, in any unit."""
        self.is_idr = self.is_intra = self.is_next = False
        with suppress(ValueError, IndexError):
            for start in self._units(packet):
                kind = packet[start] & 31
                if kind == _SPS:
                    self._read_sequence(_Bits(packet[start + 1 : start + 600]))
                elif kind in (_SLICE, _IDR):
                    self.is_idr, header = kind == _IDR, _Bits(packet[start + 1 : start + 13])
                    _first_block, self.is_intra, _parameters = (
                        header.golomb(),
                        header.golomb() % 5 == 2,
                        header.golomb(),
                    )
                    missing = self._missing_before(stamp)
                    return bool(self._bits) and self._is_loss(header.take(self._bits), packet[start] >= 32, missing)
        return False

    def _units(self, packet: bytes) -> Iterator[int]:
        if not self._length_size:
            yield from (found.end() for found in re.finditer(b"\0\0\1", packet))
            return
        start = self._length_size
        while start < len(packet):
            yield start
            start += int.from_bytes(packet[start - self._length_size : start]) + self._length_size

    def _missing_before(self, stamp: int | None) -> int:
        """How many pictures the timestamps leave room for."""
        last, self._stamp = self._stamp, stamp
        if stamp is None or last is None or stamp <= last:
            return 0
        usual = self._interval or stamp - last
        self._interval = usual + (min(stamp - last, 2 * usual) - usual) / 16
        return max(round((stamp - last) / usual) - 1, 0)

    def _is_loss(self, number: int, is_reference: bool, missing: int) -> bool:
        last, period = self._last, 1 << self._bits
        # Some encoders restart the count at an intra picture that is no IDR.
        restarted = self.is_idr or (self._after_intra and number <= 1)
        step = 0 if last is None else (number - last) % period
        gap, self.is_next = step > 1 and not restarted, step == 1
        if is_reference or gap:
            self._last, self._after_intra = number - (not is_reference), self.is_intra and not self.is_idr
        elif restarted:
            self._last = 0
        # The count is short and begins anew at each IDR, so what is lost can happen to leave it in order.
        went_round = step == (missing + 1) % period
        lacks_idr = 0 < number <= missing and self._pictures + missing - number == self._gop_length
        if self.is_idr:
            self._gop_length, self._pictures = self._pictures, 0
        self._pictures += 1
        # Many cameras allow gaps and never make one. Those that do make them do so all the time, at a steady rate.
        self._gap_share += (gap - self._gap_share) / 8
        meant = self._gaps_allowed and self._gap_share > 0.3 and not missing
        return (gap and not meant) or bool(missing and not self.is_idr and (went_round or lacks_idr))

    def _read_sequence(self, bits: _Bits) -> None:
        """7.3.2.1.1, as far as the flag that allows gaps."""
        self._bits = 0
        profile = bits.take(24) >> 16
        bits.golomb()
        if profile in _HIGH_PROFILES:
            full_chroma = bits.golomb() == 3
            if full_chroma and bits.take(1):
                return  # separate colour planes change the slice header
            _depths_and_bypass = bits.golomb(), bits.golomb(), bits.take(1)
            for matrix in range((12 if full_chroma else 8) * bits.take(1)):
                scale = 8 * bits.take(1)
                for _ in range(16 if matrix < 6 else 64):
                    if scale:
                        code = bits.golomb()
                        scale = (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256
        width, order = bits.golomb() + 4, bits.golomb()
        if order == 0:
            bits.golomb()
        elif order == 1:
            _offsets = bits.take(1), bits.golomb(), bits.golomb()
            for _ in range(bits.golomb()):
                bits.golomb()
        _references, gaps_allowed = bits.golomb(), bits.take(1)
        self._bits, self._gaps_allowed = 0 if width > 16 else width, bool(gaps_allowed)
