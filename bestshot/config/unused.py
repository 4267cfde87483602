"""Settings that were given but can have no effect. None is ignored in silence."""

import warnings
from collections.abc import Iterable
from typing import Literal

from bestshot.config.settings import (
    CameraSettings,
    EventSettings,
    FileSettings,
    GeometrySettings,
    Settings,
    TrackFileSettings,
)

Use = Literal["file", "camera", "events", "store"]
"""What a source's settings are used for: reading it, announcing people who are still in view, and an output folder."""


def unused(sources: Iterable[tuple[Settings, set[Use]]]) -> list[str]:
    """A line for each setting that no source uses. One for all sources need not suit each of them."""
    given: dict[tuple[str, str], list[str | None]] = {}
    for settings, uses in sources:
        reasons = _reasons(settings, uses)
        for name, value in settings.model_dump(exclude_defaults=True).items():
            given.setdefault((name, str(value)), []).append(reasons.get(name))
    return [f"{name} has no effect: {reasons[0]}" for (name, _), reasons in given.items() if all(reasons)]


def warn_of_unused(settings: Settings, uses: set[Use]) -> None:
    for line in unused([(settings, uses)]):
        warnings.warn(line, stacklevel=3)


def _reasons(settings: Settings, uses: set[Use]) -> dict[str, str]:
    rules: list[tuple[Iterable[str], object, str]] = [
        (["top_gap"], settings.top == 1, "top is 1"),
        (["false_match_rate"], settings.same_person, "same_person is given"),
        (["false_match_rate"], settings.recogniser, "it is known only for the bundled recogniser; give same_person"),
        (
            ["same_person", "false_match_rate", "recogniser"],
            not (settings.groups_people or settings.known),
            "visits are neither grouped nor named",
        ),
        (["name_time"], settings.start and "{camera}" not in (settings.name_time or ""), "start is given"),
        (["scan_rate", "follow_rate"], settings.detections, "detections are given"),
        (["skim"], not settings.skims, "detections, save_tracks and save_video need every frame"),
        (["ca_file"], not settings.verify_tls, "verify_tls is off"),
        (FileSettings.model_fields.keys() - {"timezone"}, "file" not in uses, "no file is read"),
        (GeometrySettings.model_fields, not uses & {"file", "camera"}, "your frames are taken as they are"),
        (["timezone"], not uses & {"store", "file"}, "no time is read in it"),
        (TrackFileSettings.model_fields, "store" not in uses, "only bestshot run writes files"),
        (CameraSettings.model_fields, "camera" not in uses, "no camera is read"),
        (EventSettings.model_fields, "events" not in uses, "only final shots are given here"),
    ]
    return {name: reason for names, applies, reason in rules if applies for name in names}
