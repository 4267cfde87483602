"""How often the faces put a turned or squeezed clip right, and whether they ever spoil a true one.

python -m eval.orientation SETS WORK
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from bestshot.archive.whole import readers
from bestshot.config.settings import Settings
from bestshot.pipeline.drive import drive_recording
from bestshot.pipeline.models import load_models
from bestshot.pipeline.orientation import Orientation
from bestshot.video.geometry import Geometry
from bestshot.video.recording import Recording
from eval.tables import table
from models import sets

_CLIPS = ("video/crowd.mp4", "video/david.webm", "video/hikers.mp4", "video/corridor.gif", "awkward/anamorphic.mp4")
_WIDE = "scale=iw*sar:ih,pad=2*ceil(max(iw\\,ih*16/9)/2):2*ceil(max(ih\\,iw*9/16)/2):-1:-1"
_CHANGES = {
    "As they are": ("scale=2*round(iw*sar/2):ih", Geometry()),
    "Turned left": (f"{_WIDE},transpose=2", Geometry(turn=90)),
    "Upside down": (f"{_WIDE},hflip,vflip", Geometry(turn=180)),
    "16:9, halved in width": (f"{_WIDE},scale=2*round(iw/4):ih", Geometry(16 / 9)),
    "16:9, stored as 4:3": (f"{_WIDE},scale=2*round(iw*3/8):ih", Geometry(16 / 9)),
}


def _decided(path: Path) -> Geometry:
    settings = Settings()
    orientation = Orientation(settings, load_models(settings))
    for reader in readers(Recording(path.name, (path,)), settings, []):
        for _ in drive_recording(reader, settings, orientation):
            pass
    return orientation.geometry


def _rows(folder: Path, work: Path) -> Iterator[list[object]]:
    for index, (name, (change, right)) in enumerate(_CHANGES.items()):
        found = []
        for clip in _CLIPS:
            if not (path := work / f"{Path(clip).stem}-{index}.mp4").exists():
                options = ["-t", "12", "-vf", f"{change},setsar=1", "-preset", "ultrafast", "-pix_fmt", "yuv420p"]
                subprocess.run(
                    ["ffmpeg", "-v", "error", "-i", sets.shared() / "data" / clip, *options, path], check=True
                )
            found.append(_decided(path))
        yield [name, len(found), found.count(right), sum(each not in (right, Geometry()) for each in found)]
    found = [_decided(path) for path in sorted((folder / "cctv").rglob("*.mp4"))]
    yield ["Real CCTV, as it is", len(found), found.count(Geometry()), len(found) - found.count(Geometry())]


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    table("Geometry", ["Clips", "Count", "Right", "Changed wrongly"], _rows(Path(sys.argv[1]), Path(sys.argv[2])))
