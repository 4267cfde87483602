"""Names from a folder of photos, with a sub-folder for each name."""

import logging
from pathlib import Path

import numpy as np

from bestshot.core.arrays import Array
from bestshot.core.boxes import areas
from bestshot.core.errors import SettingsError, SourceError
from bestshot.core.progress import progress
from bestshot.detection.finder import Finder
from bestshot.detection.stills import faces_in
from bestshot.identity.recogniser import Recogniser
from bestshot.video.images import find_images, read_image

_LEAD = 0.1
"""A name must be this much more alike than any other, or else none is given."""
_DOMINANT = 2.5
"""Among several faces, one with this many times the area of the others is the photo's subject."""

log = logging.getLogger(__name__)


class KnownPeople:
    def __init__(self, folder: Path, finder: Finder, recogniser: Recogniser) -> None:
        """A photo that cannot be used is named in the log. A name with none that can is an error."""
        if not folder.is_dir():
            raise SettingsError(f"known: {folder}: no such folder")
        problems: list[str] = []
        names, vectors = [], []
        for path in progress([Path(path) for path in find_images([str(folder)], problems)], "known people", "photo"):
            try:
                if path.parent == folder:
                    raise SourceError(f"{path}: not in a sub-folder that gives its name")
                vectors.append(_subject(path, finder, recogniser))
                names.append(path.relative_to(folder).parts[0])
            except SourceError as error:
                problems.append(str(error))
        for problem in problems:
            log.warning("known: left out %s", problem)
        wanted = {path.name for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "@"))}
        if missing := sorted(wanted - set(names)):
            raise SettingsError(f"known: {folder}: no usable photo of {', '.join(missing)}")
        if not names:
            raise SettingsError(f"known: {folder}: expected a sub-folder of photos for each name")
        self._names, self._vectors = np.array(names), np.array(vectors)

    def __len__(self) -> int:
        """How many photos."""
        return len(self._names)

    def name_of(self, vector: Array, threshold: float) -> str | None:
        similarity = self._vectors @ vector
        name = self._names[similarity.argmax()]
        runner_up = similarity[self._names != name].max(initial=-1)
        return str(name) if similarity.max() >= max(threshold, runner_up + _LEAD) else None


def _subject(path: Path, finder: Finder, recogniser: Recogniser) -> Array:
    image = read_image(path)
    faces = faces_in(finder, image)
    if not len(faces):
        raise SourceError(f"{path}: no face found")
    sizes = areas(faces.box_xywh)
    if len(faces) > 1 and sizes[0] < _DOMINANT * sizes[1]:
        raise SourceError(f"{path}: it shows {len(faces)} faces; crop it to one")
    return recogniser.embed(image, faces.landmarks_xy[0])
