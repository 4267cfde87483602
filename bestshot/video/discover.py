"""From the paths that a user gives to recordings."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bestshot.config.settings import FileSettings
from bestshot.core.errors import SourceError
from bestshot.core.files import natural_key, walk
from bestshot.video.file import VideoFile
from bestshot.video.images import IMAGE_SUFFIXES, is_image
from bestshot.video.names import camera_of, channel_of
from bestshot.video.recording import Recording

_VIDEO_SUFFIXES = set(
    ".mp4 .m4v .mov .3gp .mkv .webm .avi .ts .mts .m2ts .mpg .mpeg .vob .asf .wmv .flv .ogv .mxf .dav .h264 .264 "
    ".h265 .265 .hevc .mjpeg .mjpg .gif".split()
)
_OUR_NAMES = re.compile(r"shots\.db.*|\.locks|[a-z0-9_-]+-[0-9a-f]{8}(-\d+)?")
_PROOF = 3
"""After this many videos with a suffix, and nothing else, it is a video's."""


@dataclass
class Found:
    recordings: list[Recording] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Files in folders that are not videos."""
    hidden: list[str] = field(default_factory=list)
    """Hidden videos, and hidden folders that hold some."""
    problems: list[str] = field(default_factory=list)


def is_output(path: str | Path) -> bool:
    """Whether it is one of the things that bestshot writes in an output folder."""
    return bool(_OUR_NAMES.fullmatch(Path(path).name)) and Path(path).with_name("shots.db").exists()


def discover(paths: Sequence[str], settings: FileSettings, only: Collection[Path] | None = None) -> Found:
    """The recordings at those paths. With `only`, they hold no other files, and no other folders are listed."""
    search = _Search(settings, only)
    for given in paths:
        search.add(given)
    return search.finish()


class _Search:
    def __init__(self, settings: FileSettings, only: Collection[Path] | None) -> None:
        self._settings, self._only, self._found = settings, only, Found()
        self._pattern = settings.name_time if "{camera}" in (settings.name_time or "") else None
        self._loose: dict[Path, str] = {}
        self._by_camera: dict[tuple[str, str], list[Path]] = defaultdict(list)
        self._videos_with, self._others_with = Counter[str](), Counter[str]()

    def add(self, given: str) -> None:
        found, path = self._found, Path(given)
        if os.path.isdir(path):  # noqa: PTH112  (it takes any text)
            before = len(found.recordings) + sum(map(len, self._by_camera.values())) + len(found.problems)
            for folder, files in self._listings(path):
                self._add_folder(path, folder, files)
            after = len(found.recordings) + sum(map(len, self._by_camera.values())) + len(found.problems)
            if after == before and self._only is None:
                found.problems.append(f"{path}: no videos or frames in this folder")
        elif self._only is not None and path not in self._only:
            return
        elif not os.path.isfile(path):  # noqa: PTH113
            found.problems.append(f"{given}: no such file or folder")
        elif is_image(path):
            found.problems.append(f"{given}: an image, not a video; give its folder as frames, or use bestshot score")
        elif self._pattern:
            self._add_by_camera(path.parent, [path], self._pattern)
        elif self._settings.join:
            self._loose[path] = given
        else:
            found.recordings.append(Recording(given, (path,)))

    def finish(self) -> Found:
        for (root, camera), files in self._by_camera.items():
            recording = Recording(camera, tuple(files), False, True, root, camera, other_name=f"{root}/{camera}")
            self._found.recordings.append(recording)
        for channel, files in _by_channel(sorted(self._loose, key=lambda path: natural_key(str(path)))).items():
            self._found.recordings.append(Recording(self._loose[files[0]], tuple(files), joined=True, camera=channel))
        return self._found

    def _listings(self, top: Path) -> Iterator[tuple[Path, list[Path]]]:
        if self._only is None:
            yield from walk(top, self._found.problems, self._is_passed_over)
            return
        for folder in sorted({path.parent for path in self._only if path.is_relative_to(top)}):
            yield next(walk(folder, self._found.problems, self._is_passed_over), (folder, []))

    def _is_passed_over(self, folder: Path, name: str) -> bool:
        if _OUR_NAMES.fullmatch(name) and is_output(folder / name):
            return True
        if not name.startswith("."):
            return False
        below = (each for _, _, names in os.walk(folder / name) for each in names)
        if _has_video_suffix(name) or any(map(_has_video_suffix, below)):
            self._found.hidden.append(str(folder / name))
        return True

    def _add_folder(self, top: Path, folder: Path, files: list[Path]) -> None:
        found = self._found
        images, videos = [], []
        for file in files:
            if (suffix := file.suffix.lower()) in IMAGE_SUFFIXES:
                images.append(file)
            elif self._is_video(file, suffix):
                videos.append(file)
        # A few images beside videos are their thumbnails.
        frames = images if len(images) > 3 * len(videos) and (len(images) > 1 or folder == top) else []
        if self._only is not None:
            files, videos, frames = ([file for file in each if file in self._only] for each in (files, videos, frames))
        for camera, own in self._images_by_camera(frames).items():
            name, location = str(folder / camera), str(folder.resolve())
            found.recordings.append(Recording(name, tuple(own), True, True, location, f"images/{camera}"))
        if self._pattern:
            self._add_by_camera(top, videos, self._pattern)
        elif self._settings.join:
            channels = _by_channel(videos)
            for channel, segments in channels.items():
                names = str(folder / channel if len(channels) > 1 else folder), str(folder / channel)
                location, other_name = str(folder.resolve()), names[1] if channel else None
                found.recordings.append(
                    Recording(names[0], tuple(segments), False, True, location, channel, other_name=other_name)
                )
        else:
            found.recordings += [Recording(str(video), (video,)) for video in videos]
        if len(videos) + len(frames) < len(files):
            used = {*videos, *frames}
            found.skipped += [str(file) for file in files if file not in used]

    def _images_by_camera(self, images: list[Path]) -> dict[str, list[Path]]:
        cameras = defaultdict(list)
        for image in images:
            try:
                cameras[camera_of(image, self._pattern) if self._pattern else ""].append(image)
            except SourceError:
                cameras[""].append(image)
        return cameras

    def _add_by_camera(self, top: Path, videos: list[Path], pattern: str) -> None:
        """Cameras of one name are one below the folder that was given, or that the pattern reaches up to."""
        if not videos:
            return
        folder = videos[0].parent.resolve()
        reached = [folder, *folder.parents][: pattern.count("/") + 1][-1]
        root = str(reached if top.resolve().is_relative_to(reached) else top.resolve())
        for video in videos:
            try:
                self._by_camera[root, camera_of(video, pattern)].append(video)
            except SourceError as error:
                self._found.problems.append(str(error))

    def _is_video(self, file: Path, suffix: str) -> bool:
        """A file with a video's suffix counts even if it is broken, so that it is reported as a failure."""
        if suffix in _VIDEO_SUFFIXES or (self._videos_with[suffix] >= _PROOF and not self._others_with[suffix]):
            return True
        if not file.is_file() or (self._only is not None and file not in self._only):
            return False
        try:
            with VideoFile(file):
                self._videos_with[suffix] += bool(suffix)
                return True
        except SourceError:
            self._others_with[suffix] += 1
            return False


def _has_video_suffix(name: str) -> bool:
    return Path(name).suffix.lower() in _VIDEO_SUFFIXES and not name.startswith("._")  # macOS's notes on a file


def _by_channel(files: Iterable[Path]) -> dict[str, list[Path]]:
    channels = defaultdict(list)
    for file in files:
        channels[channel_of(file) or ""].append(file)
    return channels
