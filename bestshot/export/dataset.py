"""Labellers' marks as a track data set, which `bestshot eval` and `bestshot train` read."""

import csv
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bestshot.core.errors import OutputError
from bestshot.core.files import replacing
from bestshot.core.text import counted
from bestshot.store.labels import Mark
from bestshot.store.store import Store

_MISSING = "with a missing image"


@dataclass
class DatasetReport:
    labellers: Counter[int] = field(default_factory=Counter)
    """The tracks that were written, by how many labelled each."""
    left_out: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        votes = ", ".join(f"{count:,} by {counted(n, 'labeller')}" for n, count in sorted(self.labellers.items()))
        left_out = ", ".join(f"{count:,} {why}" for why, count in self.left_out.items() if count) or "none"
        return f"{counted(self.labellers.total(), 'track')}{f' ({votes})' * bool(votes)}. Left out: {left_out}"


def agreed(marks: Sequence[Mark]) -> dict[int, str]:
    """The frames that more than half of a track's labellers call best or worst: the paper's two of three."""
    whole = [mark for mark in marks if mark.best and mark.worst]
    votes = Counter((frame, "best") for mark in whole for frame in mark.best)
    votes += Counter((frame, "worst") for mark in whole for frame in mark.worst)
    return {frame: label for (frame, label), count in votes.items() if 2 * count > len(whole)}


def write_dataset(store: Store, folder: Path) -> DatasetReport:
    """`labels.csv` and its images, and `tracks.csv`, which says what became of each marked track."""
    if (folder / "labels.csv").exists():
        raise OutputError(f"{folder}: already holds a data set; give a new folder")
    report, fates, rows = DatasetReport(), [], []
    for shot_id in store.labels.marked_shots():
        marks, shot = list(store.labels.of(shot_id).values()), store.shots.get(shot_id)
        finished, rejections = (
            sum(bool(mark.best and mark.worst) for mark in marks),
            sum(mark.rejects for mark in marks),
        )
        frames, labels = shot.detail["kept"] if shot else [], agreed(marks)
        missing = [kept["face"] for kept in frames if not store.images.file(kept["face"])]
        why = _why_not(finished, rejections, labels) or (_MISSING if missing else None)
        fates.append([shot_id, finished, rejections, why or ""])
        if why:
            report.left_out[why] += 1
            report.problems += [f"{store.folder / path} is missing" for path in missing if why == _MISSING]
        else:
            report.labellers[finished] += 1
            rows += [(shot_id, kept, labels.get(kept["frame"], "normal")) for kept in frames]
    report.left_out["that nobody has labelled"] = store.labels.progress("", None).tracks - len(fates)
    if not rows:
        raise OutputError(f"no track has an agreed best and worst frame: {report}. Label some with bestshot review")
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"{folder}: cannot write ({error.strerror})") from None
    with replacing(folder / "tracks.csv") as table, table.open("w", newline="") as out:
        csv.writer(out).writerows([["track", "labellers", "rejections", "left_out"], *fates])
    with replacing(folder / "labels.csv") as table, table.open("w", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(["track", "image", "label"])
        for shot_id, kept, label in rows:
            (folder / shot_id).mkdir(exist_ok=True)
            shutil.copyfile(store.folder / kept["face"], folder / (image := f"{shot_id}/{kept['frame']}.jpg"))
            writer.writerow([shot_id, image, label])
    return report


def _why_not(finished: int, rejections: int, labels: dict[int, str]) -> str | None:
    if rejections and rejections >= finished:
        return "rejected"
    if not finished:
        return "half labelled"
    return None if set(labels.values()) == {"best", "worst"} else "with no agreed best and worst frame"
