"""Labellers' marks on the kept frames, and the track data set that they make."""

import csv
import json
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bestshot.core.errors import OutputError
from bestshot.core.files import replacing
from bestshot.output.store import Store


@dataclass(frozen=True)
class Mark:
    best: list[int]
    worst: list[int]


def save_mark(store: Store, shot_id: str, labeller: str, mark: Mark) -> None:
    if mark.best or mark.worst:
        values = [shot_id, labeller, json.dumps(mark.best), json.dumps(mark.worst)]
        store.rows("REPLACE INTO marks VALUES (?, ?, ?, ?)", values)
    else:
        store.rows("DELETE FROM marks WHERE shot_id = ? AND labeller = ?", [shot_id, labeller])


def marks_of(store: Store, shot_id: str) -> dict[str, Mark]:
    rows = store.rows("SELECT labeller, best, worst FROM marks WHERE shot_id = ?", [shot_id])
    return {labeller: Mark(json.loads(best), json.loads(worst)) for labeller, best, worst in rows}


def agreed(marks: Sequence[Mark]) -> dict[int, str]:
    """The frames that more than half of a track's labellers call best or worst: the paper's two of three."""
    whole = [mark for mark in marks if mark.best and mark.worst]
    votes = Counter((frame, "best") for mark in whole for frame in mark.best)
    votes += Counter((frame, "worst") for mark in whole for frame in mark.worst)
    return {frame: label for (frame, label), count in votes.items() if 2 * count > len(whole)}


def export_tracks(store: Store, folder: Path) -> tuple[int, int]:
    """Write the data set. Returns how many tracks it has, and how many lack an agreed best and worst."""
    if (folder / "labels.csv").exists():
        raise OutputError(f"{folder}: already holds a data set; give a new folder")
    shots = store.rows("SELECT id, detail FROM shots WHERE id IN (SELECT shot_id FROM marks) ORDER BY seq")
    tracks = [(shot, agreed(list(marks_of(store, shot["id"]).values()))) for shot in shots]
    tracks = [(shot, labels) for shot, labels in tracks if set(labels.values()) == {"best", "worst"}]
    if not tracks:
        raise OutputError(
            f"{store.folder}: no track has an agreed best and worst frame; label some with bestshot review"
        )
    with store.failures():
        folder.mkdir(0o700, parents=True, exist_ok=True)
    with replacing(folder / "labels.csv") as table, table.open("w", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(["track", "image", "label"])
        for shot, labels in tracks:
            (folder / shot["id"]).mkdir(exist_ok=True)
            for kept in json.loads(shot["detail"])["kept"]:
                image = f"{shot['id']}/{kept['frame']}.jpg"
                shutil.copyfile(store.folder / kept["face"], folder / image)
                writer.writerow([shot["id"], image, labels.get(kept["frame"], "normal")])
    return len(tracks), len(shots) - len(tracks)
