"""Stores a recording's tracks, so that a visit which is met again stays one, keeps its labels, and stays deleted."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any

import numpy as np

from bestshot.archive.layout import Layout
from bestshot.archive.part import Part
from bestshot.archive.plan import Stretch
from bestshot.config.settings import Settings
from bestshot.core.arrays import Array
from bestshot.pipeline.shot import utc_text
from bestshot.quality import choice
from bestshot.service.jobs import Ended
from bestshot.service.recordings.joins import Earlier, EarlierVisits
from bestshot.store.encode import local_time
from bestshot.store.footprints import Moment, Step, StoredFootprint
from bestshot.store.labels import Mark
from bestshot.store.records import EncodedShot, Record, StoredPicture, StoredShot, StoredSource
from bestshot.store.store import Store

_NEAR_THE_ENDS = np.array([0.3, 1, 2.5])
"""A footprint keeps the steps this many seconds from each end, where it is met again, and a few between."""


@dataclass(frozen=True)
class Change:
    """A track whose images are written."""

    id: str
    ended: Ended
    matches: list[Earlier]
    reach: Stretch
    """What its pass read."""


class Merger:
    def __init__(
        self, store: Store, source: StoredSource, layout: Layout, earlier: EarlierVisits, settings: Settings, anew: bool
    ) -> None:
        """If `anew`, the stored shots give way to the new ones wherever both have seen the same frames."""
        self._store, self._source, self._layout, self._earlier = store, source, layout, earlier
        self._settings, self._anew = settings, anew
        self.passed_over = Counter[str]()
        self.added = 0
        self.goes_on_at = math.inf
        """Where more footage is about to come. Whoever is in view there is not yet final."""
        self.left_open: set[str] = set()

    def prepare(self, ended: Ended, matches: list[Earlier], reach: Stretch) -> Change:
        """Choose the visit's id, and write its images unless it was deleted."""
        store, shot, name = self._store, ended.shot, ended.footprint.id
        stored = {visit: store.shots.get(visit.id) for visit in matches if visit.chosen is not None}
        if None in stored.values():
            return Change(name, replace(ended, shot=None), matches, reach)
        if stored:
            unseen = {v: self._rank(s.record) for v, s in stored.items() if s and not _within(v.chosen, reach)}
            name = max(stored, key=lambda visit: unseen.get(visit, -math.inf)).id
        while not stored and store.footprints.had_shot(name):
            name += "a"
        if shot:
            shot = _renamed(shot, name)
            store.images.write(self._source.key, shot.images)
            shot.images = dict.fromkeys(shot.images, b"")
        return Change(name, replace(ended, shot=shot), matches, reach)

    def apply(self, change: Change) -> Record | None:
        """Within a transaction. Returns the event, if there is one."""
        store, shot, key = self._store, change.ended.shot, self._source.key
        footprint = self._footprint(change)
        stored = {visit: store.shots.get(visit.id) for visit in change.matches if visit.chosen is not None}
        for visit in change.matches:
            if visit.chosen is None:
                self.passed_over[visit.footprint.cause or ""] -= not self._anew
                store.footprints.remove(visit.id)
        if None in stored.values():
            self.passed_over["deleted"] += 1
            store.footprints.put(key, replace(footprint, id=f"{change.id}-deleted", chosen=footprint.path[0]))
            return None
        if not (stored or self._anew) and any(visit.footprint.cause == "picture" for visit in change.matches):
            shot, footprint = None, replace(footprint, chosen=None, cause="picture")
        old = next(((visit, each) for visit, each in stored.items() if each and visit.id == change.id), None)
        self.remove([visit for visit in stored if visit.id != change.id])
        if old and not shot and self._anew and _within(old[0].chosen, change.reach) and self.remove([old[0]]):
            old = None
        if old:
            return self._revise(change, footprint, *old)
        if shot:
            shot.record["revision"] += self._source.generation * self._anew
            shot.record["event"] = "early" if self._leaves_open(change) else "final"
            self._span(shot.record, footprint)
            store.shots.add(key, shot)
            self.added += 1
        self.passed_over[footprint.cause or ""] += 1
        if shot or footprint.cause or self._is_at_an_edge(change):
            store.footprints.put(key, footprint)
        return shot.record if shot else None

    def remove(self, visits: list[Earlier]) -> bool:
        """Those that the new results do without. The labelled stay, and so does what remembers a deletion."""
        store, removed = self._store, False
        for visit in visits:
            if visit.chosen is None or (store.shots.get(visit.id) and not store.labels.of(visit.id)):
                store.shots.delete_rows([visit.id])
                store.footprints.remove(visit.id)
                removed = True
        return removed

    def _rank(self, record: Record) -> float:
        """As a visit ranks its frames, but for their framing, which a record does not keep."""
        attributes = record["attributes"]
        flaws = choice.bearing_cost(attributes["roll"], attributes.get("eyes_open", 100))
        return float(record["quality"] - (0 if self._settings.model else flaws))

    def _revise(self, change: Change, footprint: StoredFootprint, visit: Earlier, old: StoredShot) -> Record | None:
        store, shot, key = self._store, change.ended.shot, self._source.key
        decision = store.decisions.of(visit.id)
        marks = _carried(store.labels.of(visit.id), old, shot) if shot else None
        better = shot and (_within(visit.chosen, change.reach) or self._rank(shot.record) > self._rank(old.record))
        if not (shot and better and marks is not None):
            self.passed_over["labelled"] += bool(self._anew and store.labels.of(visit.id))
            if self._anew and _within(visit.chosen, change.reach):
                return None
            shot, marks = _shifted(old, visit.chosen), {}
            footprint = replace(footprint, chosen=visit.footprint.chosen, cause=None)
        elif self._anew:
            store.shots.delete_rows([visit.id])
            self.added += 1
        elif "person" in old.record and not shot.identity:
            shot.record["person"] = old.record["person"]
        record = shot.record
        record["first_seen"], record["last_seen"] = old.record["first_seen"], old.record["last_seen"]
        self._span(record, footprint)
        store.footprints.put(key, footprint)
        same_picture = not self._anew and record["face"] == old.record["face"]
        same_length = math.isclose(_length(record), _length(old.record), abs_tol=1e-3)
        was_final = old.record["event"] == "final"
        record["event"] = "update" if not was_final and self._leaves_open(change) else "final"
        # Someone who stays in view from one segment to the next is not announced anew for each.
        if same_picture and (record["event"] == "update" or (was_final and (same_length or self._is_open(change)))):
            if not same_length:
                kept = _shifted(old, visit.chosen).record
                store.shots.amend(kept | {"first_seen": record["first_seen"], "last_seen": record["last_seen"]})
            return None
        record["revision"] = old.record["revision"] + 1
        store.shots.add(key, shot, decision)
        for labeller, mark in marks.items():
            store.labels.save(visit.id, labeller, mark)
        return record

    def redate(self, part: Part) -> list[Record]:
        """Within a transaction: the shots in a part that footage before it has moved in time."""
        store, records = self._store, []
        for footprint in store.footprints.in_parts([part.key]):
            if footprint.chosen and footprint.chosen[0] == part.key and (old := store.shots.get(footprint.id)):
                within = footprint.chosen[1] * part.pace
                shot = _shifted(old, part.at + within)
                time = None if part.date is None else datetime.fromtimestamp(part.date + within, UTC)
                shot.record.update({"recorded_at": utc_text(time), "revision": old.record["revision"] + 1})
                shot.local_time = local_time(time, self._settings.timezone)
                store.shots.add(self._source.key, shot)
                records.append(shot.record)
        return records

    def respan(self, parts: Sequence[Part]) -> None:
        """Within a transaction: the visits over the joins of parts that may have moved against their neighbours."""
        for footprint in self._store.footprints.in_parts([part.key for part in parts]):
            if footprint.first[0] == footprint.last[0] or not (shot := self._store.shots.get(footprint.id)):
                continue
            visit, record = self._earlier.placed(footprint), shot.record
            if visit.chosen is not None and math.isfinite(length := visit.last - visit.first):
                first = record["time"] - (visit.chosen - visit.first)
                if not math.isclose(length, _length(record), abs_tol=1e-3):
                    record["first_seen"], record["last_seen"] = round(first, 6), round(first + length, 6)
                    self._store.shots.amend(record)

    def _span(self, record: Record, footprint: StoredFootprint) -> None:
        record["first_seen"] = round(self._earlier.time_of(footprint.first, record["first_seen"]), 6)
        record["last_seen"] = round(self._earlier.time_of(footprint.last, record["last_seen"]), 6)

    def _leaves_open(self, change: Change) -> bool:
        if change.ended.footprint.path[-1, 0] > self.goes_on_at - self._settings.max_gap:
            self.left_open.add(change.id)
        return change.id in self.left_open

    def _is_open(self, change: Change) -> bool:
        return bool(change.ended.footprint.path[-1, 0] > change.reach.until - 0.5)

    def _is_at_an_edge(self, change: Change) -> bool:
        times, gap = change.ended.footprint.path[:, 0], self._settings.max_gap
        return bool(times[0] < change.reach.since + gap or times[-1] > change.reach.until - gap)

    def _footprint(self, change: Change) -> StoredFootprint:
        """The track's, with what the stored visits have beyond this pass."""
        own, (since, until) = change.ended.footprint, change.reach
        path = [self._step(row) for row in _thinned(own.path)]
        first: Moment = path[0][:2]
        last: Moment = path[-1][:2]
        if before := min((v for v in change.matches if v.first < since), key=lambda v: v.first, default=None):
            steps = zip(before.footprint.path, before.path[:, 0], strict=False)
            first, path = before.footprint.first, [step for step, time in steps if time < since][:4] + path
        if after := max((v for v in change.matches if v.last >= until), key=lambda v: v.last, default=None):
            steps = zip(after.footprint.path, after.path[:, 0], strict=False)
            last, path = after.footprint.last, path + [step for step, time in steps if time >= until][-4:]
        chosen = self._step(own.chosen) if own.chosen is not None else None
        return StoredFootprint(change.id, first, last, own.cause, chosen, path)

    def _step(self, row: Array) -> Step:
        time, (x, y, width, height) = float(row[0]), row[1:].round(4).tolist()
        parts = self._layout.between(time + 1e-4, time + 1e-4) or self._layout.between(-math.inf, time)[-1:]
        part = next((each for each in parts if each.seen), parts[0])
        return part.key, round((time - part.at) / part.pace, 6), x, y, width, height


def _within(time: float | None, reach: Stretch) -> bool:
    return time is not None and reach.since <= time < reach.until


def _length(record: Record) -> float:
    return record["last_seen"] - record["first_seen"]


def _thinned(path: Array) -> Array:
    first, last = path[0, 0], path[-1, 0]
    times = np.concatenate([np.linspace(first, last, 8), first + _NEAR_THE_ENDS, last - _NEAR_THE_ENDS])
    return np.asarray(path[np.unique(path[:, 0].searchsorted(times).clip(0, len(path) - 1))])


def _renamed(shot: EncodedShot, name: str) -> EncodedShot:
    """Its images are named by its id."""
    before, after = f"/{shot.record['id']}-f", f"/{name}-f"
    record, detail = json.loads(json.dumps([shot.record, shot.detail]).replace(before, after))
    images = {path.replace(before, after): content for path, content in shot.images.items()}
    return replace(shot, record=record | {"id": name}, detail=detail, images=images)


def _shifted(stored: StoredShot, time: float | None) -> EncodedShot:
    """A copy with its frame at that time, as footage that has come before it moves it."""
    record, detail = json.loads(json.dumps([stored.record, stored.detail]))
    shift = time - record["time"] if time is not None and math.isfinite(time) else 0
    timed: list[tuple[Any, Any]] = [(record, "first_seen"), (record, "last_seen")]
    timed += [(each, "time") for each in (record, *record.get("runners_up", ()), *detail["kept"])]
    for holder, name in timed + [(point, 0) for point in detail["trace"]]:
        holder[name] = round(holder[name] + shift, 6)
    return EncodedShot(record, detail, {}, stored.local_time)


def _carried(marks: dict[str, Mark], old: StoredShot, new: EncodedShot) -> dict[str, Mark] | None:
    """The marks on the new shot's frames, or None if it lacks one of them."""
    with_files = all(picture.get("video") for picture in old.detail["kept"])

    def identity(picture: StoredPicture) -> object:
        video = picture.get("video")
        return (PurePath(video["path"]).name, video["frame"]) if with_files and video else picture["frame"]

    numbers = {identity(picture): picture["frame"] for picture in new.detail["kept"]}
    moved = {each["frame"]: numbers[identity(each)] for each in old.detail["kept"] if identity(each) in numbers}
    if any(frame not in moved for mark in marks.values() for frame in mark.best + mark.worst):
        return None
    return {name: Mark([moved[n] for n in mark.best], [moved[n] for n in mark.worst]) for name, mark in marks.items()}
