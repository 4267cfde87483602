"""Made-up scenes with known truth: queues, crossings, returns and regulars, from 1 to 30 frames a second.

    python -m eval.scenes SETS WORK [--half tuning|test] [--weights open]

The people are those of the Face Research Lab London set, whom no network saw. Each half has its own 51 people and
scenes. The tracker's parameters are chosen on the tuning half alone.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import av
import cv2
import numpy as np

from bestshot import Settings
from bestshot.core.arrays import Array, Image
from bestshot.core.boxes import around, intersections
from bestshot.evaluation.visits import measure_video
from eval.tables import table
from models import sets

WIDTH, HEIGHT = 640, 360
RATES = (1, 2, 5, 10, 15, 30)
HALVES = ("tuning", "test")
_PILLAR = np.array([285.0, 0, 70, HEIGHT])
_FACE = np.array([0.315, 0.45])
"""A face's box in the set's photos, whose middle it is near, as shares of their side."""


@dataclass(frozen=True)
class Walk:
    """One person's time in a scene."""

    person: int
    times: tuple[float, ...]
    places: tuple[tuple[float, float, float], ...]
    """The face's centre and width at each of those times."""
    sway: float = 1.0


def queue(people: list[int], rng: np.random.Generator) -> list[Walk]:
    """One spot in turn, with up to 0.6 s between people, and now and then none."""
    walks, time, width = [], 0.5, rng.uniform(40, 90)
    for person in people[:10]:
        stay, place = rng.uniform(1.5, 3), (200 + rng.normal(0, 4), 170 + rng.normal(0, 4), width)
        walks.append(Walk(person, (time, time + stay), (place, place), rng.uniform(0.1, 1)))
        time += stay + max(rng.uniform(-0.2, 0.6), 1e-3)
    return walks


def crossings(people: list[int], rng: np.random.Generator) -> list[Walk]:
    """Both ways through one lane, coming nearer, so that faces pass in front of one another."""
    walks = []
    for turn, person in enumerate(people[:10]):
        start, width, ends = 1.6 * turn + rng.uniform(0, 1), rng.uniform(38, 60), (-40, WIDTH + 40)[:: 1 - turn % 2 * 2]
        places = tuple((x, rng.uniform(150, 200), w) for x, w in zip(ends, (width, width * 1.4), strict=True))
        walks.append(Walk(person, (start, start + rng.uniform(4.5, 7)), places))
    return walks


def returns(people: list[int], rng: np.random.Generator) -> list[Walk]:
    """Behind a pillar. Half come out again, and for the others someone else does, just where they were due."""
    walks = []
    for turn in range(6):
        start, y, width, pause = 5.5 * turn, rng.uniform(150, 200), rng.uniform(38, 56), rng.uniform(0.05, 0.6)
        left, middle, right = (90, y, width), (320, y, width), (550, y, width * 1.2)
        times = start + np.array([0, 2.2, 2.2 + pause, 4.4 + pause])
        if turn % 2:
            walks.append(Walk(people[2 * turn], tuple(times), (left, middle, middle, right)))
        else:
            walks.append(Walk(people[2 * turn], tuple(times[:2]), (left, middle)))
            walks.append(Walk(people[2 * turn + 1], tuple(times[2:]), (middle, right)))
    return walks


def regulars(people: list[int], rng: np.random.Generator) -> list[Walk]:
    """Two people, who each stand nearly still at a spot of their own, twice."""
    spots = [(x, 170, rng.uniform(42, 70)) for x in (150, 490)]
    starts = [(0, 0.0), (1, 4.0), (0, 18.0), (1, 23.0)]
    return [Walk(people[who], (start, start + 12), (spots[who],) * 2, 0.15) for who, start in starts]


KINDS: dict[str, Callable[[list[int], np.random.Generator], list[Walk]]] = {
    kind.__name__: kind for kind in (queue, crossings, returns, regulars)
}


class Actor:
    """Draws a walk, with a head that bobs, tilts and seems to turn, in changing light and focus."""

    def __init__(self, walk: Walk, photos: tuple[Path, Path], rng: np.random.Generator) -> None:
        self.walk, self._phases, self._rates = walk, rng.uniform(0, 7, 8), rng.uniform(0.6, 3, 8)
        self._photos = [
            cv2.resize(sets.read(path, colour=True), (320, 320), interpolation=cv2.INTER_AREA) for path in photos
        ]
        self._outline: Array = np.zeros((320, 320), np.float32)
        cv2.ellipse(self._outline, (160, 155), (88, 122), 0, 0, 360, (1,), -1)
        cv2.ellipse(self._outline, (160, 330), (140, 75), 0, 0, 360, (1,), -1)
        self._outline = cv2.blur(self._outline, (7, 7))

    def place(self, time: float) -> Array:
        x, y, width = (np.interp(time, self.walk.times, column) for column in zip(*self.walk.places, strict=True))
        bob = self.walk.sway * 0.08 * width * np.sin(3 * self._rates[:2] * time + self._phases[:2])
        return np.array([x + bob[0], y + bob[1], width])

    def box(self, time: float) -> Array:
        x, y, width = self.place(time)
        return around(np.array([x, y]), width * _FACE / _FACE[0])

    def draw(self, scene: Image, time: float) -> None:
        (x, y, width), waves = self.place(time), np.sin(self._rates * time + self._phases)
        tilt, turn = self.walk.sway * waves[2:4] * (12, 0.25)
        side = round(width / _FACE[0])
        photo, outline = (
            cv2.resize(each, (side, side), interpolation=cv2.INTER_AREA)
            for each in (self._photos[int(waves[4] > 0.3)], self._outline)
        )
        # The middle of a turning head moves further than its edges.
        columns, rows = np.meshgrid(*[np.arange(side, dtype=np.float32)] * 2)
        bulge = np.clip(1 - ((columns / side - 0.5) / 0.24) ** 2, 0, 1) * np.clip(
            1.3 - ((rows / side - 0.52) / 0.3) ** 2, 0, 1
        )
        photo = cv2.remap(photo, columns - np.float32(turn * width * 0.6) * bulge, rows, cv2.INTER_LINEAR)
        light = 2 ** (0.6 * waves[5] - 0.5) * (1 + 1.5 * waves[6] * (columns / side - 0.5))
        photo = cv2.GaussianBlur(
            (photo * light[..., None]).clip(0, 255).astype(np.uint8), (0, 0), 0.3 + 1.2 * max(waves[7], 0)
        )
        move = cv2.getRotationMatrix2D((side / 2, side * 0.49), tilt, 1) + np.array(
            [[0, 0, x - side / 2], [0, 0, y - side * 0.49]]
        )
        opacity = cv2.warpAffine(outline, move, (WIDTH, HEIGHT))
        scene[:] = cv2.blendLinear(cv2.warpAffine(photo, move, (WIDTH, HEIGHT)), scene, opacity, 1 - opacity)


def write_scene(path: Path, actors: list[Actor], fps: int, pillar: bool, rng: np.random.Generator) -> None:
    """The video, and beside it the truth in MOTChallenge format. A face that is much hidden need not be found."""
    wall = cv2.resize(rng.integers(70, 170, (5, 9, 3), np.uint8), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    grain, frame_box, rows = (
        rng.normal(0, 3, (HEIGHT + 50, WIDTH, 1)).repeat(3, 2).astype(np.int16),
        np.array([[0.0, 0, WIDTH, HEIGHT]]),
        [],
    )
    with av.open(path, "w") as container:
        stream = container.add_stream(
            "libx264", fps, options={"crf": str(rng.integers(24, 32)), "preset": "veryfast", "threads": "1"}
        )
        stream.width, stream.height = WIDTH, HEIGHT
        for number in range(round((max(actor.walk.times[-1] for actor in actors) + 1) * fps)):
            time, scene = number / fps, wall.copy()
            present = [actor for actor in actors if actor.walk.times[0] <= time < actor.walk.times[-1]]
            present.sort(key=lambda actor: actor.place(time)[2])
            for order, actor in enumerate(present):
                actor.draw(scene, time)
                box = actor.box(time)[None]
                heads = [around(nearer.place(time)[:2], nearer.box(time)[2:] * 1.35) for nearer in present[order + 1 :]]
                hidden = intersections(box, np.array([*heads, _PILLAR * pillar])).sum()
                shown = (intersections(box, frame_box).sum() - hidden) / box[0, 2:].prod()
                rows += [[number + 1, actor.walk.person, *box[0], shown > 0.7]] * bool(shown > 0.05)
            if pillar:
                scene[:, int(_PILLAR[0]) : int(_PILLAR[0] + _PILLAR[2])] = (48, 52, 60)
            noisy: Image = cv2.add(scene, grain[rng.integers(50) :][:HEIGHT], dtype=cv2.CV_8U)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "bgr24")))
        container.mux(stream.encode(None))
    np.savetxt(
        path.with_suffix(".txt"), np.array(rows, float) + np.eye(7)[2] + np.eye(7)[3], "%d,%d,%.1f,%.1f,%.1f,%.1f,%d"
    )


def scenes(folder: Path, work: Path, half: str, rates: Sequence[int] = RATES) -> Iterator[tuple[str, int, Path]]:
    """The kind, the rate and the file of each scene, which is made if it is not yet there."""
    photos = sets.london(folder)
    for (index, kind), fps, take in product(enumerate(KINDS), rates, range(2)):
        if kind == "regulars" and take:
            continue
        path = work / f"{half}-{kind}-{fps}-{take}.mp4"
        if not path.with_suffix(".txt").exists():
            rng = np.random.default_rng([HALVES.index(half), index, fps, take])
            walks = KINDS[kind](rng.permutation(len(photos) // 2).tolist(), rng)
            actors = [Actor(walk, photos[2 * walk.person + HALVES.index(half)], rng) for walk in walks]
            work.mkdir(parents=True, exist_ok=True)
            write_scene(path, actors, fps, kind == "returns", rng)
        yield kind, fps, path


def counts(path: Path, settings: Settings) -> list[int]:
    verdict, _ = measure_video(path, path.with_suffix(".txt"), settings)
    return [
        len(verdict.visits),
        len(verdict.missed),
        len(verdict.merged),
        len(verdict.doubled) + len(verdict.unmatched),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--half", choices=HALVES, default="test")
    parser.add_argument("--weights", default="default")
    options = parser.parse_args()
    settings = Settings.checked({"weights": options.weights})
    cv2.setNumThreads(1)
    results = [
        (kind, f"{fps} fps", counts(path, settings))
        for kind, fps, path in scenes(options.sets, options.work, options.half)
    ]
    rows = [
        [name, *np.sum([numbers for *names, numbers in results if name in (*names, "All")], axis=0).tolist()]
        for name in (*KINDS, *(f"{fps} fps" for fps in RATES), "All")
    ]
    table(f"The {options.half} half", ["Scenes", "Visits", "Missed", "Merged", "Surplus"], rows)


if __name__ == "__main__":
    main()
