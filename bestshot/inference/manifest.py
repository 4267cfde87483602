"""The manifest of weights: where each file is, what it must be, and what the code has to know to use it."""

import logging
import os
import tomllib
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from bestshot.config.settings import WeightSet
from bestshot.core.arrays import Array
from bestshot.core.errors import SettingsError, require
from bestshot.core.files import sha256

BUNDLED = Path(__file__).parents[1] / "weights"

log = logging.getLogger(__name__)


class Preprocessing(BaseModel, frozen=True, extra="forbid"):
    colour: Literal["grey", "bgr", "rgb"]
    multiple: int = 1
    """A detector's input is padded to a multiple of this."""
    side: int = 0
    """The side of a square input."""
    window: tuple[float, float, float] = (0, 0, 112)
    """The part of the aligned face that the network sees: left, top and side."""
    mean: tuple[float, ...] = (0,)
    std: tuple[float, ...] = (1,)

    def normalised(self, pixels: Array) -> Array:
        """From values of 0 to 255, with any channels last."""
        return np.asarray((pixels - np.array(self.mean)) / self.std, np.float32)


class Hub(BaseModel, frozen=True, extra="forbid"):
    repository: str
    revision: str
    file: str
    extra: str
    """The extra that installs the Hub's client."""


class Weights(BaseModel, frozen=True, extra="forbid"):
    file: str
    """Its name in the package, or in the folder that BESTSHOT_MODELS names."""
    sha256: str = ""
    licence: str
    preprocessing: Preprocessing
    thresholds: dict[str, float] = {}
    """Values on these weights' own scales, which mean nothing with others."""
    hub: Hub | None = None

    @property
    def label(self) -> str:
        """What results record."""
        return _label(self.file, self.sha256)

    @property
    def fingerprint(self) -> str:
        return self.sha256[:16]

    def resolve(self, own: Path | None = None) -> tuple[Path, Weights]:
        """The verified file, or else the user's `own` in its place; and the description of that file."""
        if own is None:
            return self.path(), self
        return own, self.model_copy(update={"file": own.name, "sha256": checksum(own), "licence": "Not known"})

    def path(self) -> Path:
        """The verified file. The Hub is asked only if neither the model folder nor its own cache has it."""
        path = (in_model_folder(self.file) or _from_hub(self.hub, self.file)) if self.hub else BUNDLED / self.file
        if checksum(path) != self.sha256:
            published = f"published as {self.hub.repository}" if self.hub else "of this release; install bestshot again"
            raise SettingsError(f"{path}: wrong checksum; this is not the file {published}")
        return path


MANIFEST = {
    name: Weights(**entry) for name, entry in tomllib.loads((BUNDLED / "manifest.toml").read_text("utf-8")).items()
}


def bundled(name: str, weight_set: WeightSet) -> Weights:
    """A ranker or the recogniser of one set."""
    return MANIFEST[name if weight_set == "default" else f"open-{name}"]


def label_of(model: Path) -> str:
    """What results record of a user's own file."""
    return _label(model.name, checksum(model))


def _label(file: str, digest: str) -> str:
    return f"{file}@{digest[:16]}"


def checksum(model: Path) -> str:
    if not model.is_file():
        raise SettingsError(f"{model}: no such model file")
    try:
        return sha256(model)
    except OSError as error:
        raise SettingsError(f"{model}: {error.strerror}") from None


def in_model_folder(name: str) -> Path | None:
    folder = os.environ.get("BESTSHOT_MODELS")
    return Path(folder, name) if folder and Path(folder, name).is_file() else None


def _from_hub(source: Hub, name: str) -> Path:
    hub = require("huggingface_hub", source.extra)
    cached = hub.try_to_load_from_cache(source.repository, source.file, revision=source.revision)
    if isinstance(cached, str):
        return Path(cached)
    log.warning("Downloading %s from huggingface.co/%s", source.file, source.repository)
    try:
        return Path(hub.hf_hub_download(source.repository, source.file, revision=source.revision))
    except Exception as error:  # the Hub's client passes on its HTTP library's own errors
        raise SettingsError(
            f"could not download {source.repository} ({type(error).__name__}); "
            f"put its {source.file} in the folder that BESTSHOT_MODELS names, as {name}"
        ) from None
