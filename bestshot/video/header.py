"""Opening a video file's container, and what its header says."""

from datetime import UTC, datetime
from typing import BinaryIO

import av
from av.container import InputContainer

from bestshot.config.settings import Device
from bestshot.core.errors import SourceError
from bestshot.video.decoder import open_container
from bestshot.video.packets import Packets

_NOT_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "image2"}
"""FFmpeg would draw text files as video, and take any file with an image's suffix for one."""


def opened(file: BinaryIO, head: bytes, suffix: str, device: Device) -> InputContainer:
    if not head:
        raise SourceError("the file is empty")
    # With a file object and no protocol allowed, a playlist can name no other file or address.
    options, kind = {"protocol_whitelist": "none"}, None
    if not any(head) and suffix.lower() in (".ts", ".mts", ".m2ts"):  # a hole at its start hides what it is
        options, kind = options | {"resync_size": str(1 << 30)}, "mpegts"
    try:
        container = open_container(file, device, options, buffer_size=1 << 18, format=kind)
    except av.FFmpegError as error:
        if head[4:8] in (b"ftyp", b"mdat"):
            raise SourceError(
                "its index (the moov box) is missing or damaged, as when a recording was never closed; "
                "let it finish, copy it again, or rebuild the index with a tool such as untrunc"
            ) from None
        raise SourceError(f"not a video, or too damaged to open ({error.strerror}); export it again") from None
    if container.format.name in _NOT_VIDEO:
        container.close()
        raise SourceError("not a video")
    return container


def created(container: InputContainer, origin: float | None) -> datetime | None:
    """The recording's start. `origin` is its first timestamp in seconds, which for Dahua is a time with no zone."""
    if container.format.name == "dhav" and origin:
        return datetime.fromtimestamp(origin, UTC).replace(tzinfo=None)
    try:
        time = datetime.fromisoformat(container.metadata.get("creation_time", ""))
    except ValueError:
        return None
    return time if time.tzinfo and time.year > 1980 else None  # devices with no clock write an epoch's start


def declared_end(
    container: InputContainer, stream: av.VideoStream, origin: float | None, raw: bool, packets: Packets
) -> float:
    """Where the video should end, once its packets are read. Sound may rightly go on after the last frame."""
    if container.format.name == "avi" and stream.frames and stream.time_base:
        return float(stream.frames * stream.time_base)
    duration, start = 0 if raw or packets.had_strays else (container.duration or 0) / av.time_base, origin or 0
    # These formats count their duration from timestamp 0, and not from the first frame.
    late = container.format.name.startswith(("matroska", "flv", "asf", "nut"))
    return 0 if packets.others_end - start > duration - 1 else duration - late * start
