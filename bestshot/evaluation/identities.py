"""Folders of people, scored by the ranker and embedded by a recogniser."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bestshot.core.align import alignment, warp
from bestshot.core.arrays import Image
from bestshot.core.errors import SourceError
from bestshot.core.progress import progress
from bestshot.pipeline.models import Models
from bestshot.pipeline.stills import ScoredFace, score_image
from bestshot.video.images import find_images, read_image


@dataclass(frozen=True)
class NamedFace:
    person: str
    scored: ScoredFace
    aligned: Image


def identity_images(folder: Path, problems: list[str]) -> list[tuple[str, Path]]:
    """The person and the path of each image in FOLDER/PERSON/…"""
    if not folder.is_dir():
        raise SourceError(f"{folder}: no such folder")
    paths = [Path(path) for path in find_images([str(folder)], problems)]
    named = [(path.relative_to(folder).parts[0], path) for path in paths if path.parent != folder]
    if not named:
        raise SourceError(f"{folder}: expected a folder of images for each person")
    return named


def named_faces(
    models: Models, images: Sequence[tuple[str, Path]], cropped: bool, problems: list[str]
) -> Iterator[NamedFace]:
    for person, path in progress(images, "faces", "image"):
        try:
            image = read_image(path)
        except SourceError as error:
            problems.append(str(error))
            continue
        if scored := score_image(models, image, cropped):
            yield NamedFace(person, scored, warp(image, alignment(scored.face.landmarks_xy[0])))
        else:
            problems.append(f"{path}: no face found")
