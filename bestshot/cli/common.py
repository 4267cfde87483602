"""What the commands share."""

import json
import re
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO, get_args, get_origin

import click

from bestshot.config.addresses import redact
from bestshot.core.errors import OutputError

PATH = click.Path(path_type=Path)
FINDING_SETTINGS = ("weights", "detector", "detector_model", "device")
NETWORK_SETTINGS = (*FINDING_SETTINGS, "model")
PEOPLE_SETTINGS = ("recogniser", "false_match_rate", "same_person", *FINDING_SETTINGS)
json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON Lines on stdout.")
substream_option = click.option(
    "--substream", metavar="URL", help="The camera's small stream, to watch while it is idle."
)
cropped_option = click.option("--cropped", is_flag=True, help="Each image is one face, however tight or poor.")

_METAVARS = {"known": "DIR", "rotate": "DEGREES", "aspect": "W:H", "clock_offset": "SECONDS"}
_printing = threading.Lock()


def say(line: str, err: bool = True) -> None:
    """One line for a person. Names in it can neither carry a password nor steer the terminal."""
    plain = re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "?", redact(line))
    with _printing:
        click.echo(("\r\x1b[K" if sys.stderr.isatty() else "") + plain, err=err)


def print_json(record: Any, stdout: TextIO | None = None) -> None:
    try:
        with _printing:
            print(json.dumps(record), file=stdout, flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write to stdout ({error.strerror})") from None


def fail_on(problems: Iterable[str]) -> int:
    """Print the problems, and return the exit status."""
    status = 0
    for problem in problems:
        say(f"error: {problem}")
        status = 1
    return status


def given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


class SettingsCommand(click.Command):
    """A command that takes settings as flags, made from the settings model when they are first needed."""

    def __init__(self, *arguments: Any, settings: Iterable[str] | None = None, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._names, self._complete = settings, False

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if not self._complete:
            from bestshot.config.settings import Settings

            names = self._names or [name for name in Settings.model_fields if name != "zones"]
            self.params += [_flag(name, Settings.model_fields[name]) for name in names]
            self._complete = True
        return super().get_params(ctx)


def _flag(name: str, field: Any) -> click.Option:
    flag, kinds = name.replace("_", "-"), get_args(field.annotation) or (field.annotation,)
    if field.annotation is bool:
        default = flag if field.default else f"no-{flag}"
        return click.Option([f"--{flag}/--no-{flag}"], default=None, help=f"{field.description}  [default: {default}]")
    if get_origin(field.annotation) and all(isinstance(kind, str) for kind in kinds):
        metavar = "|".join(kinds)
    else:
        metavar = _METAVARS.get(name, "FILE" if Path in kinds else "N" if {int, float} & set(kinds) else "TEXT")
    default = "" if field.default is None else f"  [default: {field.default}]"
    return click.Option([f"--{flag}"], metavar=metavar, help=field.description + default)


def picture_file(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise click.BadParameter("must end in .png or .jpg.")
    return path
