"""What people have decided about who is who. It outlasts any grouping."""

import json
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypedDict

from bestshot.core.errors import OutputError
from bestshot.store.database import Database
from bestshot.store.records import Record

Maker = Literal["machine", "person"]


class Decision(NamedTuple):
    person: str
    by_hand: bool
    name: str | None


class MatchedBy(TypedDict):
    """Who says that a visit is of its person, and that it has its name. A person's first visit needs no match."""

    person: Maker | None
    name: Maker | None


class Decisions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, shot_id: str) -> Decision | None:
        rows = self._database.rows("SELECT person, by_hand, name FROM decisions WHERE shot_id = ?", [shot_id])
        return Decision(rows[0][0], bool(rows[0][1]), rows[0][2]) if rows else None

    def put(self, shot_id: str, decision: Decision) -> None:
        self._database.rows("REPLACE INTO decisions VALUES (?, ?, ?, ?)", [shot_id, *decision])

    def apply(self, record: Record) -> None:
        """Give a record the person that was decided for it, and the name that was typed for its person."""
        if decision := self.of(record["id"]):
            record["person"] = decision.person
        if "person" in record and (name := self._typed_name(record["person"])) is not None:
            record["name"] = name or None

    def matched_by(self, record: Record) -> MatchedBy:
        decision, person = self.of(record["id"]), record.get("person")
        by: Maker | None = (
            "person" if decision and decision.by_hand else None if person in (None, record["id"]) else "machine"
        )
        typed = by != "machine" and person and self._typed_name(person)
        return {"person": by, "name": None if not record.get("name") else "person" if typed else "machine"}

    def name(self, person: str, name: str) -> None:
        """An empty name says that they have none, whatever the known photos suggest."""
        with self._database.transaction():
            self._settle({each: decision._replace(name=name) for each, decision in self._members(person).items()})

    def merge(self, person: str, other: str) -> None:
        """The other's visits become the person's."""
        with self._database.transaction():
            kept, moved = self._members(person), self._members(other)
            names = [self._typed_name(person), self._typed_name(other)]
            name = next(filter(None, names), names[0])
            for shot_id, decision in moved.items() if person != other else ():
                # The group's other visits still hang on a machine's match with its first.
                kept[shot_id] = decision._replace(by_hand=decision.by_hand or shot_id == other or len(moved) == 1)
            self._settle({each: Decision(person, decision.by_hand, name) for each, decision in kept.items()})

    def split(self, person: str, shot_ids: Sequence[str]) -> str:
        """Those visits become another person, whose id this returns."""
        with self._database.transaction():
            members = self._members(person)
            if not set(shot_ids) <= members.keys():
                raise OutputError("some of these visits are no longer this person's; look again")
            if not 0 < len(set(shot_ids)) < len(members):
                raise OutputError("to split a person, choose some of their visits, but not all")
            other = shot_ids[0]
            while other == person or self._database.value("SELECT 1 FROM visits WHERE person = ?", [other]):
                other += "-b"
            self._settle(members | dict.fromkeys(shot_ids, Decision(other, True, "")))
        return other

    def _typed_name(self, person: str) -> str | None:
        name: str | None = self._database.value("SELECT max(name) FROM decisions WHERE person = ?", [person])
        return name

    def _members(self, person: str) -> dict[str, Decision]:
        rows = self._database.rows(
            """SELECT id, by_hand FROM visits JOIN shots USING (seq) LEFT JOIN decisions ON shot_id = id
            WHERE visits.person = ?""",
            [person],
        )
        if not rows:
            raise OutputError("this person is no longer in the store")
        name = self._typed_name(person)
        return {shot_id: Decision(person, bool(by_hand), name) for shot_id, by_hand in rows}

    def _settle(self, decisions: dict[str, Decision]) -> None:
        rows = self._database.rows
        for shot_id, decision in decisions.items():
            self.put(shot_id, decision)
            rows("UPDATE embeddings SET person = ? WHERE shot_id = ?", [decision.person, shot_id])
        for shot_id in decisions:
            record = json.loads(self._database.value("SELECT record FROM shots WHERE id = ?", [shot_id]))
            self.apply(record)
            rows("UPDATE shots SET record = ? WHERE id = ?", [json.dumps(record), shot_id])
