"""Training batches for the detector: random views of the scenes, with more heads blended in, and their labels."""

from dataclasses import dataclass

import cv2
import numpy as np

from bestshot.core.arrays import Array, Image
from bestshot.core.boxes import centres
from bestshot.detection.builtin import LARGEST, STRIDE
from bestshot.detection.detections import MIRRORED_LANDMARKS
from bestshot.training import degrade
from models.detector.scenes import SURE, Scene

_SIDE = 160
_SMALLEST = 11
_BACKDROPS = {"wider": 0.44, "fddb": 0.38, "cctv": 0.1, "rmfd": 0.04, "mtfl": 0.025, "empty": 0.015}
_PASTED = {"mtfl": 0.3, "cfp": 0.2, "lfw": 0.03, "chokepoint": 0.1, "celebamask": 0.02, "backs": 0.12, "wider": 0.23}
_CELLS = (np.arange(_SIDE // STRIDE) + 0.5) * STRIDE
_RAMP = np.minimum(np.arange(0.5, 64), np.arange(63.5, 0, -1)).astype(np.float32).clip(0, 9) / 9
_FEATHER = np.outer(_RAMP, _RAMP)


@dataclass(frozen=True)
class Aim:
    """A place in a scene, and the scale at which to show it."""

    scene: Scene
    centre_xy: Array
    scale: float


def batch(
    scenes: dict[str, list[Scene]], mistakes: list[Aim], size: int, rng: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    """Pixels, then the three label arrays that `detection_loss` takes."""
    pixels = np.empty((size, 1, _SIDE, _SIDE), np.uint8)
    faces = []
    for index in range(size):
        if mistakes and rng.random() < 0.4:
            aim = mistakes[rng.integers(len(mistakes))]
            aim = Aim(aim.scene, aim.centre_xy, aim.scale * 2 ** rng.normal(0, 0.25))
        else:
            aim = _aim(_scene(scenes, _BACKDROPS, rng), rng, anywhere=rng.random() < 0.15, huge=rng.random() < 0.04)
        view, seen = _view(aim, _SIDE, 0.4, rng)
        for _ in range(rng.integers(4)):
            seen = _paste(view, seen, _scene(scenes, _PASTED, rng), rng)
        pixels[index, 0] = _through_camera(view, rng)
        faces.append(np.column_stack([np.full(len(seen), index), seen]))
    return pixels, *_labels(np.concatenate(faces), size)


def _scene(scenes: dict[str, list[Scene]], shares: dict[str, float], rng: np.random.Generator) -> Scene:
    choices = scenes[list(shares)[np.cumsum(list(shares.values()))[:-1].searchsorted(rng.random())]]
    return choices[rng.integers(len(choices))]


def _aim(scene: Scene, rng: np.random.Generator, anywhere: bool = False, huge: bool = False) -> Aim:
    if anywhere or not len(scene.subjects):
        return Aim(
            scene,
            rng.uniform(0.15, 0.85, 2) * scene.pyramid[0].shape[::-1],
            2 ** rng.uniform(np.clip(np.log2(_SIDE / max(scene.pyramid[0].shape)) - 0.3, -2.2, 0), 0.3),
        )
    subject = scene.subjects[rng.integers(len(scene.subjects))]
    # Small faces are the hard ones.
    width = rng.uniform(LARGEST, 300) if huge else 13 * (LARGEST / 13) ** (rng.random() ** 1.5)
    return Aim(scene, centres(subject), min(width / subject[2], 2.5))


def _paste(view: Image, seen: Array, scene: Scene, rng: np.random.Generator) -> Array:
    """Blend a head into a free part of the view. Some patches hold no face, so that a patch gives nothing away."""
    decoy = len(scene.pyramid[0]) > 400 and rng.random() < 0.7
    aim = _aim(scene, rng, anywhere=decoy)
    side = int(rng.uniform(28, 70) if decoy else aim.scale * np.median(scene.subjects[:, 3]) * rng.uniform(1.4, 2))
    side = min(max(side, 24), _SIDE - 8)
    corners = rng.integers(_SIDE - side, size=(6, 2))
    gaps = np.abs(corners[:, None] + side / 2 - seen[:, 1:3]) - side * 0.45 - seen[:, 3:5] / 2
    free = corners[(gaps.max(axis=2) > 0).all(axis=1)]
    if not len(free):
        return seen
    (left, top), (patch, added) = free[0], _view(aim, side, 0.05, rng)
    opacity, under = cv2.resize(_FEATHER, (side, side)), view[top : top + side, left : left + side]
    under[:] = cv2.blendLinear(patch, under, opacity, 1 - opacity)
    added[:, 0] *= np.abs(added[:, 1:3] - side / 2).max(axis=1) < 0.36 * side
    added[:, 1:3] += left, top
    added[:, 5:] += (left, top) * 5
    return np.concatenate([seen, added])


def _view(aim: Aim, side: int, wander: float, rng: np.random.Generator) -> tuple[Image, Array]:
    """A square view, and its faces: whether each is certain, its centre, its size and its landmarks."""
    scene, scale = aim.scene, aim.scale
    centre = aim.centre_xy + rng.uniform(-wander, wander, 2) * side / scale
    turn = rng.normal(0, 0.42 if rng.random() < 0.22 else 0.07)
    # From above, a face is foreshortened.
    mirror, stretch = rng.choice([-1, 1]), np.exp(rng.normal(0, 0.06) + rng.uniform(0, 0.3) * (rng.random() < 0.12))
    linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * (scale * mirror * stretch, scale)
    shift = side / 2 - linear @ centre
    level = int(np.clip(np.floor(rng.uniform(-0.4, 0.3) - np.log2(scale)), 0, len(scene.pyramid) - 1))
    zoomed = linear * 2**level
    view = cv2.warpAffine(
        scene.pyramid[level],
        np.column_stack([zoomed, shift + zoomed.sum(1) / 2 - 0.5]),
        (side, side),
        borderMode=cv2.BORDER_REPLICATE if wander < 0.1 or rng.random() < 0.4 else cv2.BORDER_CONSTANT,
        borderValue=(0 if rng.random() < 0.5 else rng.integers(256).item(),),
    )
    middle = centres(scene.faces.box_xywh) @ linear.T + shift
    size = scene.faces.box_xywh[:, 2:] * (scale * stretch, scale)
    outside = (np.maximum(-middle, middle - side) / np.maximum(size, 1)).max(axis=1)
    near = outside < 0.3
    middle, size = middle[near], size[near]
    landmarks = scene.faces.landmarks_xy[near][:, MIRRORED_LANDMARKS if mirror < 0 else slice(None)] @ linear.T + shift
    certain = (scene.faces.confidence[near] >= SURE) & (outside[near] < -0.08) & (abs(turn) < 0.9)
    certain &= (size[:, 0] >= _SMALLEST) & (size.prod(axis=1) < (1.25 * LARGEST) ** 2)
    for index in np.flatnonzero(certain & (size[:, 0] > 16) & (rng.random(len(size)) < 0.12)):
        _cover(view, middle[index], size[index], rng)
    if rng.random() < 0.8:
        gain = rng.uniform(0.12, 0.5) if rng.random() < 0.14 else rng.uniform(0.65, 1.3)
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
    chance = rng.random(3)
    if chance[0] < 0.08:
        image = degrade.defocus(image, rng.uniform(0.4, 1.2))
    elif chance[0] < 0.17:
        image = degrade.motion_blur(image, rng.uniform(2, 6), rng.uniform(0, np.pi))
    if chance[1] < 0.2:
        image = degrade.noise(image, rng.uniform(1, 4 + image.std() / 8), rng)
    return degrade.jpeg(image, int(rng.integers(25, 90))) if chance[2] < 0.15 else image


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
    share = np.bincount(face)[face] ** -0.8  # large faces own many cells, and must not drown the small ones
    return weight, cells, np.column_stack([share, faces[face, 2:]]).astype(np.float32)
