"""From packets to upright lazy frames, for files and cameras alike."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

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
from bestshot.video.colour import grey_frame, to_bgr
from bestshot.video.drafts import DraftingCodec, Repeat
from bestshot.video.frame import Frame
from bestshot.video.geometry import display_matrix, resized, stretched_size, turned
from bestshot.video.h264 import FrameNumbers

_LUMA_FIRST = {"gray", "nv12", "nv21"} | {f"yuv{j}{layout}p" for j in ("", "j") for layout in (411, 420, 422, 440, 444)}
_LIMIT = {"max_pixels": str(limits.FRAME_PIXELS + (1 << 20))}
_BATCH, _BATCH_PIXELS = 6, 20_000_000


class _Healing:
    """Damage ends at a whole key frame, or where a gradual refresh that began after it has gone all round."""

    def __init__(self) -> None:
        self._refreshes_needed = 0

    @property
    def spoilt(self) -> bool:
        return self._refreshes_needed > 0

    def hurt(self) -> None:
        self._refreshes_needed = 2

    def key_frame(self, gradual: bool) -> None:
        self._refreshes_needed = max(self._refreshes_needed - 1, 0) * gradual


class _Mark(NamedTuple):
    """It goes in on a packet, and comes out on that packet's frame, however much later."""

    after_a_loss: bool
    begins_a_refresh: bool


class _Display(NamedTuple):
    """How a stream's pictures are to be shown."""

    pixel_aspect: float
    turn: int = 0
    mirrored: bool = False
    overruled_turn: int = 0


class DecodedFrame(Frame):
    def __init__(self, frame: av.VideoFrame, display: _Display, damaged: bool) -> None:
        self._frame, self._display, self.damaged, self.turn = frame, display, damaged, -display.overruled_turn % 360

    def in_full(self, full: av.VideoFrame | None) -> DecodedFrame:
        """This preview's place, taken by its full picture if there is one."""
        return DecodedFrame(full or self._frame, self._display, self.damaged)

    @property
    def limited_range(self) -> bool:  # type: ignore[override]
        name = self._frame.format.name
        return name in _LUMA_FIRST and name != "gray" and "j" not in name and self._frame.color_range != ColorRange.JPEG

    @property
    def garbled(self) -> bool:
        """Whether its own data was faulty, and not only what it refers to."""
        return self._frame.is_corrupt

    @cached_property
    def grey(self) -> Image:
        return self._upright(self._luma(self._frame))

    def sampled(self, step: int) -> Image:
        frame = self._frame
        if frame.format.name in _LUMA_FIRST:
            return self._luma(frame)[::step, ::step].copy()
        return self._luma(grey_frame(frame, (max(frame.width // step, 1), max(frame.height // step, 1)))).copy()

    @staticmethod
    def _luma(frame: av.VideoFrame) -> Image:
        if frame.format.name not in _LUMA_FIRST:
            frame = grey_frame(frame)
        plane = frame.planes[0]
        return np.ndarray((frame.height, frame.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))

    def bgr(self) -> Image:
        return self._upright(to_bgr(self._frame))

    def _upright(self, pixels: Image) -> Image:
        height, width = pixels.shape[:2]
        if self._frame.interlaced_frame:
            pixels = pixels[::2]  # one field: woven together, the two comb whatever moves
        display = self._display
        pixels = turned(resized(pixels, stretched_size(width, height, display.pixel_aspect)), display.turn)
        return cv2.flip(pixels, 1) if display.mirrored else pixels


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


def video_streams(container: InputContainer) -> list[av.VideoStream]:
    """Those that can be decoded, the largest first. Cover art is none."""
    moving = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    if not moving:
        raise SourceError("it holds no video stream")
    decodable = [stream for stream in moving if stream.cctx]
    if not decodable:
        raise SourceError("PyAV has no decoder for its video; export it as H.264 or H.265")
    return sorted(decodable, key=lambda stream: -stream.cctx.width * stream.cctx.height)


class Decoder:
    """Decodes a video stream, and marks the frames that a loss of data has spoilt."""

    def __init__(
        self,
        stream: av.VideoStream,
        threads: int = 1,
        preview_gap: float = 0,
        live: bool = False,
        as_stored: bool = False,
    ) -> None:
        """Frames come out a little late, unless they are `live`. They follow the display matrix, unless `as_stored`.

        With a `preview_gap`, frames become previews when `wake` has not been called for a while. Those that are really
        decoded then lie at most that many seconds apart.
        """
        self.stream, self._as_stored = stream, as_stored
        self._context = self.stream.cctx
        pixels = self._context.width * self._context.height
        if pixels > limits.FRAME_PIXELS:
            raise SourceError(f"its frames are larger than the limit of {limits.FRAME_PIXELS:,} pixels")
        self._context.options = dict(_LIMIT)
        if self._context.name == "hevc":  # or it drops the frames that lack a reference in silence
            self._context.options["err_detect"] = "explode"
        self._codec = BatchedCodec(self._context, threads, 1 if live else min(_BATCH_PIXELS // (pixels + 1), _BATCH))
        self._numbers = FrameNumbers(self._context.extradata) if self._context.name == "h264" else None
        self._extradata, self._reordered = self._context.extradata, self._context.has_b_frames
        self._aspect = float(stream.sample_aspect_ratio or 1)
        self._display: _Display | None = None
        self.codec, self._tick = self._context.name, float(self.stream.time_base or 0)
        drafts = preview_gap and self._numbers
        self._drafts = DraftingCodec(self._codec, self._tick and preview_gap / self._tick) if drafts else None
        self._losses, self._faults = _Healing(), _Healing()
        """From what the packets show, in their order, and from what the codec reports, in that of the frames."""
        self.rejected = 0
        """How many packets could not be decoded at all."""

    def decode(self, packet: av.Packet[Any] | None) -> Iterator[tuple[DecodedFrame, float | None]]:
        """The frames that the packet completes, with their timestamps in seconds. None drains the decoder."""
        if packet is not None and self._numbers:
            self._inspect(packet, self._numbers)
        for frame in self._decoded(packet):
            if frame:
                yield self._timed(frame)
            else:
                self.rejected += 1
                self._faults.hurt()

    def is_entry(self, packet: av.Packet[Any]) -> bool:
        """Whether decoding can begin there. Any thread may ask."""
        if not (packet.is_keyframe and self._numbers):
            return packet.is_keyframe
        numbers = FrameNumbers(self._extradata)
        numbers.follows_a_gap(bytes(packet))
        return numbers.is_idr

    def roughly(self, packets: Iterable[av.Packet[Any]]) -> Iterator[DecodedFrame | None]:
        """From a key frame on, with no deblocking, and apart from `decode`. None stands for a faulty packet."""
        self._rough.restart()
        for packet in (*packets, None):
            for frame in self._rough.decode(packet):
                yield frame and DecodedFrame(frame, _Display(1), False)

    @cached_property
    def _rough(self) -> BatchedCodec:
        return self._codec.rough(1, 1)

    def restart(self) -> None:
        """After packets were passed over: forget the pictures from before them."""
        self._codec.restart()

    def wake(self, latest: DecodedFrame) -> DecodedFrame:
        """Decode in full from here on, and return the latest frame so."""
        full = self._drafts.wake() if self._drafts else None
        return latest.in_full(full) if latest.preview else latest

    def _inspect(self, packet: av.Packet[Any], numbers: FrameNumbers) -> None:
        if numbers.follows_a_gap(bytes(packet), packet.dts):
            self._losses.hurt()
        gradual = packet.is_keyframe and not numbers.is_intra
        if packet.is_keyframe:
            self._losses.key_frame(gradual)
        if self._losses.spoilt or gradual:
            packet.opaque = _Mark(self._losses.spoilt, gradual)

    def _decoded(self, packet: av.Packet[Any] | None) -> Iterable[Decoded | Repeat]:
        if not (self._drafts and self._numbers):
            return self._codec.decode(packet)
        in_order = packet is not None and packet.pts == packet.dts and not self._reordered
        odd = packet is None or packet.is_discard or packet.is_corrupt or self._losses.spoilt
        return self._drafts.decode(packet, self._numbers.is_idr, self._numbers.is_next and in_order and not odd)

    def _timed(self, shown: av.VideoFrame | Repeat) -> tuple[DecodedFrame, float | None]:
        frame, stamp = shown if isinstance(shown, Repeat) else (shown, self._codec.timestamp(shown))
        mark = frame.opaque if isinstance(frame.opaque, _Mark) else _Mark(False, False)
        if frame.is_corrupt:
            self._faults.hurt()
        elif frame is shown and (frame.key_frame or mark.begins_a_refresh):
            self._faults.key_frame(mark.begins_a_refresh)
        self._display = self._display or self._display_of(frame)  # drafts don't carry it
        decoded = DecodedFrame(frame, self._display, self._faults.spoilt or mark.after_a_loss)
        decoded.preview = bool(self._drafts and self._drafts.drafting)
        decoded.repeated = frame is not shown
        return decoded, None if stamp is None else stamp * self._tick

    def _display_of(self, frame: av.VideoFrame) -> _Display:
        aspect, (turn, mirrored) = self._aspect if 1 / 4 <= self._aspect <= 4 else 1.0, display_matrix(frame)
        return _Display(aspect, overruled_turn=turn) if self._as_stored else _Display(aspect, turn, mirrored)
