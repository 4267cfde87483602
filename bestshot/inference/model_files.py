"""Finds the networks that are not bundled: in the folder that BESTSHOT_MODELS names, or on the Hugging Face Hub."""

import hashlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path

from bestshot.core.errors import SettingsError, require

log = logging.getLogger(__name__)


def in_model_folder(name: str) -> Path | None:
    folder = os.environ.get("BESTSHOT_MODELS")
    return Path(folder, name) if folder and Path(folder, name).is_file() else None


@dataclass(frozen=True)
class Published:
    repository: str
    file: str
    local_name: str
    sha256: str
    extra: str

    def path(self) -> Path:
        """The verified file. The Hub is asked only if neither the model folder nor its own cache has it."""
        path = in_model_folder(self.local_name) or self._from_hub()
        if hashlib.sha256(path.read_bytes()).hexdigest() != self.sha256:
            raise SettingsError(f"{path}: wrong checksum; this is not the file published as {self.repository}")
        return path

    def _from_hub(self) -> Path:
        hub = require("huggingface_hub", self.extra)
        cached = hub.try_to_load_from_cache(self.repository, self.file)
        if isinstance(cached, str):
            return Path(cached)
        log.warning("Downloading %s from huggingface.co/%s", self.file, self.repository)
        try:
            return Path(hub.hf_hub_download(self.repository, self.file))
        except Exception as error:  # the Hub's client passes on its HTTP library's own errors
            raise SettingsError(
                f"could not download {self.repository} ({type(error).__name__}); "
                f"put its {self.file} in the folder that BESTSHOT_MODELS names, as {self.local_name}"
            ) from None
