"""From packets to upright lazy frames, for files and cameras alike."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import av
import cv2
import numpy as np
from av.codec.hwaccel import HWAccel, hwdevices_available
from av.container import InputContainer
from av.video.reformatter import ColorRange

from bestshot.config.settings import Device
from bestshot.core import limits
from bestshot.core.arrays import Image
from bestshot.core.errors import SettingsError, SourceError
from bestshot.video.codec import BatchedCodec, Decoded
from bestshot.video.drafts import DraftingCodec, Repeat
from bestshot.video.frame import Frame
from bestshot.video.h264 import FrameNumbers

_LUMA_FIRST = {"gray", "nv12", "nv21"} | {f"yuv{j}{layout}p" for j in ("", "j") for layout in (411, 420, 422, 440, 444)}
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
_LIMIT = {"max_pixels": str(limits.FRAME_PIXELS + (1 << 20))}
_BATCH, _BATCH_PIXELS = 6, 20_000_000
_HEALS_AFTER = 300
"""Frames after which damage is taken to have healed, in a stream that refreshes itself without key frames."""


class DecodedFrame(Frame):
    def __init__(self, frame: av.VideoFrame, pixel_aspect: float, rotation: int, damaged: bool) -> None:
        self._frame, self._pixel_aspect, self._rotation, self.damaged = frame, pixel_aspect, rotation, damaged

    def in_full(self, full: av.VideoFrame | None) -> DecodedFrame:
        """This preview's place, taken by its full picture if there is one."""
        return DecodedFrame(full or self._frame, self._pixel_aspect, self._rotation, self.damaged)

    @property
    def limited_range(self) -> bool:  # type: ignore[override]
        name = self._frame.format.name
        return name in _LUMA_FIRST and name != "gray" and "j" not in name and self._frame.color_range != ColorRange.JPEG

    @cached_property
    def grey(self) -> Image:
        return self._upright(self._luma(self._frame))

    def sampled(self, step: int) -> Image:
        frame = self._frame
        if frame.format.name in _LUMA_FIRST:
            return self._luma(frame)[::step, ::step].copy()
        width, height = (max(side // step, 1) for side in (frame.width, frame.height))
        return self._luma(frame.reformat(width, height, "gray", interpolation="POINT", threads=1)).copy()

    @staticmethod
    def _luma(frame: av.VideoFrame) -> Image:
        if frame.format.name not in _LUMA_FIRST:
            frame = frame.reformat(format="gray", dst_color_range=ColorRange.JPEG, threads=1)
        plane = frame.planes[0]
        return np.ndarray((frame.height, frame.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))

    def bgr(self) -> Image:
        pixels = self._upright(self._frame.to_ndarray(format="bgr24", threads=1))
        return pixels.copy() if self._frame.format.name == "bgr24" else pixels

    def _upright(self, pixels: Image) -> Image:
        height, width = pixels.shape[:2]
        if self._frame.interlaced_frame:
            pixels = pixels[::2]  # one field: woven together, the two comb whatever moves
        aspect = self._pixel_aspect  # stretching, never squeezing, so that no detail is lost
        size = (round(width * aspect), height) if aspect >= 1 else (width, round(height / aspect))
        if size != pixels.shape[1::-1]:
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC)
        turn = _TURNS.get(self._rotation)
        return pixels if turn is None else cv2.rotate(pixels, turn)


def open_container(source: Any, device: Device, options: dict[str, str], **more: Any) -> InputContainer:
    if device == "cuda" and "cuda" not in hwdevices_available():
        raise SettingsError("device cuda: this build of PyAV has no CUDA decoder")
    accelerator = HWAccel("cuda", allow_software_fallback=False) if device == "cuda" else None
    options = options | _LIMIT  # probing decodes too
    try:
        container: InputContainer = av.open(source, "r", options=options, hwaccel=accelerator, **more)
    except RuntimeError:
        raise SourceError("the GPU cannot decode this video") from None
    return container


class Decoder:
    """Decodes a container's main video stream, and marks the frames that a loss of data has spoilt."""

    def __init__(self, container: InputContainer, threads: int = 1, preview_gap: float = 0, live: bool = False) -> None:
        """Frames come out a little late, unless they are `live`.

        With a `preview_gap`, frames become previews when `wake` has not been called for a while. Those that are really
        decoded then lie at most that many seconds apart.
        """
        moving = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if not moving:
            raise SourceError("it holds no video stream")
        decodable = [stream for stream in moving if stream.cctx]
        if not decodable:
            raise SourceError("PyAV has no decoder for its video")
        self.stream = max(decodable, key=lambda stream: stream.cctx.width * stream.cctx.height)
        self._context = self.stream.cctx
        pixels = self._context.width * self._context.height
        if pixels > limits.FRAME_PIXELS:
            raise SourceError(f"its frames are larger than the limit of {limits.FRAME_PIXELS:,} pixels")
        self._codec = BatchedCodec(self._context, threads, 1 if live else min(_BATCH_PIXELS // (pixels + 1), _BATCH))
        self._context.options = dict(_LIMIT)
        if self._context.name == "hevc":  # or it drops the frames that lack a reference in silence
            self._context.options["err_detect"] = "explode"
        self._numbers = FrameNumbers(self._context.extradata) if self._context.name == "h264" else None
        self._unsound_packets, self._reordered = 0, self._context.has_b_frames
        self._rotation: int | None = None
        aspect = float(self.stream.sample_aspect_ratio or 1)
        self._pixel_aspect = aspect if 1 / 4 <= aspect <= 4 else 1.0
        self.codec, self._tick = self._context.name, float(self.stream.time_base or 0)
        drafts = preview_gap and self._numbers
        self._drafts = DraftingCodec(self._codec, self._tick and preview_gap / self._tick) if drafts else None
        self._healing = 0
        self.rejected = 0
        """How many packets could not be decoded at all."""

    def decode(self, packet: av.Packet[Any] | None) -> Iterator[tuple[DecodedFrame, float | None]]:
        """The frames that the packet completes, with their timestamps in seconds. None drains the decoder."""
        if packet is not None:
            gap = self._numbers is not None and self._numbers.follows_a_gap(bytes(packet))
            self._unsound_packets = (
                0 if packet.is_keyframe else _HEALS_AFTER if gap else max(self._unsound_packets - 1, 0)
            )
            if self._unsound_packets:
                packet.opaque = object()  # it comes out on the packet's frame, however much later
        for frame in self._decoded(packet):
            if frame:
                yield self._timed(frame)
            else:
                self.rejected, self._healing = self.rejected + 1, _HEALS_AFTER

    def wake(self, latest: DecodedFrame) -> DecodedFrame:
        """Decode in full from here on, and return the latest frame so."""
        full = self._drafts.wake() if self._drafts else None
        return latest.in_full(full) if latest.preview else latest

    def _decoded(self, packet: av.Packet[Any] | None) -> Iterable[Decoded | Repeat]:
        if not (self._drafts and self._numbers):
            return self._codec.decode(packet)
        in_order = packet is not None and packet.pts == packet.dts and not self._reordered
        odd = packet is None or packet.is_discard or packet.is_corrupt or self._unsound_packets
        return self._drafts.decode(packet, self._numbers.is_idr, self._numbers.is_next and in_order and not odd)

    def _timed(self, shown: av.VideoFrame | Repeat) -> tuple[DecodedFrame, float | None]:
        frame, stamp = shown if isinstance(shown, Repeat) else (shown, shown.best_effort_timestamp)
        if frame.is_corrupt:
            self._healing = _HEALS_AFTER
        else:
            self._healing = 0 if frame.key_frame else max(self._healing - 1, 0)
        if self._rotation is None:  # drafts don't carry it
            self._rotation = round(frame.rotation / 90) * 90 % 360
        damaged = self._healing > 0 or frame.opaque is not None
        decoded = DecodedFrame(frame, self._pixel_aspect, self._rotation, damaged)
        decoded.preview = bool(self._drafts and self._drafts.drafting)
        decoded.repeated = frame is not shown
        return decoded, None if stamp is None else stamp * self._tick
