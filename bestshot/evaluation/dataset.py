"""Track data sets, and other scorers' scores for them."""

import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bestshot.core import limits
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


@contextmanager
def unpacked(dataset: Path) -> Iterator[Path]:
    """A data set's folder, given as it is or as a zip. It may lie one level down, as it does in the page's download."""
    with ExitStack() as stack:
        folder = dataset
        if is_zip(dataset):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            _unpack(dataset, folder)
        tables = list(folder.glob("labels.csv")) or list(folder.glob("*/labels.csv"))
        if folder != dataset and len(tables) != 1:
            raise SourceError(f"{dataset}: expected one labels.csv in it")
        yield tables[0].parent if len(tables) == 1 else folder


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _unpack(path: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
            if sum(entry.file_size for entry in entries) > limits.ZIP_BYTES or len(entries) > limits.ZIP_FILES:
                raise SourceError(
                    f"{path}: over {limits.ZIP_BYTES >> 30} GB or {limits.ZIP_FILES:,} files; unpack it first"
                )
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, OSError, RuntimeError, EOFError) as error:
        raise SourceError(f"{path}: cannot be unpacked ({getattr(error, 'strerror', None) or error})") from None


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
