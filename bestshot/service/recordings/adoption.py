"""A store of an earlier format names a source by one hash of all its files. This finds which files those were."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from pathlib import PurePath

import cv2

from bestshot.archive.part import File, Part, content_key
from bestshot.core.errors import SourceError
from bestshot.core.pixels import as_grey
from bestshot.store.footprints import StoredFootprint
from bestshot.store.records import Archive, StoredShot, StoredSource
from bestshot.store.store import Store
from bestshot.video.file import VideoFile
from bestshot.video.images import read_image
from bestshot.video.recording import Recording

_STARTS = 1000
"""How many older files may have come before those that were read."""
_FRAMES_OFF = 3
_SAME_CROP = 0.9


def adopt(store: Store, recording: Recording, new: Sequence[tuple[File, Part]]) -> dict[str, str]:
    """Store as read those of the new files that an earlier format had read. Returns their sources, by their keys."""
    waiting = {source.key: source for source in store.sources.without_parts()} if new and not recording.stream else {}
    if not waiting:
        return {}
    parts, adopted = [part for _, part in new], dict[str, str]()
    runs = _runs([file for file, _ in new], waiting)
    for source in () if runs or recording.stills else waiting.values():
        if source.name == recording.name and source.report and (read := _told_by_shots(store, source, parts)):
            runs = [(source, read)]
            break
    for source, shares in runs:
        with store.transaction():
            _give_parts(store, source, [new[index] for index in shares], list(shares.values()), recording)
        adopted |= {parts[index].key: source.key for index in shares}
    return adopted


def _runs(files: Sequence[File], waiting: dict[str, StoredSource]) -> list[tuple[StoredSource, dict[int, float]]]:
    """Stretches of the files that hash to a source's key, the longest first, and no file twice."""
    found = [(index, index + 1, content_key(file.sha256)) for index, file in enumerate(files)]
    contents = [bytes.fromhex(file.sha256) for file in files]
    for first in range(min(len(files), _STARTS**2 // len(files) + 1)):
        digest = hashlib.sha256()
        for last in range(first, len(files)):
            digest.update(contents[last])
            if last > first and (key := digest.hexdigest()[:16]) in waiting:
                found.append((first, last + 1, key))
    runs, taken = [], set[int]()
    for first, end, key in sorted(found, key=lambda run: run[0] - run[1]):
        if key in waiting and taken.isdisjoint(range(first, end)):
            taken.update(range(first, end))
            runs.append((waiting[key], dict.fromkeys(range(first, end), 1.0)))
    return runs


def _told_by_shots(store: Store, source: StoredSource, parts: list[Part]) -> dict[int, float]:
    """The share that was read of each file, where some have since gone or grown. In doubt, a file is read again.

    A shot names its file, and its frame's number says how many frames came before that file.
    """
    assert source.report
    shots = filter(None, map(store.shots.get, store.shots.ids(source.key)))
    by_file = {PurePath(shot.record.get("segment", parts[0].path)).name: shot for shot in shots}
    anchors = {index: by_file[part.path.name] for index, part in enumerate(parts) if part.path.name in by_file}
    if not anchors or not all(_shows(store, parts[index], anchors[index]) for index in {min(anchors), max(anchors)}):
        return {}
    before = {
        index: shot.record["frame"] - round(_time_in_file(shot) * parts[index].frames / parts[index].duration)
        for index, shot in anchors.items()
    }
    shares, marks = {}, [*before.items(), (len(parts), source.report.frames)]
    for (index, frames), (following, until) in pairwise(marks):
        shares[index] = min((until - frames + _FRAMES_OFF) / parts[index].frames, 1.0)
        if abs(frames + sum(part.frames for part in parts[index:following]) - until) <= _FRAMES_OFF:
            shares |= dict.fromkeys(range(index, following), 1.0)
    first, stored_at = min(anchors), store.shots.first_stored_at(source.key)
    head = parts[:first]
    if sum(p.frames for p in head) <= before[first] + _FRAMES_OFF and all(
        p.stamp.modified < stored_at * 1e9 for p in head
    ):
        shares |= dict.fromkeys(range(first), 1.0)
    return dict(sorted(shares.items()))


def _time_in_file(shot: StoredShot) -> float:
    return shot.record.get("segment_time", shot.record["time"])


def _shows(store: Store, part: Part, shot: StoredShot) -> bool:
    """Whether the file has that shot's face where the record says."""
    left, top = shot.detail["face_origin"]
    with suppress(SourceError), VideoFile(part.path, part.fps) as video:
        face = as_grey(read_image(store.folder / shot.record["face"]))
        for frame, _, _ in video.frames(_time_in_file(shot) - 0.002):
            assert frame
            there = frame.grey[top : top + len(face), left : left + face.shape[1]]
            return (
                there.shape == face.shape and cv2.matchTemplate(there, face, cv2.TM_CCOEFF_NORMED).item() > _SAME_CROP
            )
    return False


def _give_parts(
    store: Store, source: StoredSource, files: list[tuple[File, Part]], shares: list[float], recording: Recording
) -> None:
    parts = [replace(part) for _, part in files]
    for (file, _), own, share in zip(files, parts, shares, strict=True):
        if source.report:
            own.read = own.duration if share == 1 else max(own.duration * share - 1, 0)
            said = (problem.partition(f"{own.path.name}: ") for problem in source.report.problems if share == 1)
            own.problems = [problem for _, named, problem in said if named]
        store.parts.note_file(file, own)
    joined = recording.joined and (len(parts) > 1 or source.name == recording.name)
    store.sources.put(replace(source, location="", archive=Archive(joined)))
    by_name = {part.path.name: part for part in parts}
    undated = "start" in json.loads(source.settings)
    for old in store.footprints.of(source.key):
        name, shift = old.first[0], 0.0
        assert old.chosen
        if not name.isdigit():
            part = by_name.get(PurePath(name).name)
        elif recording.stills:
            part, shift = parts[int(name)], old.chosen[1]
        else:
            part = parts[0]
        if part:
            first, last, at = ((part.key, (each[1] - shift) / part.pace) for each in (old.first, old.last, old.chosen))
            chosen = (*at, *old.chosen[2:])
            store.footprints.put(source.key, StoredFootprint(old.id, first, last, None, chosen, []))
            if undated and (shot := store.shots.get(old.id)) and (time := shot.record["recorded_at"]):
                part.given, undated = round(datetime.fromisoformat(time).timestamp() - at[1] * part.pace, 3), False
    store.parts.put(source.key, parts)
