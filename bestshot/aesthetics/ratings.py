"""Rated images, and their features."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bestshot.aesthetics.extractors import Extractor, Region
from bestshot.core.arrays import Array, Image
from bestshot.core.cores import on_every_core
from bestshot.core.errors import OutputError, SourceError
from bestshot.core.files import replacing
from bestshot.core.progress import progress
from bestshot.core.tables import read_table
from bestshot.detection.finder import Finder
from bestshot.detection.stills import cropped_face, largest_face
from bestshot.video.images import read_image

FEWEST = 20


class Faceless(SourceError):
    pass


@dataclass(frozen=True)
class Rated:
    blocks: list[Array]
    """For each extractor, (images, features)."""
    scores: Array
    people: Array | None


@dataclass(frozen=True)
class Portraits:
    """How photos are read."""

    finder: Finder
    cropped: bool
    keep_faceless: bool

    def read(self, path: Path) -> tuple[Image, Array | None]:
        """The image and its largest face's box. None stands for the whole image."""
        image = read_image(path)
        face = (cropped_face if self.cropped else largest_face)(self.finder, image)
        if len(face) and face.confidence[0] > 0:
            return image, face.box_xywh[0]
        if self.cropped or self.keep_faceless:
            return image, None
        raise Faceless(f"{path}: no face found")


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "bestshot", "features")


def read_ratings(
    table: Path,
    portraits: Portraits,
    extractors: Sequence[Extractor],
    region: Region,
    cache: bool,
    left_out: list[SourceError],
) -> Rated:
    """An image that is rated several times gets the mean of its ratings."""
    rows = read_table(table, ("image", "score"), numbers=["score"])
    ratings: dict[Path, list[float]] = {}
    for row in rows:
        ratings.setdefault(row.path("image"), []).append(row.number("score"))
    named = any(row.cells.get("person") for row in rows)
    people = {row.path("image"): row.text("person") for row in rows} if named else {}
    _check(table, np.array([np.mean(scores) for scores in ratings.values()]))
    for extractor in extractors:
        _ = extractor.network  # once, before the threads; and a download is announced before the work

    def features(path: Path) -> list[Array]:
        image, box = portraits.read(path)
        return [
            _cached(extract, image, box, region) if cache else extract(image, box, region) for extract in extractors
        ]

    results = dict(zip(progress(ratings, "features", "image"), on_every_core(features, ratings), strict=True))
    left_out += [result for result in results.values() if isinstance(result, SourceError)]
    usable = {path: result for path, result in results.items() if isinstance(result, list)}
    scores = np.array([np.mean(ratings[path]) for path in usable])
    _check(table, scores)
    blocks = [np.array(block) for block in zip(*usable.values(), strict=True)]
    return Rated(blocks, scores, np.array([people[path] for path in usable]) if named else None)


def _check(table: Path, scores: Array) -> None:
    if len(scores) < FEWEST:
        raise SourceError(f"{table}: too few usable ratings ({len(scores)}); at least {FEWEST} are needed")
    if not np.ptp(scores):
        raise SourceError(f"{table}: all the ratings are equal, so there is nothing to learn")


def _cached(extract: Extractor, image: Image, box_xywh: Array | None, region: Region) -> Array:
    context = (
        extract.recorded.role,
        extract.recorded.sha256,
        region,
        image.shape,
        box_xywh is not None and box_xywh.tolist(),
    )
    path = cache_folder() / f"{hashlib.sha256(repr(context).encode() + image.tobytes()).hexdigest()}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path))
    features = extract(image, box_xywh, region)
    with suppress(OSError, OutputError):  # a cache that cannot be written only costs time
        cache_folder().mkdir(0o700, parents=True, exist_ok=True)
        with replacing(path) as temporary:
            np.save(temporary, features)
    return features
