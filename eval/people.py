"""Grouping and search: how right they are on the crowd, and how quick with 100,000 visits.

python -m eval.people WORK
"""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import bestshot
from bestshot.core.arrays import Array, unit
from bestshot.pipeline.models import threshold_for
from bestshot.store.encode import encode
from bestshot.store.faces import StoredFaces
from bestshot.store.store import Store
from eval import clips, crowd
from eval.measure import BESTSHOT, Command
from eval.tables import table
from examples import demo


def crowds(work: Path) -> Iterator[list[object]]:
    """The crowd three times: as one repeated clip, and as three copies that differ."""
    labels, names = crowd.truth(), ("mirrored", "5 fps", "shaking")
    copies = {str(crowd.make(crowd.COPIES[name], work / f"{name}.mp4")): crowd.COPIES[name] for name in names}
    for title, files in (("Repeated, at 1080p", [str(clips.busy(work))]), (", ".join(names), list(copies))):
        owners, records = (
            defaultdict[str, set[int | None]](set),
            Command(*BESTSHOT, "run", *files, "-o", "OUT", "--people", "--json").alone().records,
        )
        for record in records:
            copy = copies.get(record["source"])
            frame, box = (
                copy.to_original(record["frame"], np.array(record["box"])) if copy else clips.placed(record)[1:]
            )
            owner = crowd.owner(labels, frame, box)
            if owner is not None or not crowd.is_reflection(box):
                owners[record["person"]] |= {owner} - {None}
        yield [title, len(records), len(owners), sum(len(each) > 1 for each in owners.values())]


def large_store(folder: Path) -> Iterator[list[object]]:
    """The demo's first shot, stored again and again with random embeddings."""
    settings, rng = bestshot.Settings(people=True), np.random.default_rng(0)
    shot = next(bestshot.select(demo.write_clip(folder / "lobby.mp4", demo.frames()), settings))
    encoded, threshold = encode(shot, "lobby", bestshot.Settings()), threshold_for(settings)
    assert shot.embedding is not None
    size, encoded.images = len(shot.embedding), {}

    def add(store: Store, number: int, vector: Array) -> float:
        encoded.record["id"], encoded.identity = f"camera{number}-0-0", (unit(vector), threshold)
        start = time.perf_counter()
        store.shots.add("key", encoded)
        return 1000 * (time.perf_counter() - start)

    cv2.imwrite(str(folder / "photo.png"), shot.face)
    for first, count in ((0, 10_000), (10_000, 100_000)):
        with Store(folder, create=True) as store:
            with store.transaction():
                for number in range(first, count - 100):
                    add(store, number, rng.normal(size=size))
            grouping = [add(store, number, rng.normal(size=size)) for number in range(count - 100, count)]
        start = time.perf_counter()
        with Store(folder) as store:
            StoredFaces(store, settings).search(shot.embedding[None], 10)
        search = time.perf_counter() - start
        whole = Command(*BESTSHOT, "find", folder, folder / "photo.png").alone().wall
        yield [
            f"{count:,}",
            *(f"{ms:.1f}" for ms in np.quantile(grouping, [0.5, 0.95])),
            f"{search:.2f}",
            f"{whole:.2f}",
        ]


if __name__ == "__main__":
    table(
        "The crowd three times", ["", "Visits", "People, less reflections", "Mixed groups"], crowds(Path(sys.argv[1]))
    )
    with tempfile.TemporaryDirectory() as scratch:
        columns = ["Visits", "Grouping and storing one, median ms", "95%", "Search, s", "The whole find command, s"]
        table("A large store", columns, large_store(Path(scratch)))
