"""The same face as another camera would have taken it, with the attribute labels that follow from how."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from bestshot.core.align import SIDE, TEMPLATE, alignment, warp
from bestshot.core.arrays import Array, Image
from bestshot.quality import regions
from bestshot.quality.ranker import network_input
from bestshot.training import degrade
from bestshot.training.occluders import Cutout, occluder

_MARGIN = 8
CANVAS = SIDE + 2 * _MARGIN
_Y, _X = np.mgrid[:CANVAS, :CANVAS].astype(np.float32) - _MARGIN


@dataclass(frozen=True)
class Sample:
    """A face ready for the ranker and for a recogniser, and what is known of it. NaN is unknown."""

    image: Image
    matrix: Array
    """From the image to the template."""
    cut: bool
    """Whether the image's edge is a frame's, which hides what lies beyond it."""
    blur: float
    """The standard deviation of all its blur, in pixels of the aligned face."""
    dimness: float
    """How poor the light is, in about stops from good."""
    hidden: Array
    """The share of each region that is covered."""

    @property
    def pixels(self) -> Image:
        return network_input(self.image, self.matrix, not self.cut)

    @property
    def aligned(self) -> Image:
        return warp(self.image, self.matrix, extend=not self.cut)


@dataclass(frozen=True)
class Original:
    """An aligned grey face with a margin, and its own faults."""

    canvas: Image
    landmarks_xy: Array
    blur: float
    dimness: float = 0.0
    hidden: Array = field(default_factory=lambda: np.zeros(len(regions.NAMES)))

    @classmethod
    def cut(cls, grey: Image, landmarks_xy: Array) -> Original:
        matrix = alignment(landmarks_xy)
        enlargement = float(np.hypot(*matrix[0, :2]))
        landmarks = landmarks_xy @ matrix[:, :2].T + matrix[:, 2] + _MARGIN
        return cls(to_canvas(grey, matrix), landmarks, blur=0.55 * max(enlargement, 1))


def to_canvas(image: Image, matrix: Array) -> Image:
    return warp(image, matrix, CANVAS, (-_MARGIN, -_MARGIN, CANVAS), extend=True)


def from_canvas(canvas: Array) -> Array:
    return canvas[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]


def as_is(face: Original) -> Sample:
    return Sample(face.canvas, alignment(face.landmarks_xy), False, face.blur, face.dimness, face.hidden)


def augment(
    face: Original, camera: np.random.Generator, moment: np.random.Generator, cutouts: Sequence[Cutout] = ()
) -> Sample:
    """`camera` decides what the frames of a track share, and `moment` what changes from frame to frame."""
    skin, lit, small, grainy, coded = camera.random(5) < (0.2, 0.33, 0.5, 0.3, 0.6)
    blocked, smeared, defocused, cut = moment.random(4) < (0.22, 0.17, 0.11, 0.06)
    image, variance, dimness, cover = face.canvas, 0.0, face.dimness, np.zeros_like(_X)
    if skin:
        image = _darker_skin(image, face.landmarks_xy, camera.uniform(0.4, 0.85))
    if blocked:
        pixels, cover = occluder(image, cutouts, moment)
        image = cv2.blendLinear(pixels, image, cover, 1 - cover)
    if lit:
        image, loss = _relit(image, camera)
        dimness += loss
    if smeared:
        length = 3 * 7 ** moment.random()
        image, variance = degrade.motion_blur(image, length, moment.uniform(0, np.pi)), variance + length**2 / 20
    if defocused:
        sigma = 0.7 * 6 ** moment.random()
        image, variance = degrade.defocus(image, sigma), variance + sigma**2
    side = 2 * int(CANVAS / 2 * 0.2 ** camera.random()) if small else CANVAS
    image, scale = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA), side / CANVAS
    variance += 0.55**2 * (scale**-2 - 1)
    if grainy:
        image = degrade.noise(image, 1.5 * 8 ** camera.random() * (0.4 + float(image.mean()) / 200), moment)
    if coded:
        harshness = camera.random() * (0.6 + 0.4 * scale)
        video = camera.random() < 0.6
        image = (
            degrade.h264(image, int(20 + 24 * harshness)) if video else degrade.jpeg(image, int(90 - 80 * harshness))
        )
        variance += (video * harshness**2 / scale) ** 2
    # A detector's landmarks stray further on a poor face.
    stray = 0.5 + 0.25 * variance**0.5 + 0.8 * blocked
    landmarks = (face.landmarks_xy + moment.normal(0, stray, (5, 2)) + moment.normal(0, stray / 2, 2)) * scale
    if cut:
        image, landmarks = _cut_by_edge(image, landmarks, moment)
    matrix = alignment(landmarks)
    added = np.maximum(regions.covered(from_canvas(cover)), regions.beyond(matrix, image))
    hidden = np.where(added > 0.5, 1, np.maximum(added, face.hidden))
    blur = (variance + face.blur**2) ** 0.5
    return Sample(image, matrix, bool(cut), blur, dimness, hidden)


def _darker_skin(image: Image, landmarks_xy: Array, gain: float) -> Image:
    """Darker skin under the same light: eyes, teeth, highlights and background stay. The light's label must too."""
    skin = np.clip(5 * (1.1 - np.hypot((_X - 56) / 44, (_Y - 64) / np.where(_Y < 64, 56, 75))), 0, 1)
    for x, y in (*landmarks_xy[:2], landmarks_xy[3:].mean(axis=0)) - np.full(2, _MARGIN):
        skin *= 1 - 0.8 * np.exp(-(((_X - x) / 8) ** 2) - ((_Y - y) / 3) ** 2)
    shine = np.clip((image - np.percentile(image[40:100, 35:95], 88)) / 50, 0, 0.6)
    return np.asarray(image * (1 - (1 - gain) * skin * (1 - shine)), np.uint8)


def _head_normals() -> Array:
    """Surface normals of an egg with a nose and eye sockets."""
    depth = 45 * np.sqrt(np.maximum(1.02 - ((_X - 56) / 46) ** 2 - ((_Y - 62) / 68) ** 2, 0.02))
    depth += 15 * np.exp(-(((_X - 56) / 7) ** 2) - ((_Y - 70) / np.where(_Y < 70, 17, 7)) ** 2)
    for x, y in TEMPLATE[:2]:
        depth -= 6 * np.exp(-(((_X - x) / 12) ** 2) - ((_Y - y) / 8) ** 2)
    down, right = np.gradient(cv2.GaussianBlur(depth, (0, 0), 2))
    normals = np.dstack([-right, -down, np.ones_like(depth)])
    return np.asarray(normals / np.linalg.norm(normals, axis=2, keepdims=True), np.float32)


_NORMALS = _head_normals()


def _relit(image: Image, rng: np.random.Generator) -> tuple[Image, float]:
    """The face under a worse light, and how much worse."""
    kind = rng.random()
    if kind < 0.35:
        off_axis, around = rng.uniform(0.2, 1.9), rng.uniform(0, 2 * np.pi)
        lamp = np.array([np.sin(off_axis) * np.cos(around), np.sin(off_axis) * np.sin(around), np.cos(off_axis)])
        ambient = 0.03 * 15 ** rng.random()
        shade = ambient + (1 - ambient) * np.maximum(_NORMALS @ lamp, 0) * 1.25
        loss = float(-np.log2(np.minimum(shade[40:105, 35:95] + 0.08, 1)).mean())
        return np.asarray(np.minimum(image * shade, 255), np.uint8), 1.3 * loss
    if kind < 0.75:
        stops = rng.uniform(0.3, 3.3)
        return degrade.tone(image, 2**-stops, rng.uniform(0.9, 1.2), rng.uniform(0, 14)), stops
    if kind < 0.88:
        brighter = degrade.tone(image, rng.uniform(1.3, 3))
        return brighter, 4 * float((brighter[40:105, 35:95] > 250).mean())
    veil = rng.uniform(0.2, 0.8)  # glare, or the flat glow of an infrared lamp
    return degrade.tone(image, 1 - veil, rng.uniform(0.6, 1), veil * rng.uniform(60, 200)), float(-np.log2(1 - veil))


def _cut_by_edge(image: Image, landmarks_xy: Array, rng: np.random.Generator) -> tuple[Image, Array]:
    depth, axis = int(len(image) * rng.uniform(0.18, 0.5)), rng.integers(2)
    if rng.random() < 0.5:
        return (image[:-depth] if axis else image[:, :-depth]), landmarks_xy
    return (image[depth:] if axis else image[:, depth:]), landmarks_xy - depth * np.eye(2)[axis]
