"""Aligned grey faces as WebP, in files small enough to copy to the machine that trains."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from bestshot.core.align import alignment, warp
from bestshot.core.arrays import Array, Image
from bestshot.core.files import replacing

HELD_OUT = "lfw-held-out"
"""The pack of people who must be kept out of all the other packs. It is never trained on."""


@dataclass(frozen=True)
class Faces:
    pixels: Array
    """(N, 112, 112)"""
    landmarks_xy: Array
    """(N, 5, 2) in those pixels, which tells how each head is turned."""
    person: Array
    """Empty where the set names nobody."""

    def __getitem__(self, rows: Array) -> Faces:
        return Faces(self.pixels[rows], self.landmarks_xy[rows], self.person[rows])


def write(path: Path, faces: Iterable[tuple[Image, Array, str]]) -> None:
    """Each face is a grey image, five landmarks in it, and the person's name."""
    files, landmarks, people = [], [], []
    for grey, landmarks_xy, person in faces:
        matrix = alignment(landmarks_xy)
        files.append(cv2.imencode(".webp", warp(grey, matrix, extend=True), [cv2.IMWRITE_WEBP_QUALITY, 80])[1])
        landmarks.append(landmarks_xy @ matrix[:, :2].T + matrix[:, 2])
        people.append(person)
    with replacing(path) as temporary:
        ends = np.cumsum([len(file) for file in files])
        np.savez(temporary, webp=np.concatenate(files), ends=ends, landmarks=np.array(landmarks, "f2"), person=people)


def read(path: Path) -> Faces:
    with np.load(path) as pack:
        pixels = [cv2.imdecode(file, cv2.IMREAD_GRAYSCALE) for file in np.split(pack["webp"], pack["ends"][:-1])]
        return Faces(np.array(pixels), pack["landmarks"].astype(np.float32), pack["person"])
