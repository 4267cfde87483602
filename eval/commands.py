"""The commands other than `run`, each on a small input and on a large one.

python -m eval.commands WORK [--only PART]
"""

import shutil
import sys
import tempfile
import warnings
from collections.abc import Mapping
from itertools import cycle
from pathlib import Path

import cv2

import bestshot
from bestshot.store.encode import encode
from bestshot.store.records import StoredSource
from bestshot.store.store import Store
from eval import clips, crowd
from eval.measure import BESTSHOT, COLUMNS, Command
from eval.parts import run_parts
from eval.tables import table
from examples import demo
from models import sets

_API = "import bestshot, sys; print([shot.quality for shot in bestshot.select(sys.argv[1])])"


def _report(title: str, commands: Mapping[str, tuple[object, ...]]) -> None:
    rows = ([name, *Command(*BESTSHOT, *words).alone().cells] for name, words in commands.items())
    table(title, ["", *COLUMNS], rows)


def _fill(folder: Path, shots: list[bestshot.Shot], count: int) -> None:
    """The shots over and over, each time a minute later."""
    encoded = [encode(shot, "door", bestshot.Settings()) for shot in shots]
    with Store(folder, create=True) as store, store.transaction():
        store.sources.put(StoredSource("door", "door", "{}"))
        for number, shot in zip(range(count), cycle(encoded)):
            while shot.images:
                name, content = shot.images.popitem()
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
            record = shot.record
            record.update({"first_seen": record["first_seen"] + 60, "last_seen": record["last_seen"] + 60})
            record["id"] = str(number)
            store.shots.add("door", shot)


def stores(work: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        shots = list(bestshot.select(clips.once(work)))
    cv2.imwrite(str(photo := work / "photo.png"), max(shots, key=lambda shot: shot.quality).face)
    for count in (30, 1000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            _fill(Path(folder), shots, count)
            commands = {
                "`find`, from the crops": ("find", folder, photo),
                "`people`": ("people", folder),
                "`people` again": ("people", folder),
                "`find` after `people`": ("find", folder, photo),
                "`export` as CSV": ("export", folder),
            }
            _report(f"{count:,} shots", commands)


def images(work: Path) -> None:
    small, large, crops = work / "images", work / "photos", sets.chokepoint()
    if not large.exists():
        small.mkdir(exist_ok=True)
        for number in range(10_000):
            shutil.copy(crops[number % len(crops)], small / f"{number}.jpg")
        large.mkdir()
        photo = demo.lobby(4000, 3000)
        demo.place(photo, demo.portraits()[0], 2000, 1500, 6)
        for number in range(100):
            cv2.imwrite(str(large / f"{number}.jpg"), photo)
    commands = {
        "`--help`": ("--help",),
        "`score`, 1 crop": ("score", "--cropped", crops[0]),
        "`score`, 10,000 crops": ("score", "--cropped", small),
        "`score`, 100 photos of 12 million pixels": ("score", large),
        "`eval` on `tracks-test`": ("eval", sets.shared() / "data" / "tracks-test"),
    }
    _report("Images", commands)


def videos(work: Path) -> None:
    files = {"`crowd.mp4`": crowd.clip(), "4K": clips.ultra_hd(work), "269 s at 1080p": clips.busy(work, 10)}
    _report("Videos", {f"`check`, {name}": ("check", path) for name, path in files.items()})
    selected = Command(sys.executable, "-c", _API, clips.busy(work)).alone()
    table("Python", ["", *COLUMNS], [["`bestshot.select()`, 81 s at 1080p", *selected.cells]])


if __name__ == "__main__":
    run_parts(__doc__, ["work"], stores, images, videos)
