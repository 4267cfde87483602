"""The public data sets, read in their published layouts from one folder. `models/README.md` lists them."""

import csv
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.io import loadmat

from bestshot.core.arrays import Array, Image

VALIDATION_PEOPLE = {"0006", "0015", "0024", "0029"}
"""The people of `tracks-train` whom no network trains on."""
WIDER_GRADES = ("blur", "illumination", "occlusion", "pose", "invalid")
FAIRFACE_BOX = np.array([25.0, 0, 174, 215])
"""About where the face is in each of its photos."""
YALE_LANDMARKS = np.array([(42.0, 47), (126, 47), (84, 105), (50, 146), (118, 146)])
"""The cropped Extended Yale B is aligned already, and cut too tightly for a detector."""


def shared() -> Path:
    if "BESTSHOT_DATA" not in os.environ:
        raise SystemExit("Set BESTSHOT_DATA to the folder that holds data/ and models/")
    return Path(os.environ["BESTSHOT_DATA"])


def read(path: Path, colour: bool = False) -> Image:
    # The sets' labels refer to the pixels as stored.
    flags = (cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE) | cv2.IMREAD_IGNORE_ORIENTATION
    return np.asarray(cv2.imread(str(path), flags))


@dataclass(frozen=True)
class WiderImage:
    path: Path
    box_xywh: Array
    grades: dict[str, Array]


def wider(sets: Path, split: str) -> Iterator[WiderImage]:
    """The images of WIDER FACE's `train` or `val` that are present, with their labels."""
    labels = loadmat(next((sets / "wider").rglob(f"wider_face_{split}.mat")))
    paths = {path.stem: path for path in (sets / "wider").rglob(f"WIDER_{split}/images/*/*.jpg")}
    for event, names in enumerate(labels["file_list"][:, 0]):
        for index, name in enumerate(names[:, 0]):
            if name[0] in paths:
                grades = {grade: labels[f"{grade}_label_list"][event, 0][index, 0][:, 0] for grade in WIDER_GRADES}
                yield WiderImage(paths[name[0]], labels["face_bbx_list"][event, 0][index, 0].astype(float), grades)


def _images(folder: Path, pattern: str) -> list[Path]:
    paths = sorted(path for path in folder.rglob(pattern) if not path.name.startswith("._"))  # macOS's side files
    if not paths:
        raise SystemExit(f"{folder}: no {pattern}; see models/README.md")
    return paths


def chokepoint() -> list[Path]:
    """SEQUENCE/PERSON/FRAME.jpg"""
    return _images(shared() / "data" / "tracks-train", "*.jpg")


def cfp(sets: Path) -> list[Path]:
    """PERSON/{frontal,profile}/N.jpg"""
    return _images(sets / "cfp", "*.jpg")


def lfw(sets: Path, held_out: bool, copy: str = "lfw") -> list[Path]:
    """PERSON/IMAGE.jpg. Half of the people, none of whom is in CFP, are held out for measuring."""

    def letters(name: str) -> str:
        return re.sub("[^a-z]", "", name.lower())

    in_cfp = {letters(name) for name in next((sets / "cfp").rglob("list_name*.txt")).read_text("latin-1").splitlines()}
    return [
        path
        for path in _images(sets / copy, "*.jpg")
        if (zlib.crc32(path.parent.name.encode()) % 2 == 0 and letters(path.parent.name) not in in_cfp) == held_out
    ]


def mtfl(sets: Path) -> list[Path]:
    """MTFL less its part of LFW."""
    return _images(sets / "mtfl", "AFLW/*.jpg") + _images(sets / "mtfl", "net_7876/*.jpg")


def mtfl_labels(sets: Path, split: str) -> list[tuple[Path, list[int]]]:
    """Each image of `training` or `testing` with its labels, from 0: gender, not smiling, no glasses, and pose."""
    table = _images(sets / "mtfl", f"{split}.txt")[0]
    lines = [line.split() for line in table.read_text().splitlines()]
    rows = [(table.parent / cells[0].replace("\\", "/"), [int(n) - 1 for n in cells[11:]]) for cells in lines if cells]
    return [(path, labels) for path, labels in rows if path.exists()]


def _every_third_person(paths: list[Path], held_out: bool) -> list[Path]:
    return [path for path in paths if (int(path.parent.name[-2:]) % 3 == 0) == held_out]


def pointing04(sets: Path, held_out: bool) -> list[Path]:
    """PERSON/personNNNNN±TILT±PAN.jpg"""
    return _every_third_person(_images(sets / "pointing04", "Person*/*.jpg"), held_out)


def yaleb(sets: Path, held_out: bool) -> list[Path]:
    """PERSON/…A±AZIMUTH E±ELEVATION.pgm"""
    return _every_third_person(_images(sets / "yaleb", "*A[+-]*E[+-]*.pgm"), held_out)


def rmfd(sets: Path) -> list[Path]:
    return _images(sets / "rmfd", "*.jpg")


def fairface(sets: Path, split: str) -> dict[Path, dict[str, str]]:
    """The images of `train` or `val` that are present, each with its labellers' `age`, `gender` and `race`."""
    with _images(sets / "fairface", f"fairface_label_{split}.csv")[0].open() as table:
        labels = {row["file"]: row for row in csv.DictReader(table)}
    return {path: labels[f"{split}/{path.name}"] for path in _images(sets / "fairface", f"{split}/*.jpg")}


def london(sets: Path) -> list[tuple[Path, Path]]:
    """Each person's neutral and smiling portrait. No network trains on them."""
    neutral, smiling = (_images(sets / "london", f"{kind}_front/*.jpg") for kind in ("neutral", "smiling"))
    return list(zip(neutral, smiling, strict=True))


def fddb(sets: Path) -> list[Path]:
    """Every photo, labelled or not. Many show people of LFW."""
    return _images(sets / "fddb", "big/*.jpg")


def nuaa(sets: Path) -> list[Path]:
    """PERSON/FRAME.jpg"""
    return _images(sets / "nuaa", "ClientRaw/*/*.jpg")


def faces94(sets: Path) -> list[Path]:
    """PERSON/FRAME.jpg"""
    return _images(sets / "faces94", "*.jpg")


def celebamask(sets: Path) -> list[Path]:
    """The images that have a map of their parts."""
    return [path for path in _images(sets / "celebamask", "images/*.jpg") if _parts_path(path).exists()]


def _parts_path(image: Path) -> Path:
    return image.parent.with_name("masks") / f"{image.stem}.png"


def celebamask_parts(image: Path) -> dict[str, Array]:
    from PIL.Image import open as open_image  # OpenCV turns a palette's indices into colours

    parts = np.asarray(open_image(_parts_path(image)))
    codes = {"face": (1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "glasses": (3,), "ears": (8, 9), "hair": (13,), "hat": (14,)}
    return {name: np.isin(parts, values) for name, values in codes.items()} | {"person": parts > 0}


def cctv(sets: Path, held_out: bool) -> list[Path]:
    """Neighbouring clips often come from one camera, so the first half trains, and the second only measures."""
    clips = _images(sets / "cctv", "fi*.mp4")
    return clips[len(clips) // 2 :] if held_out else clips[: len(clips) // 2]


def highway(sets: Path) -> Path:
    """A folder of frames with no face. No network trains on them."""
    return _images(sets / "highway", "in*.jpg")[0].parent


def mrl(sets: Path) -> list[tuple[Path, bool]]:
    """Each infrared eye, and whether its labellers call it open. No network trains on them."""
    return [(path, path.stem.split("_")[4] == "1") for path in _images(sets / "mrl", "s0*.png")]
