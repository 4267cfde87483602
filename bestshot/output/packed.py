"""A shot made ready for the store: JSON values and JPEG bytes."""

import re
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any

import cv2

from bestshot.core.arrays import Array, Image
from bestshot.pipeline.shot import Picture, Shot

_FACE_QUALITY, _SCENE_QUALITY = 95, 85


@dataclass
class Packed:
    record: dict[str, Any]
    """The event, as `--json` prints it."""
    detail: dict[str, Any] = field(default_factory=dict)
    """What only the review page needs."""
    images: dict[str, bytes] = field(default_factory=dict)
    local_time: str | None = None
    embedding: Array | None = None
    recogniser: str = ""
    """The hash of the model that made the embedding."""


def jpeg(image: Image, quality: int = _FACE_QUALITY) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def slug(name: str) -> str:
    """A name that is safe in a path or a topic."""
    return re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[-40:].strip("-") or "source"


def pack(shot: Shot, folder: str, aligned: bool, zone: tzinfo | None) -> Packed:
    """Images are named by their frame, so that revisions which keep the frame share them."""
    images = {}

    def add(kind: str, picture: Picture, image: Image | None, quality: int = _FACE_QUALITY) -> str | None:
        if image is None:
            return None
        path = f"{folder}/{kind}/{shot.id}-f{picture.frame}.jpg"
        images[path] = jpeg(image, quality)
        return path

    def paths(picture: Picture) -> dict[str, str | None]:
        face = {"face": add("faces", picture, picture.face)}
        return face | ({"aligned": add("aligned", picture, picture.aligned)} if aligned else {})

    record = shot.record() | paths(shot) | {"scene": add("scenes", shot, shot.scene, _SCENE_QUALITY)}
    if shot.runners_up:
        record["runners_up"] = [picture.record() | paths(picture) for picture in shot.runners_up]
    detail = {
        "trace": [[round(time, 3), round(quality, 1)] for time, quality in shot.trace],
        "kept": [picture.record() | {"face": add("kept", picture, picture.face)} for picture in shot.kept],
        "face_origin": shot.face_origin,
    }
    local_time = shot.recorded_at.astimezone(zone).isoformat(timespec="seconds") if shot.recorded_at else None
    return Packed(record, detail, images, local_time)
