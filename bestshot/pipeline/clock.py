"""The selector's one clock."""

import math

_USUAL_INTERVAL = 1 / 25


class Clock:
    """Video time. It moves on even where frames share a timestamp, as they still show things moving."""

    def __init__(self) -> None:
        self.start = self.now = self.stamp = -math.inf
        """`stamp` is the latest frame's time as it was given, which is what shots report."""
        self.frame = -1
        self.interval = self.skipped = 0.0
        """Seconds since the frame before, and those of them whose frames were left out."""

    def tick(self, stamp: float, frame: int | None) -> None:
        if not self.stamp <= stamp < math.inf:
            raise ValueError(f"time must be finite and must not run backwards: {stamp} came after {self.stamp}")
        frames = 1 if frame is None else max(frame - self.frame, 1)
        if self.frame < 0:
            self.start = stamp
        else:
            self.interval = stamp - self.stamp
            self.skipped = self.interval * (frames - 1) / frames
        self.now = self.now + _USUAL_INTERVAL if stamp == self.stamp else max(stamp, self.now)
        self.stamp, self.frame = stamp, self.frame + 1 if frame is None else frame
