"""A video's shots against ground truth, as people missed, merged and doubled."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bestshot.archive.whole import readers
from bestshot.config.settings import Settings
from bestshot.core.arrays import Array
from bestshot.core.boxes import iou
from bestshot.core.errors import SourceError
from bestshot.detection.detections import Detections
from bestshot.detection.mot import read_mot
from bestshot.pipeline.drive import drive_recording
from bestshot.pipeline.result import Result, TrackedFace
from bestshot.video.discover import discover

_OVERLAP, _WITHIN_FRAMES = 0.3, 3
_PLAIN_OVERLAP, _RIVAL_OVERLAP = 0.4, 0.1
"""A tracked face is plainly one person's if it overlaps their box by the first, and no other by the second."""


@dataclass(frozen=True, order=True)
class TrueVisit:
    person: int
    first_frame: int
    last_frame: int


@dataclass
class Verdict:
    visits: list[TrueVisit]
    shots: int = 0
    missed: list[TrueVisit] = field(default_factory=list)
    """Those with no shot."""
    merged: dict[str, list[int]] = field(default_factory=dict)
    """By a shot's id, the people whom its visit followed, where there are several."""
    doubled: dict[str, int] = field(default_factory=dict)
    """By the id of each second or later shot of one visit, its person."""
    unmatched: dict[str, int] = field(default_factory=dict)
    """By the id of each shot of nobody in the ground truth, its frame."""

    def record(self) -> dict[str, Any]:
        cases = {
            "missed": [asdict(visit) for visit in self.missed],
            "merged": self.merged,
            "doubled": self.doubled,
            "unmatched": self.unmatched,
        }
        totals = {
            "people": len({visit.person for visit in self.visits}),
            "visits": len(self.visits),
            "shots": self.shots,
        }
        return totals | {name: len(each) for name, each in cases.items()} | {"cases": cases}


class Truth:
    def __init__(self, frames: Mapping[int, Detections]) -> None:
        """A box with a confidence of 0 need not be found, but a shot of it is that person's."""
        self._frames = frames

    def visits(self, longest_gap: float) -> list[TrueVisit]:
        """A person who has no box for more than `longest_gap` frames begins another."""
        frames_of = defaultdict(list)
        for frame, boxes in sorted(self._frames.items()):
            assert boxes.track is not None
            for person in boxes.track[boxes.confidence != 0].tolist():
                frames_of[person].append(frame)
        return sorted(
            TrueVisit(person, int(run[0]), int(run[-1]))
            for person, frames in frames_of.items()
            for run in np.split(frames, np.flatnonzero(np.diff(frames) > longest_gap) + 1)
        )

    def owner(self, frame: int, box_xywh: Array) -> int | None:
        """Whose box overlaps this one most, in the nearest frame where any does."""
        for step in sorted(range(-_WITHIN_FRAMES, _WITHIN_FRAMES + 1), key=abs):
            overlaps = self._overlaps(frame + step, box_xywh)
            if overlaps and overlaps[0][0] >= _OVERLAP:
                return overlaps[0][1]
        return None

    def plain_owner(self, face: TrackedFace) -> int | None:
        (most, person), (rival, _), *_ = *self._overlaps(face.frame, face.box_xywh), (0, 0), (0, 0)
        return person if most >= _PLAIN_OVERLAP and rival < _RIVAL_OVERLAP else None

    def _overlaps(self, frame: int, box_xywh: Array) -> list[tuple[float, int]]:
        boxes = self._frames.get(frame)
        if boxes is None or boxes.track is None:
            return []
        return sorted(
            zip(iou(boxes.box_xywh, box_xywh[None])[:, 0].tolist(), boxes.track.tolist(), strict=True), reverse=True
        )


@dataclass
class Found:
    """What a run found, without its images."""

    shots: list[tuple[str, int, Array]] = field(default_factory=list)
    """Id, frame and box."""
    faces: list[TrackedFace] = field(default_factory=list)

    @classmethod
    def gather(cls, results: Iterable[Result]) -> Found:
        found = cls()
        for result in results:
            if result.restarted:
                found = cls()
            found.faces += result.faces or ()
            found.shots += [(shot.id, shot.frame, np.array(shot.box)) for shot in result.drain()]
        return found


def judge(found: Found, truth: Truth, longest_gap: float) -> Verdict:
    verdict = Verdict(truth.visits(longest_gap), len(found.shots))
    followed: dict[str, set[int]] = defaultdict(set)
    for face in found.faces:
        if (person := truth.plain_owner(face)) is not None:
            followed[face.track.whole().name].add(person)
    visits_of, served = defaultdict(list), set()
    for visit in verdict.visits:
        visits_of[visit.person].append(visit)
    for shot_id, frame, box in found.shots:
        person = truth.owner(frame, box)
        if person is None:
            verdict.unmatched[shot_id] = frame
        elif visits_of[person]:
            visit = min(visits_of[person], key=lambda each: max(each.first_frame - frame, frame - each.last_frame))
            if visit in served:
                verdict.doubled[shot_id] = person
            served.add(visit)
        if len(followed[shot_id]) > 1:
            verdict.merged[shot_id] = sorted(followed[shot_id])
    verdict.missed = [visit for visit in verdict.visits if visit not in served]
    return verdict


def measure_video(video: Path, truth_file: Path, settings: Settings) -> tuple[Verdict, list[str]]:
    """The verdict, and what could not be read."""
    frames = read_mot(truth_file, flagged=True)
    if not frames or any(boxes.track is None or (boxes.track < 0).any() for boxes in frames.values()):
        raise SourceError(f"{truth_file}: ground truth needs boxes, each with a person's id of 0 or more")
    found = discover([str(video)], settings)
    every = [reader for recording in found.recordings for reader in readers(recording, settings, found.problems)]
    if len(every) != 1:
        raise SourceError("; ".join(found.problems) or f"{video}: holds {len(every)} recordings; give one")
    (reader,) = every
    gathered = Found.gather(drive_recording(reader, settings))
    if max(frames) >= reader.frames_read:
        reader.problems.append(
            f"{truth_file}: has boxes up to frame {max(frames) + 1}, but {video} has {reader.frames_read} frames"
        )
    rate = (reader.frames_read - 1) / reader.time if reader.time else 1
    return judge(gathered, Truth(frames), max(settings.max_gap * rate, 1) + 1e-6), found.problems + reader.messages()
