"""Stretches of video files as one MP4: with their packets as they are, or drawn anew."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av

from bestshot.core.arrays import Image
from bestshot.video.file import VideoFile
from bestshot.video.frame import Frame
from bestshot.video.packets import timestamp_of

_TICK = Fraction(1, 90_000)
_FITS_MP4 = {"h264", "hevc", "mpeg4", "mpeg2video", "mpeg1video", "mjpeg", "vp9", "av1"}
_JUMP = 10
"""A timestamp this many seconds out of line belongs to a clock that has started anew."""


@dataclass(frozen=True)
class Excerpt:
    """Times are by the file's own timestamps."""

    path: Path
    stream: int
    """Counted from the largest."""
    duration: float
    """The whole file's."""
    since: float
    until: float

    def opened(self, threads: int = 1) -> VideoFile:
        video = VideoFile(self.path, threads=threads, stream=self.stream)
        video.leap_towards(self.since, self.duration)
        return video


def can_be_copied(excerpts: Sequence[Excerpt]) -> bool:
    kinds = set()
    for excerpt in excerpts:
        with VideoFile(excerpt.path, stream=excerpt.stream) as video:
            codec = video.stream.cctx
            kinds.add((codec.name, codec.width, codec.height, codec.extradata))
    return len(kinds) == 1 and kinds.pop()[0] in _FITS_MP4


def copy(excerpts: Sequence[Excerpt], file: BinaryIO) -> list[float]:
    """Each begins at a key frame. Returns for each what to add to a time in its file, for that in the clip."""
    shifts, end, decoded_at = [], 0.0, -0.5
    with av.open(file, "w", "mp4") as container:
        stream = None
        for excerpt in excerpts:
            shift, start = None, end
            with excerpt.opened() as video:
                if stream is None:
                    stream = container.add_stream_from_template(video.stream, opaque=True)
                    stream.time_base = _TICK
                    if video.stream.cctx.name == "hevc":
                        stream.cctx.codec_tag = "hvc1"  # Apple's players take no other
                tick, began = float(video.stream.time_base or 0), None
                for packet, time in video.packets(excerpt.since, excerpt.until):
                    began, stamp = (
                        time if began is None else began,
                        timestamp_of(packet) if video.has_timestamps else None,
                    )
                    if stamp is not None and (shift is None or not -_JUMP < stamp * tick + shift - end < _JUMP):
                        shift = end - stamp * tick
                    shown = end if stamp is None or shift is None else stamp * tick + shift
                    if shown < start:  # in an open GOP, it refers to what comes before
                        continue
                    own = None if stamp is None or shift is None or packet.dts is None else packet.dts * tick + shift
                    guess = shown if stamp is None else decoded_at
                    decoded_at = max(min(guess if own is None else own, shown), decoded_at + 2 * float(_TICK))
                    packet.stream, packet.time_base, packet.duration = stream, _TICK, round(video.interval / _TICK)
                    packet.dts, packet.pts = round(decoded_at / _TICK), round(max(shown, decoded_at) / _TICK)
                    container.mux(packet)
                    end = max(end, shown + video.interval)
            shifts.append(start - (began or 0))
    return shifts


def drawn(excerpts: Sequence[Excerpt], draw: Callable[[Frame], Image], quick: bool) -> Iterator[bytes]:
    """H.264 in fragments, which a player can begin on at once. The excerpts follow one another with no gap."""
    buffer, start, latest = io.BytesIO(), 0.0, -1
    layout = {"movflags": "empty_moov+default_base_moof+frag_keyframe"}
    options = {"preset": "ultrafast", "crf": "25"} if quick else {"preset": "superfast", "crf": "20"}
    with av.open(buffer, "w", "mp4", layout) as container:
        stream = container.add_stream("libx264", options=options | {"g": "25", "tune": "zerolatency"}, time_base=_TICK)
        for excerpt in excerpts:
            with excerpt.opened(threads=2) as video:
                for frame, time, _ in video.frames(excerpt.since):
                    if time >= excerpt.until or frame is None:
                        break
                    image = draw(frame)
                    if latest < 0:
                        stream.cctx.height, stream.cctx.width = (side + side % 2 for side in image.shape[:2])
                    picture = av.VideoFrame.from_ndarray(image, "bgr24")
                    latest = max(round((start + time - excerpt.since) / _TICK), latest + 1) if latest >= 0 else 0
                    picture.pts, picture.time_base = latest, _TICK
                    container.mux(stream.encode(picture))
                    if buffer.tell():
                        yield _emptied(buffer)
            start += excerpt.until - excerpt.since
        if latest >= 0:
            container.mux(stream.encode(None))
    yield _emptied(buffer)


def _emptied(buffer: io.BytesIO) -> bytes:
    content = buffer.getvalue()
    buffer.seek(0)
    buffer.truncate()
    return content
