"""One pass over pieces of files, as a `Source`."""

import bisect
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from bestshot.archive.part import Part
from bestshot.archive.plan import Piece, Stretch, union
from bestshot.config.settings import Settings
from bestshot.core.errors import SourceError
from bestshot.video.damage import Damage
from bestshot.video.file import VideoFile
from bestshot.video.frame import ArrayFrame, Frame, Place
from bestshot.video.images import read_image
from bestshot.video.skim import Skim
from bestshot.video.source import TimedFrame

_ROUNDING = 0.004
"""Timestamps are rounded, in some formats to a millisecond."""


@dataclass
class Trouble:
    """What went wrong in one part."""

    problems: list[str] = field(default_factory=list)
    ending: str | None = None
    stopped_at: float | None = None
    """From where another try may read more."""


class Reader:
    def __init__(self, name: str, pieces: Sequence[Piece], settings: Settings, joined: bool, threads: int = 1) -> None:
        self.name, self.pieces, self._settings, self._joined, self._threads = name, pieces, settings, joined, threads
        self._idle = False
        self.problems: list[str] = []
        """Those that are no one file's."""
        self.notes: list[str] = []
        """What the user should know, though nothing was lost."""
        self._reset()

    def _reset(self) -> None:
        self._opened: list[tuple[float, float, Part]] = []
        """For each piece so far: when it began, its file's start in the same time, and its part."""
        self._latest: Frame | None = None
        self._troubles: dict[str, Trouble] = {}
        self._damage: Damage | None = None
        """That of the file which is open."""
        self._skim = Skim(self._settings.min_face) if self._settings.skims else None
        self.skimmed: list[Stretch] = []
        self.began = math.inf
        self.time, self.next_number, self.frames_read = 0.0, 0, 0

    def frames(self) -> Iterator[TimedFrame]:
        """Each call begins at the start."""
        self._reset()
        for piece in self.pieces:
            for timed in self._still(piece.part) if piece.part.still else self._video(piece):
                skimmed = timed.number - self.next_number if timed.frame is None else 0
                self.frames_read += skimmed + (timed.number >= self.next_number)
                self.began, self.time, self.next_number = min(self.began, timed.time), timed.time, timed.number + 1
                yield timed
        if self._skim:
            self.notes.append(self._skim_note(self._skim.longest_gap))

    def _skim_note(self, gap: float) -> str:
        if not (seconds := sum(until - since for since, until in self.skimmed)):
            return "nothing was skimmed: that takes H.264 or H.265, and several seconds in which nothing moves"
        return (
            f"{seconds:,.0f} s of it skimmed, with at most {gap:.1f} s between the pictures that were compared; "
            "a run without --skim finds anyone who came and went between two"
        )

    def troubles(self) -> dict[str, Trouble]:
        """By the keys of the parts that have had any so far."""
        if self._damage and self._damage.within():
            return self._troubles | {self._opened[-1][2].key: Trouble(self._damage.within())}
        return dict(self._troubles)

    def messages(self) -> list[str]:
        """Every problem, with its file's name."""
        paths = {piece.part.key: piece.part.path for piece in self.pieces}
        return self.problems + [
            f"{paths[key]}: {problem}"
            for key, trouble in self.troubles().items()
            for problem in filter(None, (*trouble.problems, trouble.ending))
        ]

    def set_idle(self, idle: bool) -> None:
        self._idle = idle

    def segment_at(self, time: float) -> tuple[str, float] | None:
        part, within = self._locate(time)
        return (str(part.path), within) if self._joined and not part.still else None

    def recorded_at(self, time: float) -> datetime | None:
        part, within = self._locate(time)
        return None if part.date is None else datetime.fromtimestamp(part.date + within, UTC)

    def _locate(self, time: float) -> tuple[Part, float]:
        _, offset, part = self._opened[max(bisect.bisect(self._opened, time, key=lambda each: each[0]) - 1, 0)]
        return part, time - offset

    def _still(self, part: Part) -> Iterator[TimedFrame]:
        try:
            frame: Frame = ArrayFrame(read_image(part.path))
            frame.snapshot = not part.fps
        except (SourceError, ValueError) as error:
            self._troubles[part.key] = Trouble([str(error).removeprefix(f"{part.path}: ")])
            frame = _Missing(self._latest)
        frame.place, self._latest = Place(part.key, part.path, 0, 0.0), frame
        self._opened.append((part.at, part.at, part))
        yield TimedFrame(frame, part.at, self.next_number if self.frames_read else part.first_frame)

    def _video(self, piece: Piece) -> Iterator[TimedFrame]:
        part, settings = piece.part, self._settings
        preview_gap = 0 if self._skim else 1 / settings.scan_rate
        options = settings.device, self._threads, preview_gap, part.stream, settings.rotate is not None
        try:
            video = VideoFile(part.path, part.fps, *options)
        except SourceError as error:
            self._troubles[part.key] = Trouble([], str(error).removeprefix(f"{part.path}: "), piece.since)
            return
        stream = video.streams[part.stream].index if len(video.streams) > 1 else None
        offset, first, phase, reached = part.at, None, 0.0, piece.since
        with video:
            for frame, time, number in video.frames(piece.since - _ROUNDING, self._skim):
                if frame is None:
                    self._note_skimmed(offset + reached, offset + min(time + video.interval, piece.until))
                if time >= piece.until - _ROUNDING:
                    break
                if first is None:
                    first = self.next_number - number if self.frames_read else part.first_frame
                    if self.frames_read:  # the file before may have held more than it seemed to
                        offset = max(offset, self.time + _ROUNDING - time)
                    phase = part.start - offset if self._joined and part.start is not None else 0.0
                    self._opened.append((offset + time - 1e-6, offset, part))
                    self._damage = video.damage
                if frame:
                    frame.place = Place(part.key, part.path, number, video.own_time, stream, phase)
                reached = time
                # Rounded as a Unix time is, the steps between frames are the same to the bit wherever a run began.
                yield TimedFrame(frame, max(offset + time + phase - phase, 0), first + number)
                video.idle = self._idle
        self._damage, stopped_at = None, reached if video.interrupted else None
        if video.damage.problems():
            self._troubles[part.key] = Trouble(video.damage.within(), video.damage.ending, stopped_at)

    def _note_skimmed(self, since: float, until: float) -> None:
        self.skimmed[-1:] = union([*self.skimmed[-1:], Stretch(since, until)])


class _Missing(ArrayFrame):
    """Stands in for an unreadable frame, so that the later ones keep their numbers."""

    damaged = True

    def __init__(self, before: Frame | None) -> None:
        super().__init__(before.grey if before else np.zeros((32, 32), np.uint8))
