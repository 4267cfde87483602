"""Track data sets, and other scorers' scores for them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bestshot.core.arrays import Array
from bestshot.core.errors import SourceError
from bestshot.core.tables import Row, read_table
from bestshot.evaluation.metrics import GRADES


@dataclass(frozen=True)
class LabelledTrack:
    name: str
    images: list[Path]
    grades: Array
    utility: Array | None
    person: str | None


def read_tracks(dataset: Path) -> list[LabelledTrack]:
    """`dataset` is a folder with labels.csv, or the table itself."""
    table = dataset / "labels.csv" if dataset.is_dir() else dataset
    rows = read_table(table, ("track", "image", "label"), numbers=["utility"])
    if not rows:
        raise SourceError(f"{table}: no rows below the header")
    has_utility, has_person = (any(row.cells.get(column) for row in rows) for column in ("utility", "person"))
    tracks: dict[str, dict[Path, Row]] = {}
    for row in rows:
        if row.text("label").lower() not in GRADES:
            raise row.fault(f"label is {row.text('label')!r}, not best, worst or normal")
        frames = tracks.setdefault(row.text("track"), {})
        if frames.setdefault(image_path(row), row) is not row:
            raise row.fault(f"{row.text('image')} is already in this track, on line {frames[image_path(row)].line}")
        if has_person and row.text("person") != next(iter(frames.values())).text("person"):
            raise row.fault("a track must show one person")
    return [
        LabelledTrack(
            name,
            list(frames),
            np.array([GRADES[row.text("label").lower()] for row in frames.values()]),
            np.array([row.number("utility") for row in frames.values()]) if has_utility else None,
            next(iter(frames.values())).text("person") if has_person else None,
        )
        for name, frames in tracks.items()
    ]


def image_path(row: Row, column: str = "image") -> Path:
    return Path(os.path.normpath(row.path(column).absolute()))


def read_scores(table: Path, dataset: Path, tracks: list[LabelledTrack]) -> Mapping[Path, float]:
    """A score for every image. Paths count from the table's own folder, or are written as in labels.csv."""
    wanted = {image for track in tracks for image in track.images}
    labels = dataset / "labels.csv" if dataset.is_dir() else dataset
    scores: dict[Path, float] = {}
    for row in read_table(table, ("image", "score"), numbers=["score"]):
        image = image_path(row) if image_path(row) in wanted else image_path(Row(labels, row.line, row.cells))
        if scores.setdefault(image, row.number("score")) != row.number("score"):
            raise row.fault(f"{row.text('image')} already has another score")
    if missing := sorted(wanted - scores.keys()):
        raise SourceError(f"{table}: no score for {missing[0]}" + f" and {len(missing) - 1} more" * (len(missing) > 1))
    return scores
