"""What to try next, after each failure to read a stream."""

from collections import deque

from bestshot.camera.connect import Attempt
from bestshot.camera.failures import Kind
from bestshot.config.addresses import Address
from bestshot.config.settings import CameraSettings

_LONGEST_PAUSE = 3.0
_LOGIN_PAUSES = (60, 300, 1800)
"""Seconds between tries with a refused password. Cameras lock an account after about five quick failures."""
_MOST_PATIENCE, _LONGEST_TIMEOUT = 16, 30
_PROBE = 0.3
_STABLE = 60


class Tactics:
    def __init__(self, address: Address | str, settings: CameraSettings) -> None:
        self._passwords = deque(address.passwords if isinstance(address, Address) else [""])
        self._timeout, self._patience = settings.timeout, 1
        free = (
            isinstance(address, Address) and address.scheme == "rtsp" and "transport" not in settings.model_fields_set
        )
        self._transports: deque[str] = deque(["tcp", "udp"] if free else [settings.transport])
        self._proven = False
        """Whether the present transport has ever brought video."""
        self._failures = self._refusals = 0
        self._last: Kind | None = None

    @property
    def attempt(self) -> Attempt:
        timeout = max(min(self._timeout * self._patience, _LONGEST_TIMEOUT), self._timeout)
        return Attempt(self._passwords[0], self._transports[0], timeout, min(_PROBE * self._patience, timeout / 2))

    def worked(self, waited: float, lasted: float) -> None:
        """The first packet came after `waited` seconds."""
        self._passwords, self._proven = deque([self._passwords[0]]), True
        self._failures = self._refusals = 0
        while lasted > _STABLE and self._patience > 1 and self._timeout * self._patience > 3 * waited:
            self._patience //= 2

    def failed(self, kind: Kind) -> tuple[float, bool]:
        """The pause before the next try, and whether to tell: no failure counts while an obvious cure is untried."""
        if kind == "login":
            self._refusals += 1
            self._passwords.rotate()
            rounds, untried = divmod(self._refusals, len(self._passwords))
            return (1, False) if untried else (_LOGIN_PAUSES[min(rounds, len(_LOGIN_PAUSES)) - 1], True)
        if kind == "transport" or (kind != "other" and not self._proven):
            self._transports.rotate()
            self._proven = False
        # UDP loses packets, so it gets no more time than TCP has had.
        on_trial = len(self._transports) > 1 and self._transports[0] == "udp" and not self._proven
        too_hasty = kind == "silence" or (kind != "other" and not self._proven)
        if too_hasty and not on_trial:
            self._patience = min(2 * self._patience, _MOST_PATIENCE)
        cure_is_untried = kind == "transport" and len(self._transports) > 1 and self._last != kind
        self._failures, self._last = self._failures + 1, kind
        return min(0.125 * 2 ** min(self._failures, 8), _LONGEST_PAUSE), not cure_is_untried
