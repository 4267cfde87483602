"""Training batches for the detector: mosaics of random views of the scenes, with a label for every cell."""

import cv2
import numpy as np

from bestshot.arrays import Array, Image
from bestshot.boxes import centres
from bestshot.detection.builtin import LARGEST, STRIDE
from bestshot.training import degrade
from models.annotate import MIRRORED_LANDMARKS
from models.detector.scenes import SURE, Scene

_SIDE = 160
_SMALLEST = 11
_SHARES = {
    "wider": 0.47,
    "mtfl": 0.18,
    "rmfd": 0.08,
    "cfp": 0.07,
    "lfw": 0.04,
    "chokepoint": 0.05,
    "celebamask": 0.02,
    "backs": 0.06,
    "empty": 0.03,
}
_NAMES, _BOUNDS = list(_SHARES), np.cumsum(list(_SHARES.values()))[:-1]
_CELLS = (np.arange(_SIDE // STRIDE) + 0.5) * STRIDE


def batch(scenes: dict[str, list[Scene]], size: int, rng: np.random.Generator) -> tuple[Array, Array, Array, Array]:
    """Pixels, then the three label arrays that `detection_loss` takes."""
    pixels = np.empty((size, 1, _SIDE, _SIDE), np.uint8)
    faces = []
    for index in range(size):
        xs, ys = ([0, int(rng.integers(56, _SIDE - 56)), _SIDE] if rng.random() < 0.7 else [0, _SIDE] for _ in "xy")
        for left, right in zip(xs, xs[1:], strict=False):
            for top, bottom in zip(ys, ys[1:], strict=False):
                choices = scenes[_NAMES[_BOUNDS.searchsorted(rng.random())]]
                view, seen = _view(choices[rng.integers(len(choices))], right - left, bottom - top, rng)
                pixels[index, 0, top:bottom, left:right] = view
                seen[:, 1:3] += left, top
                seen[:, 5:] += (left, top) * 5
                faces.append(np.column_stack([np.full(len(seen), index), seen]))
        pixels[index, 0] = _through_camera(pixels[index, 0], rng)
    return pixels, *_labels(np.concatenate(faces), size)


def _view(scene: Scene, width: int, height: int, rng: np.random.Generator) -> tuple[Image, Array]:
    """A random view, and its faces: whether each is certain, its centre, its size and its landmarks."""
    if len(scene.subjects) and rng.random() < (0.8 if len(scene.pyramid[0]) > 400 else 0.97):
        subject = scene.subjects[rng.integers(len(scene.subjects))]
        largest = 300 if rng.random() < 0.04 else min(width, height, LARGEST + 10)
        scale = min(_SMALLEST * (largest / _SMALLEST) ** rng.random() * 1.1 / subject[2], 3)
        centre = centres(subject) + rng.uniform(-0.42, 0.42, 2) * (width, height) / scale
        turn = rng.normal(0, 0.3 if rng.random() < 0.2 else 0.08)
    else:  # anywhere, and on its side too: most false alarms are far from any face
        scale, centre = 2 ** rng.uniform(-2.5, 0.7), rng.uniform(0.1, 0.9, 2) * scene.pyramid[0].shape[::-1]
        turn = rng.normal(0, 0.1) if rng.random() < 0.6 else rng.uniform(-np.pi, np.pi)
    mirror, stretch = rng.choice([-1, 1]), np.exp(rng.normal(0, 0.06))
    linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * (scale * mirror * stretch, scale)
    shift = (width / 2, height / 2) - linear @ centre
    level = int(np.clip(np.floor(rng.uniform(0, 0.5) - np.log2(scale)), 0, len(scene.pyramid) - 1))
    zoomed = linear * 2**level
    view = cv2.warpAffine(
        scene.pyramid[level],
        np.column_stack([zoomed, shift + zoomed.sum(1) / 2 - 0.5]),
        (width, height),
        borderMode=cv2.BORDER_REPLICATE if rng.random() < 0.6 else cv2.BORDER_CONSTANT,
        borderValue=(0 if rng.random() < 0.5 else rng.integers(256).item(),),
    )
    middle = centres(scene.faces.box_xywh) @ linear.T + shift
    size = scene.faces.box_xywh[:, 2:] * (scale * stretch, scale)
    outside = (np.maximum(-middle, middle - (width, height)) / np.maximum(size, 1)).max(axis=1)
    near = outside < 0.3
    middle, size = middle[near], size[near]
    landmarks = scene.faces.landmarks_xy[near][:, MIRRORED_LANDMARKS if mirror < 0 else slice(None)] @ linear.T + shift
    certain = (scene.faces.confidence[near] >= SURE) & (outside[near] < -0.08) & (abs(turn) < 0.9)
    certain &= (size[:, 0] >= _SMALLEST) & (size.prod(axis=1) < (1.25 * LARGEST) ** 2)
    for index in np.flatnonzero(certain & (size[:, 0] > 16) & (rng.random(len(size)) < 0.15)):
        _cover(view, middle[index], size[index], rng)
    if rng.random() < 0.8:
        gain = rng.uniform(0.12, 0.5) if rng.random() < 0.2 else rng.uniform(0.6, 1.3)
        view = degrade.tone(view, gain, np.exp(rng.normal(0, 0.3)), rng.uniform(-10, 50) * rng.random())
    return view, np.column_stack([certain, middle, size, landmarks.reshape(-1, 10)])


def _cover(view: Image, centre: Array, size: Array, rng: np.random.Generator) -> None:
    """Hide a part of a face behind a mask, or behind another part of the picture."""
    shape = np.zeros_like(view)
    if rng.random() < 0.4:
        offset, axes, angle = np.array([0, 0.28]), np.array([0.46, 0.24]), 0.0
        filling = np.full_like(view, rng.integers(256))
    else:
        offset, axes = rng.uniform(0.2, 0.55, 2) * rng.choice([-1, 1], 2), rng.uniform(0.15, 0.5, 2)
        angle, filling = rng.uniform(0, 180), np.roll(view[::-1], rng.integers(view.shape[1]), 1)
    cv2.ellipse(shape, ((centre + offset * size).tolist(), (2 * axes * size).tolist(), angle), (1,), -1)
    np.copyto(view, filling, where=shape > 0)


def _through_camera(image: Image, rng: np.random.Generator) -> Image:
    chance = rng.random(4)
    if chance[0] < 0.15:
        image = degrade.defocus(image, rng.uniform(0.4, 1.2))
    elif chance[0] < 0.27:
        image = degrade.motion_blur(image, rng.uniform(2, 6), rng.uniform(0, np.pi))
    if chance[1] < 0.3:
        image = degrade.noise(image, rng.uniform(1, 4 + image.std() / 8), rng)
    return degrade.jpeg(image, int(rng.integers(25, 90))) if chance[2] < 0.25 else image


def _labels(faces: Array, count: int) -> tuple[Array, Array, Array]:
    """A face owns the cells near its centre. The ring around them is not judged, nor is an uncertain face."""
    image, certain = faces[:, 0].astype(int), faces[:, 1] > 0
    side = np.sqrt(faces[:, 4] * faces[:, 5])[:, None, None]
    distance = np.hypot((_CELLS - faces[:, 2:3])[:, None, :], (_CELLS - faces[:, 3:4])[:, :, None])
    reach = np.maximum(0.2 * side, 6.5)
    weight = np.ones((count, len(_CELLS), len(_CELLS)), np.float32)
    face, row, column = np.nonzero(distance < np.where(certain[:, None, None], 1.4 * reach, np.maximum(0.4 * side, 7)))
    weight[image[face], row, column] = 0
    face, row, column = np.nonzero((distance < reach) & certain[:, None, None])
    nearest = np.argsort(distance[face, row, column])
    cells, first = np.unique(np.column_stack([image[face], row, column])[nearest], axis=0, return_index=True)
    face = face[nearest][first]
    share = np.bincount(face)[face] ** -0.7  # large faces own many cells, and must not drown the small ones
    return weight, cells, np.column_stack([share, faces[face, 2:]]).astype(np.float32)
