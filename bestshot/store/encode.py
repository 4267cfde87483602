"""From a shot to JSON values and JPEG bytes."""

from datetime import datetime, tzinfo

from bestshot.config.settings import Settings
from bestshot.core.arrays import Image
from bestshot.core.files import short_hash
from bestshot.core.pixels import jpeg
from bestshot.core.version import version
from bestshot.pipeline.shot import Picture, Shot
from bestshot.store.records import Detail, EncodedShot, ImagePaths, Record

_FACE_QUALITY, _SCENE_QUALITY = 95, 85


def encode(shot: Shot, folder: str, settings: Settings) -> EncodedShot:
    """Images are named by their frame, so that revisions which keep the frame share them."""
    images = {}

    def add(kind: str, picture: Picture, image: Image, quality: int = _FACE_QUALITY) -> str:
        path = f"{folder}/{kind}/{shot.id}-{_frame_name(picture, shot)}.jpg"
        images[path] = jpeg(image, quality)
        return path

    def paths(picture: Picture) -> ImagePaths:
        face = add("faces", picture, picture.face)
        if picture.aligned is None:
            return {"face": face}
        return {"face": face, "aligned": add("aligned", picture, picture.aligned)}

    scene = None if shot.scene is None else add("scenes", shot, shot.scene, _SCENE_QUALITY)
    record: Record = {**shot.record(), **paths(shot), "scene": scene}  # type: ignore[typeddict-item]
    if shot.runners_up:
        record["runners_up"] = [{**picture.record(), **paths(picture)} for picture in shot.runners_up]
    detail: Detail = {
        "trace": [[round(time, 3), round(quality, 1)] for time, quality in shot.trace],
        "kept": [{**picture.record(), "face": add("kept", picture, picture.face)} for picture in shot.kept],  # type: ignore[typeddict-item]
        "face_origin": list(shot.face_origin),
        "weights": shot.weights,
        "version": version(),
        "settings": settings.chosen(),
        "turn": shot.turn,
    }
    return EncodedShot(record, detail, images, local_time(shot.recorded_at, settings.timezone))


def local_time(time: datetime | None, zone: tzinfo | None) -> str | None:
    return time.astimezone(zone).isoformat(timespec="seconds") if time else None


def _frame_name(picture: Picture, shot: Shot) -> str:
    """In a joined source, a frame's number depends on what else has been read; that in its file does not."""
    if shot.segment and picture.video:
        return f"f{picture.video['frame']}-{short_hash(picture.video['path'])[:6]}"
    return f"f{picture.frame}"
