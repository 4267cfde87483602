"""The benchmarks' clips, made from `crowd.mp4` once and kept in a work folder."""

import subprocess
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Any

import av
import cv2
import numpy as np

from bestshot.core.arrays import Array
from bestshot.core.files import replacing
from eval import crowd
from examples import demo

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
    """Each copy begins a key frame later, so that none is taken for another."""
    path = _joined(work / f"busy-{times}.mp4", [once(work)] * times)
    return _made(path.with_stem(f"{path.stem}-{copy}"), "-ss", 2 * copy, "-i", path, "-c", "copy") if copy else path


def reordered(work: Path) -> Path:
    """The busy clip with B-frames, as phones and editors write them."""
    part = _made(work / "once-b.mp4", "-i", crowd.clip(), "-vf", _FULL_HD, *_CAMERA.split(), "-bf", 3)
    return _joined(work / "reordered-10.mp4", [part] * 10)


def lobby(work: Path, frames: int = 90) -> Path:
    """Nine seconds of it before anyone comes: its first frames over and over, with fresh noise. In 90, a door sways."""
    still = f"trim=end_frame={frames},loop={270 // frames - 1}:{frames},setpts=N/30/TB,{_FULL_HD}"
    return _made(work / f"lobby-{frames}.mp4", "-i", crowd.clip(), "-vf", still, *_CAMERA.split())


def quiet(work: Path) -> Path:
    """The crowd twice, then 189 s of the lobby."""
    return _joined(work / "quiet-2.mp4", [*[once(work)] * 2, *[lobby(work)] * 21])


def mostly_idle(work: Path) -> Path:
    """The crowd and then 513 s of the lobby with nothing but noise."""
    return _joined(work / "mostly-idle.mp4", [once(work), *[lobby(work, 1)] * 57])


def lull_and_crowd(work: Path) -> Path:
    return _joined(work / "lull.mp4", [lobby(work, 1), lobby(work, 1), once(work)])


def watched_lobby(work: Path, visits: Iterable[float] = ()) -> Path:
    """The lobby with a burnt-in clock. At each of those times, a face 70 px wide is there for 0.4 s."""
    name, shown = "glances" if visits else "idle", "+".join(f"between(t,{at},{at + 0.399})" for at in visits) or "0"
    face = work / "face.png"
    cv2.imwrite(str(face), demo.portraits()[1])
    clock = r"drawtext=text='2026-05-01 %{pts\:gmtime\:0\:%T}':x=300:y=30:fontsize=40:fontcolor=white:borderw=2"
    filters = f"[0]{clock}[wall];[wall][1]overlay=900:400:enable='{shown}'"
    inputs = ("-stream_loop", 7, "-i", lobby(work, 1), "-i", face)
    return _made(
        work / f"{name}.mp4", *inputs, "-filter_complex", filters, "-t", 70 if visits else 40, *_CAMERA.split()
    )


def one_person(work: Path) -> Path:
    """They sway in the lobby."""
    cv2.imwrite(str(work / "face.png"), demo.portraits()[1])
    sway = "overlay=x='900+150*sin(t*2*PI/9)':y=400"
    return _made(
        work / "one.mp4", "-i", lobby(work, 1), "-i", work / "face.png", "-filter_complex", sway, *_CAMERA.split()
    )


def variant(work: Path, name: str, options: str) -> Path:
    """Ten busy seconds of the crowd, in another form."""
    return _made(work / f"{name}.mp4", "-ss", 9, "-t", 10, "-i", crowd.clip(), *_CAMERA.split(), *options.split())


def ultra_hd(work: Path) -> Path:
    return variant(work, "4k", "-vf scale=2880:2160,pad=3840:2160 -b:v 16M -maxrate 16M")


def h265(work: Path) -> Path:
    return variant(work, "h265", "-vf scale=1440:1080,pad=1920:1080 -c:v libx265 -preset ultrafast")


def substream(main: Path, delay: float, size: str = "640:360") -> Path:
    """A small stream at 10 fps, of the same length, which shows everything `delay` seconds later."""
    shift = f"trim={max(-delay, 0)},setpts=PTS-STARTPTS,tpad=start_mode=clone:start_duration={max(delay, 0)}"
    with av.open(main) as container:
        seconds = (container.duration or 0) / av.time_base
    filters = f"fps=10,scale={size},{shift}:stop_mode=clone:stop=10"
    encoding = [*_CAMERA.replace("4M", "400k").split(), "-g", 20, "-t", seconds]
    return _made(main.with_stem(f"{main.stem}-sub{delay:+}"), "-i", main, "-vf", filters, *encoding)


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
