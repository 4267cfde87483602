"""From the paths that a user gives to recordings."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from bestshot.core.errors import SourceError
from bestshot.core.files import walk
from bestshot.video.file import VideoFile
from bestshot.video.images import is_image
from bestshot.video.recording import Recording

_VIDEO_SUFFIXES = (
    ".mp4 .m4v .mov .3gp .mkv .webm .avi .ts .mts .m2ts .mpg .mpeg .vob .asf .wmv .flv .ogv .mxf .dav .h264 .264 "
    ".h265 .265 .hevc .mjpeg .mjpg .gif"
).split()


@dataclass
class Found:
    recordings: list[Recording] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Files in folders that are not videos."""
    problems: list[str] = field(default_factory=list)


def discover(given: str, join: bool = False) -> Found:
    """The recordings at a path. With `join`, each folder's videos are one recording, in the order of their names."""
    found, path = Found(), Path(given)
    try:
        is_folder, is_file = path.is_dir(), path.is_file()
    except OSError, ValueError:
        is_folder = is_file = False
    if is_folder:
        _search(path, join, found)
    elif not is_file:
        found.problems.append(f"{given}: no such file or folder")
    elif is_image(path):
        found.problems.append(f"{given}: an image, not a video; give its folder as frames, or use bestshot score")
    else:
        found.recordings.append(Recording(given, (path,)))
    return found


def _search(top: Path, join: bool, found: Found) -> None:
    stores: list[Path] = []
    for folder, files in walk(top, found.problems):
        if (folder / "shots.db").exists():
            stores.append(folder)
        videos = [file for file in files if not is_image(file) and _is_video(file)]
        images = [file for file in files if is_image(file)]
        if any(folder.is_relative_to(store) for store in stores):  # our own images are not footage
            videos = [video for video in videos if folder in stores]
            files, images = videos, []
        # A few images beside videos are their thumbnails.
        frames = images if len(images) > 3 * len(videos) and (len(images) > 1 or folder == top) else []
        if frames:
            found.recordings.append(Recording(str(folder), tuple(frames), stills=True))
        if join and videos:
            found.recordings.append(Recording(str(folder), tuple(videos)))
        else:
            found.recordings += [Recording(str(video), (video,)) for video in videos]
        used = {*videos, *frames}
        found.skipped += [str(file) for file in files if file not in used]
    if not found.recordings:
        found.problems.append(f"{top}: no videos or frames in this folder")


def _is_video(file: Path) -> bool:
    """A file with a video's suffix counts even if it is broken, so that it is reported as a failure."""
    if file.suffix.lower() in _VIDEO_SUFFIXES:
        return file.is_file() or not file.exists()
    try:
        with VideoFile(file) if file.is_file() else nullcontext() as video:
            return video is not None
    except SourceError:
        return False
