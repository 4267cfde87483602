"""Counts people and surplus shots on `crowd.mp4`, and on copies of it that should give the same.

python -m eval.crowd [SETTING=VALUE ...]
"""

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

import bestshot
from bestshot.core.arrays import Array
from bestshot.core.boxes import iou
from eval.tables import table
from models.sets import shared

FRAMES = 806
_REFLECTIONS_LEFT_OF = 200


@dataclass(frozen=True)
class Copy:
    filter: str
    to_original: Callable[[int, Array], tuple[int, Array]] = lambda frame, box: (frame, box)


COPIES = {
    "mirrored": Copy("hflip", lambda frame, box: (frame, box * (-1, 1, 1, 1) + (800 - box[2], 0, 0, 0))),
    "grey": Copy("hue=s=0"),
    "1080p": Copy("scale=1440:1080", lambda frame, box: (frame, box / 1.8)),
    "5 fps": Copy("select=not(mod(n\\,6))", lambda frame, box: (6 * frame, box)),
    "2 fps": Copy("select=not(mod(n\\,15))", lambda frame, box: (15 * frame, box)),
    "1 fps": Copy("select=not(mod(n\\,30))", lambda frame, box: (30 * frame, box)),
    "night": Copy("hue=s=0,lutyuv=y=16+val*0.35,noise=c0s=7:c0f=t"),
    "shaking": Copy(
        "pad=960:720:80:60:gray,crop=880:660:40+trunc(20*sin(n/3))*2:30+trunc(15*sin(n/2.3))*2",
        lambda n, box: (n, np.add(box, (int(20 * np.sin(n / 3)) * 2 - 40, int(15 * np.sin(n / 2.3)) * 2 - 30, 0, 0))),
    ),
}


def clip() -> Path:
    return shared() / "data" / "video" / "crowd.mp4"


def truth() -> Array:
    """Frame, person and box."""
    return np.loadtxt(clip().with_suffix(".csv"), delimiter=",", skiprows=1)


def make(copy: Copy, path: Path) -> Path:
    # x264's output depends on its number of threads, and a count can change by one with it.
    encoding = ["-vf", copy.filter, "-fps_mode", "vfr", "-preset", "ultrafast", "-crf", "18", "-threads", "1"]
    subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", clip(), *encoding, path], check=True)
    return path


def owner(labels: Array, frame: int, box_xywh: Array) -> int | None:
    """The person whose box overlaps the shot most: by IoU 0.3 or more, within 3 frames."""
    near = labels[np.abs(labels[:, 0] - frame) <= 3]
    overlap = iou(near[:, 2:], box_xywh[None])[:, 0]
    return int(near[overlap.argmax(), 1]) if (overlap >= 0.3).any() else None


def is_reflection(box_xywh: Array) -> bool:
    """For a shot that is nobody's: whether it is in the door's glass."""
    return bool(box_xywh[0] < _REFLECTIONS_LEFT_OF)


def count(shots: Iterable[tuple[int, Array]]) -> tuple[int, int]:
    """People found, and surplus shots. Unmatched shots on the left are reflections in the door, and don't count."""
    labels = truth()
    owners = [(owner(labels, frame, box), box) for frame, box in shots]
    people = len({person for person, _ in owners} - {None})
    return people, sum(person is not None or not is_reflection(box) for person, box in owners) - people


def copies(settings: bestshot.Settings) -> Iterator[list[object]]:
    with tempfile.TemporaryDirectory() as folder:
        for name, copy in {"as it is": Copy(""), **COPIES}.items():
            path = make(copy, Path(folder, "copy.mp4")) if copy.filter else clip()
            yield [name, *count(copy.to_original(s.frame, np.array(s.box)) for s in bestshot.select(path, settings))]


def other_clips(settings: bestshot.Settings) -> Iterator[list[object]]:
    """They have no labels, so the shots are counted beside those with YuNet."""
    os.environ["BESTSHOT_MODELS"] = str(shared() / "models")
    for path in sorted((shared() / "data").glob("[av]*/*")):
        if path.suffix != ".csv":
            yield [path.name, *(len(list(bestshot.select(path, settings, detector=d))) for d in ("builtin", "yunet"))]


if __name__ == "__main__":
    cv2.setNumThreads(1)
    warnings.simplefilter("ignore")
    chosen = bestshot.Settings.checked(dict(argument.split("=") for argument in sys.argv[1:]))
    table("crowd.mp4", ["Copy", "People of 24", "Surplus"], copies(chosen))
    if chosen.weights == "default":
        table("Shots by detector", ["Clip", "builtin", "yunet"], other_clips(chosen))
