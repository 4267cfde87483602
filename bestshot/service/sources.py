"""From the command line and the site file to the list of sources."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bestshot.config.addresses import redact
from bestshot.config.settings import Settings
from bestshot.config.site import Site, only_settings
from bestshot.config.unused import Use, unused
from bestshot.core.errors import SettingsError
from bestshot.core.files import natural_key
from bestshot.service.jobs import CameraSource
from bestshot.video.camera import camera_address, is_camera
from bestshot.video.discover import discover
from bestshot.video.recording import Recording


@dataclass
class Sources:
    recordings: list[tuple[Recording, Settings]] = field(default_factory=list)
    cameras: list[tuple[CameraSource, Settings]] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def unused_settings(self) -> list[str]:
        uses: list[tuple[Settings, set[Use]]] = [(settings, {"file", "store"}) for _, settings in self.recordings]
        return unused(uses + [(settings, {"camera", "events", "store"}) for _, settings in self.cameras])


def camera_key(camera: CameraSource) -> str:
    return hashlib.sha256(f"camera {camera.name}".encode()).hexdigest()[:16]


def gather(arguments: Sequence[str], site: Site) -> Sources:
    sources, common = Sources(), only_settings(site)

    def add_files(path: str, settings: Settings) -> list[Recording]:
        found = discover(path, settings.join)
        sources.skipped += found.skipped
        sources.problems += map(redact, found.problems)
        return found.recordings

    loose: list[Recording] = []
    for argument in arguments:
        if is_camera(argument):
            address = camera_address(argument)
            taken = sum(camera.name.split(" (")[0] == str(address) for camera, _ in sources.cameras)
            sources.cameras.append(
                (CameraSource(f"{address} ({taken + 1})" if taken else str(address), address), common)
            )
            continue
        for recording in add_files(argument, common):
            if common.join and recording.name == argument and len(recording.files) == 1 and not recording.stills:
                loose.append(recording)
            else:
                sources.recordings.append((recording, common))
    if loose:
        loose.sort(key=lambda recording: natural_key(recording.name))
        sources.recordings.append((Recording(loose[0].name, tuple(part.files[0] for part in loose)), common))
    if len(sources.recordings) > 1 and (common.start or common.detections):
        raise SettingsError("start and detections describe one recording; for several, use name_time, join or files:")
    for name, entry in site.files.items():
        settings = only_settings(entry)
        recordings = add_files(str(entry.path), settings)
        if len(recordings) > 1 and (settings.start or settings.detections):
            raise SettingsError(f"files.{name}: start and detections describe one recording, not {len(recordings)}")
        sources.recordings += [
            (replace(one, name=name) if len(recordings) == 1 else one, settings) for one in recordings
        ]
    for name, camera in site.cameras.items():
        try:
            address = camera_address(
                camera.url.get_secret_value(), camera.password.get_secret_value() if camera.password else None
            )
        except SettingsError as error:
            raise SettingsError(f"cameras.{name}: {error}") from None
        sources.cameras.append((CameraSource(name, address), only_settings(camera)))
    for live, settings in sources.cameras:
        if settings.detections or settings.save_tracks or settings.save_video:
            raise SettingsError(f"{live.name}: detections, save_tracks and save_video are for files, not cameras")
    return sources
