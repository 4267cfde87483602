"""A run's whole configuration: the settings, named sources with settings of their own, and where shots go."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, SecretStr, field_validator

from bestshot.config.section import BadSetting, Section, plain_key
from bestshot.config.settings import Settings, Zones
from bestshot.config.yaml_file import read_yaml
from bestshot.core.errors import SettingsError

_PATHS = {"output", "path", "model", "detector_model", "rank_by", "recogniser", "known", "detections", "ca_file"}


class Delivery(Section):
    events: frozenset[Literal["early", "update", "final"]] = Field(
        default=frozenset({"early", "update", "final"}), min_length=1
    )
    """Those that this receiver gets."""

    @field_validator("events", mode="before")
    @classmethod
    def _words(cls, written: Any) -> Any:
        return re.findall(r"[^\s,;]+", " ".join(map(str, written if isinstance(written, list) else [written])).lower())


class Webhook(Delivery):
    url: SecretStr
    headers: dict[str, SecretStr] = {}
    scene: bool = False
    """Send the scene as well as the face."""


class Mqtt(Delivery):
    url: SecretStr
    topic: str = Field(default="bestshot", pattern=r"^[^#+\x00]+$")
    discovery: bool = True
    """Announce each camera to Home Assistant."""
    discovery_prefix: str = Field(default="homeassistant", pattern=r"^[^#+\x00]+$")


class Retention(Section):
    days: float | None = Field(default=None, gt=0)
    gigabytes: float | None = Field(default=None, gt=0)


class Metrics(Section):
    port: int = Field(ge=0, le=65535)
    host: str = "127.0.0.1"


class CameraEntry(Settings):
    url: SecretStr
    substream: SecretStr | None = None
    password: SecretStr | None = None
    """For both streams."""


class FileEntry(Settings):
    path: Path


class Site(Settings):
    output: Path = Path("shots")
    cameras: dict[str, CameraEntry] = {}
    files: dict[str, FileEntry] = {}
    webhook: Webhook | None = None
    mqtt: Mqtt | None = None
    retention: Retention = Retention()
    metrics: Metrics | None = None


def only_settings(section: Settings) -> Settings:
    return Settings.checked(
        {name: getattr(section, name) for name in Settings.model_fields.keys() & section.model_fields_set}
    )


def load_site(file: Path | None, flags: Mapping[str, Any]) -> Site:
    """Flags come before a source's own settings, and those before the top of the file."""
    written, lines = read_yaml(file) if file else ({}, {})
    top = _section(written, file)
    common = {key: value for key, value in top.items() if key in Settings.model_fields}
    for kind, address in (("cameras", "url"), ("files", "path")):
        if isinstance(top.get(kind), dict):
            entries = {name: e if isinstance(e, dict) else {address: e} for name, e in top[kind].items()}
            own_flags = {key: value for key, value in flags.items() if key in Settings.model_fields}
            top[kind] = {name: common | _section(entry, file) | own_flags for name, entry in entries.items()}
    for key in ("webhook", "mqtt"):
        if isinstance(top.get(key), str):
            top[key] = {"url": top[key]}
    for key, value in flags.items():
        top[key] = (
            _section(top[key], None) | value if isinstance(value, dict) and isinstance(top.get(key), dict) else value
        )
    try:
        site = Site.checked(top)
    except BadSetting as error:
        keys = tuple(map(plain_key, error.keys))
        if keys and keys[0] in flags:
            flag = f"{keys[0]}_events" if keys[1:2] == ("events",) else error.keys[0]
            raise SettingsError(f"--{flag.replace('_', '-')}: {error.cause}") from None
        line = next((lines[keys[:depth]] for depth in range(len(keys), 0, -1) if keys[:depth] in lines), None)
        raise SettingsError(f"{file}, line {line}: {error}" if line else str(error)) from None
    cameras = {name: _with_exclusions(entry, site.zones) for name, entry in site.cameras.items()}
    files = {name: _with_exclusions(entry, site.zones) for name, entry in site.files.items()}
    return site.model_copy(update={"cameras": cameras, "files": files})


def _with_exclusions[Entry: Settings](entry: Entry, common: Zones) -> Entry:
    """What is excluded for every source stays so where one has zones of its own."""
    inherited = [polygon for polygon in common.exclude if polygon not in entry.zones.exclude]
    zones = Zones(include=entry.zones.include, exclude=inherited + entry.zones.exclude)
    return entry.model_copy(update={"zones": zones})


def _section(written: dict[str, Any], file: Path | None) -> dict[str, Any]:
    """Plain keys, with paths counted from the file's folder."""
    section = {plain_key(key): value for key, value in written.items()}
    for key in _PATHS & section.keys():
        if file and isinstance(section[key], str):
            section[key] = file.parent / Path(section[key].replace("\\", "/")).expanduser()
    return section
