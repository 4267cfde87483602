"""The benchmarks' clips, made from `crowd.mp4` once and kept in a work folder."""

import subprocess
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from bestshot.core.arrays import Array
from bestshot.core.files import replacing
from eval import crowd

_FULL_HD = "scale=1440:1080,pad=1920:1080:240:0,setsar=1,noise=c0s=3:c0f=t"
_CAMERA = "-c:v libx264 -preset veryfast -b:v 4M -maxrate 4M -bufsize 4M -bf 0 -g 60 -sc_threshold 0 -pix_fmt yuv420p"


def _made(path: Path, *arguments: object) -> Path:
    if not path.exists():
        with replacing(path) as temporary:
            subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments), temporary], check=True)
    return path


def _joined(path: Path, parts: list[Path]) -> Path:
    path.with_suffix(".txt").write_text("".join(f"file '{part.name}'\n" for part in parts))
    return _made(path, "-f", "concat", "-i", path.with_suffix(".txt"), "-c", "copy")


def once(work: Path) -> Path:
    return _made(work / "once.mp4", "-i", crowd.clip(), "-vf", _FULL_HD, *_CAMERA.split())


def busy(work: Path, times: int = 3, copy: int = 0) -> Path:
    """Copies differ in their titles, so that none is skipped as done."""
    path = _joined(work / f"busy-{times}.mp4", [once(work)] * times)
    titled = ("-i", path, "-c", "copy", "-metadata", f"title={copy}")
    return _made(path.with_stem(f"{path.stem}-{copy}"), *titled) if copy else path


def reordered(work: Path) -> Path:
    """The busy clip with B-frames, as phones and editors write them."""
    part = _made(work / "once-b.mp4", "-i", crowd.clip(), "-vf", _FULL_HD, *_CAMERA.split(), "-bf", 3)
    return _joined(work / "reordered.mp4", [part] * 3)


def quiet(work: Path) -> Path:
    """The crowd, then 90 s of the lobby as it is before anyone comes."""
    still = f"trim=end_frame=90,loop=2:90,setpts=N/30/TB,{_FULL_HD}"
    lobby = _made(work / "lobby.mp4", "-i", crowd.clip(), "-vf", still, *_CAMERA.split())
    return _joined(work / "quiet.mp4", [once(work), *[lobby] * 10])


def variant(work: Path, name: str, options: str) -> Path:
    """Ten busy seconds of the crowd, in another form."""
    return _made(work / f"{name}.mp4", "-ss", 9, "-t", 10, "-i", crowd.clip(), *_CAMERA.split(), *options.split())


def placed(shot: dict[str, Any]) -> tuple[int, int, Array]:
    """Which pass of the crowd a shot of a 1080p clip is from, and its frame and box in `crowd.mp4`."""
    return *divmod(shot["frame"], crowd.FRAMES), (np.array(shot["box"]) - (240, 0, 0, 0)) / 1.8


def people(shots: Iterable[dict[str, Any]]) -> tuple[int, int]:
    """People found and surplus shots, added up over the passes."""
    passes: dict[int, list[tuple[int, Array]]] = {}
    for number, frame, box in map(placed, shots):
        passes.setdefault(number, []).append((frame, box))
    found, surplus = np.sum([(0, 0), *map(crowd.count, passes.values())], axis=0)
    return int(found), int(surplus)


def quality(shots: list[dict[str, Any]]) -> tuple[float, float]:
    """The mean of all shots, and of each labelled person's best, which surplus shots and reflections cannot sway."""
    labels, best = crowd.truth(), {}
    for shot in sorted(shots, key=lambda shot: shot["quality"]):
        number, frame, box = placed(shot)
        if (person := crowd.owner(labels, frame, box)) is not None:
            best[number, person] = shot["quality"]
    return fmean(shot["quality"] for shot in shots), fmean(best.values())
