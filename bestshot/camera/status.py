"""How a camera is doing, and what of that is worth a line in the log."""

import logging
import time
from dataclasses import dataclass

_OVERLOAD_WINDOW, _OVERLOAD_SHARE, _OVERLOAD_REMINDER = 10, 0.05, 600

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CameraStatus:
    up: bool = False
    error: str | None = None
    """The cause and the remedy."""
    frames: int = 0
    analysed: int = 0
    skipped: int = 0
    """Frames passed over because of overload."""
    damaged: int = 0
    reconnections: int = 0
    lag: float = 0.0
    """Seconds from the latest frame's arrival until it was dealt with."""
    idle: int = 0
    """Frames that were not decoded, as the sub-stream showed no movement."""
    substream_up: bool | None = None
    """Whether the sub-stream is of use. None without one."""
    substream_error: str | None = None

    @property
    def state(self) -> tuple[object, ...]:
        """All but the counts."""
        return self.up, self.error, self.substream_up, self.substream_error


class StatusLog:
    """Says what has changed. It runs where the user is, which under Ray is not where the camera is read."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._last = self._counted = CameraStatus()
        self._count_at = time.monotonic() + _OVERLOAD_WINDOW

    def note(self, status: CameraStatus) -> None:
        last, self._last = self._last, status
        if status.up and (not last.up or status.reconnections > last.reconnections):
            log.info("%s: connected", self._name)
        if status.error and status.error != last.error:
            log.warning("%s: %s", self._name, status.error)
        if status.substream_error and status.substream_error != last.substream_error:
            log.warning("%s: sub-stream: %s. The main stream goes on alone", self._name, status.substream_error)
        elif status.substream_up and not last.substream_up:
            log.info("%s: the sub-stream is in use", self._name)
        if time.monotonic() > self._count_at:
            self._note_overload(status)

    def _note_overload(self, status: CameraStatus) -> None:
        frames, skipped = status.frames - self._counted.frames, status.skipped - self._counted.skipped
        overloaded = skipped > _OVERLOAD_SHARE * frames > 0
        if overloaded:
            log.warning(
                "%s: too little CPU, so %d of the last %d frames were skipped, and a brief visit may be missed; "
                "give it a substream, or lower its frame rate",
                self._name,
                skipped,
                frames,
            )
        self._counted = status
        self._count_at = time.monotonic() + (_OVERLOAD_REMINDER if overloaded else _OVERLOAD_WINDOW)
