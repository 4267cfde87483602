"""A case as one zip: the shots, their video, where each came from, and checksums of it all."""

import hashlib
import json
import tempfile
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any, BinaryIO

import av

from bestshot.core.errors import OutputError, SourceError
from bestshot.core.progress import progress
from bestshot.export.captions import Captions
from bestshot.export.case_page import case_page
from bestshot.export.footage import Footage
from bestshot.store.records import StoredShot
from bestshot.store.store import Store

CASE_SHOTS = 5000
_LONGEST_CLIP = 600


class _Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.checksums: dict[str, str] = {}

    def add(self, name: str, chunks: Iterable[bytes]) -> None:
        entry, checksum = zipfile.ZipInfo(name, datetime.now().timetuple()[:6]), hashlib.sha256()
        entry.external_attr = 0o100600 << 16
        with self._archive.open(entry, "w", force_zip64=name.endswith(".mp4")) as file:
            for chunk in chunks:
                file.write(chunk)
                checksum.update(chunk)
        self.checksums[name] = checksum.hexdigest()


def write_case(
    store: Store, shots: Sequence[StoredShot], file: BinaryIO, selection: str, found_by_photo: Collection[str] = ()
) -> list[str]:
    """Returns what could not be put in, which its page also says. `selection` tells how the shots were chosen."""
    if not 0 < len(shots) <= CASE_SHOTS:
        raise OutputError(f"a case takes from 1 to {CASE_SHOTS:,} shots; change the filter")
    captions, entries, problems = Captions(store), [], list[str]()
    with zipfile.ZipFile(file, "w") as archive:
        package = _Package(archive)
        for shot in progress(shots, "case", "shot"):
            entry = _entry(store, shot, captions) | {"found_by_photo": shot.record["id"] in found_by_photo}
            problems += _add_images(package, store, shot)
            problems += _add_footage(
                package, Footage(store, shot, thorough=True), entry, captions.file_name(shot), store
            )
            entries.append(entry)
        problems = list(dict.fromkeys(problems))
        package.add("shots.jsonl", (f"{json.dumps(entry)}\n".encode() for entry in entries))
        package.add("index.html", [case_page(entries, selection, problems).encode(errors="replace")])
        package.add("SHA256SUMS", [f"{checksum}  {name}\n".encode() for name, checksum in package.checksums.items()])
    return problems


def _entry(store: Store, shot: StoredShot, captions: Captions) -> dict[str, Any]:
    """The record, and how it came about."""
    return {
        **shot.record,
        "local_time": shot.local_time,
        "timezone": captions.zone(shot),
        "clock_offset": shot.record.get("clock_offset", 0),
        "turn": shot.detail.get("turn", 0),
        "matched_by": store.decisions.matched_by(shot.record),
        "version": shot.detail.get("version"),
        "weights": shot.detail.get("weights"),
        "settings": captions.settings(shot),
        "clip": None,
    }


def _add_images(package: _Package, store: Store, shot: StoredShot) -> Iterator[str]:
    pictures = [shot.record, *shot.record.get("runners_up", ())]
    paths = [each.get(kind) for each in pictures for kind in ("face", "aligned")] + [shot.record["scene"]]
    for path in map(str, filter(None, paths)):
        if image := store.images.file(path):
            package.add(path, [image.read_bytes()])
        else:
            yield f"{store.folder / path} is missing"


def _add_footage(package: _Package, footage: Footage, entry: dict[str, Any], name: str, store: Store) -> Iterator[str]:
    original = footage.file
    if original is None:
        return
    entry["video"] = (entry.get("video") or {}) | {
        "path": str(original.path),
        "frame": footage.frame,
        "time": footage.time,
    }
    entry["video"] |= {"sha256": original.sha256, "size": original.size, "state": original.state}
    if original.trouble:
        yield original.trouble
    if not footage.playable:
        return
    # A clip that fails halfway must not be in the package.
    with tempfile.TemporaryFile(dir=store.folder) as clip:
        try:
            excerpts, own = footage.excerpts(_LONGEST_CLIP)
            if shifts := footage.copy(excerpts, clip):
                shot_at = footage.time + shifts[own]
            else:
                clip.writelines(footage.drawn(excerpts))
                shot_at = footage.time_in(excerpts, own)
        except (SourceError, av.FFmpegError) as error:
            yield f"no clip could be made of {original.path} ({getattr(error, 'strerror', error)})"
            return
        clip.seek(0)
        path = f"clips/{name}_{entry['id']}.mp4"
        package.add(path, iter(partial(clip.read, 1 << 20), b""))
    entry["clip"] = {
        "path": path,
        "copied": bool(shifts),
        "blacked_out": bool(footage.zones.exclude),
        "time": round(shot_at, 3),
        "from": [
            {"path": str(each.path), "since": round(each.since, 3), "until": round(each.until, 3)} for each in excerpts
        ],
    }
