"""Finds the networks that are not bundled."""

import os
from pathlib import Path


def in_model_folder(name: str) -> Path | None:
    """The file of that name in the folder that BESTSHOT_MODELS names, if there is one."""
    folder = os.environ.get("BESTSHOT_MODELS")
    return Path(folder, name) if folder and Path(folder, name).is_file() else None
