"""How many cores each file gets, so that none idles through the last of them."""

import threading

from bestshot.service.outcome import Outcome

_MOST = 4
"""With more, decoding would only wait for the analysis."""


class Cores:
    def __init__(self, count: int) -> None:
        self._count, self._waiting = count, 0
        self._running: list[tuple[int, Outcome]] = []
        self._lock = threading.Lock()

    def expect(self, size: int) -> None:
        with self._lock:
            self._waiting += size

    def share(self, size: int, outcome: Outcome) -> int:
        """For a file that starts now, in proportion to its part of the bytes that are left."""
        with self._lock:
            self._waiting -= size
            self._running = [each for each in self._running if each[1].done < 1] + [(size, outcome)]
            left = self._waiting + sum(whole * (1 - file.done) for whole, file in self._running)
        return min(max(round(self._count * size / max(left, 1)), 1), _MOST)
