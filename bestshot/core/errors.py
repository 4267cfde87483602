"""The failures that a user can cause or fix. Each message is one line that names the cause."""

import importlib
from types import ModuleType


class BestshotError(Exception):
    """Base of every expected failure."""

    exit_status = 1


class SourceError(BestshotError):
    """A video, camera, image or table could not be read."""


class OutputError(BestshotError):
    """Results could not be written."""


class SettingsError(BestshotError):
    """A setting, flag or model is wrong, or an extra is missing."""

    exit_status = 2


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SettingsError(f'{error}: install the extra with pip install ".[{extra}]" in bestshot\'s folder') from None
