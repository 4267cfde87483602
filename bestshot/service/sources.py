"""From the command line and the site file to the list of sources."""

import hashlib
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bestshot.camera.source import CameraSource, is_camera
from bestshot.config.addresses import redact
from bestshot.config.settings import Settings
from bestshot.config.site import Site, only_settings
from bestshot.config.unused import Use, unused
from bestshot.core.errors import SettingsError
from bestshot.video.discover import discover
from bestshot.video.recording import Recording


@dataclass
class Files:
    recordings: list[tuple[Recording, Settings]] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Paths:
    """Some that share their settings."""

    given: list[str]
    settings: Settings
    name: str | None = None
    """In the site file."""


@dataclass
class Sources:
    paths: list[Paths]
    cameras: list[tuple[CameraSource, Settings]]

    def unused_settings(self) -> list[str]:
        uses: list[tuple[Settings, set[Use]]] = [(paths.settings, {"file", "store"}) for paths in self.paths]
        return unused(uses + [(settings, {"camera", "events", "store"}) for _, settings in self.cameras])

    def missing(self) -> Files:
        """The paths that cannot be watched, as problems."""
        given = [path for paths in self.paths for path in paths.given if not os.path.exists(path)]  # noqa: PTH110
        return Files(problems=[redact(f"{path}: no such file or folder") for path in given])

    def files(self, only: Collection[Path] | None = None) -> Files:
        """What the paths hold now; or of that, `only` some files."""
        files = Files()
        for paths in self.paths:
            found, settings = discover(paths.given, paths.settings, only), paths.settings
            recordings = found.recordings
            if len(recordings) > 1 and (settings.start or settings.detections):
                raise SettingsError(
                    f"{f'files.{paths.name}: ' if paths.name else ''}start and detections describe one recording, "
                    f"not {len(recordings)}; for several, use name_time, join or files:"
                )
            if paths.name and (len(recordings) == 1 if only is None else _is_one_camera(paths, recordings)):
                recordings = [replace(each, name=paths.name, other_name=paths.name) for each in recordings]
            files.recordings += [(recording, settings) for recording in recordings]
            files.skipped += found.skipped
            files.hidden += found.hidden
            files.problems += map(redact, found.problems)
        return files


def _is_one_camera(paths: Paths, recordings: list[Recording]) -> bool:
    """A watched folder's files come a few at a time, so their number does not say."""
    return all(Path(each.name) == Path(paths.given[0]) for each in recordings)


def camera_key(camera: CameraSource) -> str:
    return hashlib.sha256(f"camera {camera.name}".encode()).hexdigest()[:16]


def gather(arguments: Sequence[str], site: Site, substream: str | None = None) -> Sources:
    common, given = only_settings(site), [argument for argument in arguments if not is_camera(argument)]
    paths = [Paths([str(entry.path)], only_settings(entry), name) for name, entry in site.files.items()]
    sources = Sources([Paths(given, common)] * bool(given) + paths, [])
    addresses = list(filter(is_camera, arguments))
    if substream and len(addresses) != 1:
        raise SettingsError("--substream goes with one camera's address; for several, use cameras: in a --config file")
    for camera in (CameraSource.parse(address, substream) for address in addresses):
        taken = sum(other.name.split(" (")[0] == camera.name for other, _ in sources.cameras)
        sources.cameras.append((replace(camera, name=camera.name + f" ({taken + 1})" * bool(taken)), common))
    for name, entry in site.cameras.items():
        small, password = (each.get_secret_value() if each else None for each in (entry.substream, entry.password))
        try:
            camera = CameraSource.parse(entry.url.get_secret_value(), small, name, password)
        except SettingsError as error:
            raise SettingsError(f"cameras.{name}: {error}") from None
        sources.cameras.append((camera, only_settings(entry)))
    for live, settings in sources.cameras:
        if settings.detections or settings.save_tracks or settings.save_video:
            raise SettingsError(f"{live.name}: detections, save_tracks and save_video are for files, not cameras")
    return sources
