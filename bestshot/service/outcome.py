"""How each source is going."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from bestshot.camera.status import CameraStatus
from bestshot.config.settings import PeopleSettings, Settings
from bestshot.store.records import Record, Report

_NOTES = 10


@dataclass
class Outcome:
    """What is known of one source, kept up to date while it runs."""

    name: str
    visits: int = 0
    """Those that this run added."""
    in_all: int = 0
    """For files: those that the store has."""
    people: set[str] = field(default_factory=set)
    """If visits are grouped."""
    done: float = 0.0
    report: Report = field(default_factory=Report)
    status: CameraStatus | None = None
    repeats: str | None = None
    """If nothing was new: the name under which it was finished before."""
    continues: bool = False
    """Whether some of it had been read before."""
    differs: str | None = None
    """What was different then: settings or weights."""
    finished: bool = False
    failed: bool = False
    """Whether an error ended it."""
    storing: bool = True
    """False while a camera's shots cannot be written."""
    others: list[Outcome] = field(default_factory=list)
    """Those of other cameras that turned up in its files."""

    def count(self, record: Record) -> None:
        self.visits += record["event"] == "final"
        if "person" in record:
            self.people.add(record["person"])

    def absorb(self, later: Outcome) -> None:
        """Add a later reading of the same files' source."""
        if later.repeats:
            return
        mine, theirs = Report() if self.repeats else self.report, later.report
        passed_over = Counter(mine.passed_over) + Counter(theirs.passed_over)
        notes = list(dict.fromkeys(mine.notes + theirs.notes))[-_NOTES:]
        self.report = Report(mine.frames + theirs.frames, mine.seconds + theirs.seconds, passed_over, [], notes)
        self.visits, self.in_all, self.people = self.visits + later.visits, later.in_all, later.people
        self.continues, self.repeats = self.continues or bool(self.repeats), None

    def with_others(self) -> list[Outcome]:
        return [self, *(each for other in self.others for each in other.with_others())]


def described(settings: Settings) -> str:
    return json.dumps(settings.chosen(), sort_keys=True)


def difference(
    settings: str, weights: dict[str, str] | None, now: str, weights_now: dict[str, str] | None
) -> str | None:
    """People, names and what was skimmed can be added at any time, so their settings and weights make none."""

    def essential(values: dict[str, Any], others: set[str]) -> dict[str, Any]:
        return {name: value for name, value in values.items() if name not in others}

    additions = {"skim", "recogniser", "known", *PeopleSettings.model_fields}
    if essential(json.loads(settings), additions) != essential(json.loads(now), additions):
        return "settings"
    if weights and weights_now and essential(weights, {"people"}) != essential(weights_now, {"people"}):
        return "weights"
    return None
