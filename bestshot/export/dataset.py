"""Labellers' marks as a track data set, which `bestshot eval` and `bestshot train` read."""

import csv
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bestshot.core.errors import OutputError
from bestshot.core.files import replacing
from bestshot.store.labels import Mark
from bestshot.store.store import Store


def agreed(marks: Sequence[Mark]) -> dict[int, str]:
    """The frames that more than half of a track's labellers call best or worst: the paper's two of three."""
    whole = [mark for mark in marks if mark.best and mark.worst]
    votes = Counter((frame, "best") for mark in whole for frame in mark.best)
    votes += Counter((frame, "worst") for mark in whole for frame in mark.worst)
    return {frame: label for (frame, label), count in votes.items() if 2 * count > len(whole)}


def write_dataset(store: Store, folder: Path) -> tuple[int, int]:
    """Returns how many tracks it has, and how many lack an agreed best and worst."""
    if (folder / "labels.csv").exists():
        raise OutputError(f"{folder}: already holds a data set; give a new folder")
    marked = {shot_id: agreed(list(store.labels.of(shot_id).values())) for shot_id in store.labels.marked_shots()}
    tracks = {shot_id: labels for shot_id, labels in marked.items() if set(labels.values()) == {"best", "worst"}}
    if not tracks:
        raise OutputError(
            f"{store.folder}: no track has an agreed best and worst frame; label some with bestshot review"
        )
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"{folder}: cannot write ({error.strerror})") from None
    with replacing(folder / "labels.csv") as table, table.open("w", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(["track", "image", "label"])
        for shot_id, labels in tracks.items():
            (folder / shot_id).mkdir(exist_ok=True)
            shot = store.shots.get(shot_id)
            for kept in shot.detail["kept"] if shot else ():
                image = f"{shot_id}/{kept['frame']}.jpg"
                shutil.copyfile(store.folder / kept["face"], folder / image)
                writer.writerow([shot_id, image, labels.get(kept["frame"], "normal")])
    return len(tracks), len(marked) - len(tracks)
