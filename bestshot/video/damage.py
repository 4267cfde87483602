"""The stretches of a file that could not be read, in words."""

_LISTED = 20
_HELD_BACK = 8
"""The pictures that a decoder may still give out from before a fault."""


class Damage:
    def __init__(self, at_start: bool) -> None:
        self._at_start = at_start
        self._spans: list[tuple[float, float]] = []
        self._hurt = False
        self._rejected = self._pictures_since = 0
        self.sound_until = 0.0
        self.ending: str | None = None
        """What is wrong with the file's end, which may come right if it grows."""

    def frame(self, time: float, damaged: bool, garbled: bool, rejected: int) -> None:
        """`rejected` counts the packets so far that could not be decoded at all."""
        self._pictures_since = self._pictures_since + (not garbled) if self._hurt else 0
        self._hurt, self._rejected = self._hurt or damaged or rejected > self._rejected, rejected
        if not damaged:
            if self._hurt:
                self._spans.append((self.sound_until, time))
            self.sound_until, self._hurt = time, False

    def skipped(self, time: float) -> None:
        """The frames up to then were not decoded, but their key frames were sound."""
        self.frame(time, False, False, self._rejected)

    def hole(self, start: float, end: float) -> None:
        if not any(first <= end and start <= last for first, last in self._spans):
            self._spans.append((start, end))

    def end(self, rejected: int, may_be_an_index: bool) -> None:
        """Recorders put an index after a raw stream's last frame. Parts of it pass for frames, all of them faulty."""
        hurt = self._hurt or rejected > self._rejected
        if hurt and (not may_be_an_index or self._pictures_since > _HELD_BACK):
            self.ending = f"damaged from {self.sound_until:.1f} s to the end"

    def within(self) -> list[str]:
        spans = [f"damaged from {start:.1f} s to {end:.1f} s" for start, end in sorted(self._spans)[:_LISTED]]
        spans = ["its start is lost, and times count from what is left"] * self._at_start + spans
        return spans + ["and more damage after that"] * (len(self._spans) > _LISTED)

    def problems(self) -> list[str]:
        return self.within() + ([self.ending] if self.ending else [])
