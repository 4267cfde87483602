"""Frame times that follow the timestamps and never run backwards."""

_RESTART = 1.0
"""A step back of more than this many seconds is a clock that was reset or wrapped, not a frame out of order."""
_LATEST_START = 60.0
"""A first frame that is later than this shows that the origin came from a stray timestamp."""


class Timeline:
    def __init__(self, interval: float, origin: float | None = None) -> None:
        """`interval` stands in for missing timestamps. Times count from `origin`, or else from the first frame."""
        self.interval, self._origin = interval, origin
        self.latest: float | None = None

    def time_of(self, stamp: float | None) -> float:
        following = 0.0 if self.latest is None else self.latest + self.interval
        if stamp is None:
            if self.latest is None:  # the origin came from a stray timestamp, if from any
                self._origin = None
            self.latest = following
            return following
        if self.latest is None and self._origin is not None and stamp - self._origin > _LATEST_START:
            self._origin = None
        if self._origin is None or stamp - self._origin < (self.latest or 0) - _RESTART:
            self._origin = stamp - following
        self.latest = max(stamp - self._origin, self.latest or 0.0)
        return self.latest


class LiveClock:
    """Seconds since a camera's first frame. It follows the timestamps, and the machine's clock across their breaks."""

    _BREAK = 2.0
    _DRIFT = 0.02
    """How fast the camera's clock may fall behind ours."""

    def __init__(self) -> None:
        self._latest = 0.0
        self._arrival: float | None = None
        self._stamp: float | None = None
        self._origin = 0.0

    def reconnected(self) -> None:
        self._stamp = None

    def time_of(self, stamp: float | None, arrival: float) -> float:
        if self._arrival is None:
            self._origin = arrival
        else:
            passed = arrival - self._arrival
            step = passed if stamp is None or self._stamp is None else stamp - self._stamp
            if abs(step - passed) > self._BREAK or step < 0:
                step = passed
            self._latest += step
            # The network only ever delays, so the earliest arrivals say best when a frame was taken.
            self._origin = min(self._origin + self._DRIFT * passed, arrival - self._latest)
        self._arrival, self._stamp = arrival, stamp
        return self._latest

    def now(self, monotonic: float) -> float:
        return self._latest + (0 if self._arrival is None else monotonic - self._arrival)

    def monotonic_of(self, time: float) -> float:
        return self._origin + time
