"""`bestshot export`"""

import sys
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bestshot.cli.common import PATH, fail_on, given, say
from bestshot.core.errors import SettingsError
from bestshot.core.text import counted

if TYPE_CHECKING:
    from bestshot.store.filter import Filter
    from bestshot.store.store import Store

_BY_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".html": "html", ".jpg": "sheet", ".png": "sheet"}
_BY_SUFFIX[".zip"] = "case"


@click.command("export")
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("-o", "--output", type=PATH, help="Where to write. CSV and JSON Lines go to stdout without it.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["csv", "jsonl", "html", "sheet", "case", "tracks"], case_sensitive=False),
    help="A table, a report, a contact sheet, a case, or the labelled tracks.  [default: by the suffix, or csv]",
)
@click.option("--source", metavar="NAME", help="Only the shots of this source.")
@click.option("--since", metavar="TIME", help="Only visits from then, such as 2026-05-01T08:00 in the camera's time.")
@click.option("--until", metavar="TIME", help="Only visits up to then. A date means its whole day.")
@click.option("--person", metavar="ID", help="Only this person's visits, by id or by name.")
@click.option("--id", "ids", metavar="ID", multiple=True, help="Only this shot. Give it once for each.")
@click.option("--min-quality", type=click.FloatRange(0, 100), metavar="N", help="Only shots at least this good.")
def command(folder: Path, output: Path | None, kind: str | None, **narrowing: Any) -> int:
    """Write stored shots as a table, a report, a contact sheet or a case, or their labels as a data set."""
    from bestshot.export.dataset import write_dataset
    from bestshot.store.store import Store

    by_suffix = _BY_SUFFIX.get(output.suffix.lower()) if output else "csv"
    kind, narrowing = kind or by_suffix, given(narrowing | {"ids": list(narrowing["ids"]) or None})
    if kind is None or (kind == "sheet" and by_suffix != "sheet"):
        raise click.UsageError(f"Give --format, or an output that ends in one of {' '.join(_BY_SUFFIX)}.")
    if kind == "tracks" and any(narrowing.values()):
        raise click.UsageError("--format tracks writes all labelled tracks, and takes no filter.")
    if output is None and kind not in ("csv", "jsonl"):
        raise click.UsageError(f"--format {kind} needs -o.")
    with Store(folder) as store:
        wanted, problems = _filter(store, narrowing), []
        if undated := store.browse.undated(wanted):
            say(f"warning: {counted(undated, 'shot')} left out for lack of a recording time")
        if kind in ("csv", "jsonl"):
            _table(store, wanted, kind, output)
        elif output and kind == "tracks":
            report = write_dataset(store, output)
            say(str(report))
            problems = report.problems
        elif output:
            problems = _pictures(store, wanted, kind, output)
    if output:
        say(f"Wrote {output}" + ", but not whole" * bool(problems))
    return fail_on(problems)


def _filter(store: Store, narrowing: dict[str, Any]) -> Filter:
    """A name that matches nothing is a slip, and must not look as if nobody came."""
    from pydantic import ValidationError

    from bestshot.core.text import short_names
    from bestshot.store.filter import Filter

    names, source = store.sources.names(), narrowing.get("source")
    if source and source not in names:
        narrowing["source"] = {short: name for name, short in short_names(names).items()}.get(source)
        if narrowing["source"] is None:
            raise SettingsError(f"--source: there is no {source!r}; the store has {', '.join(names[:20]) or 'none'}")
    try:
        wanted = Filter(**narrowing)
    except ValidationError as error:
        fault = error.errors()[0]
        raise SettingsError(f"--{(*fault['loc'], 'until')[0]}: {fault['msg'].removeprefix('Value error, ')}") from None
    if wanted.person is not None and not store.browse.count(Filter(person=wanted.person)):
        raise SettingsError(f"--person: there is no {wanted.person!r}; bestshot people {store.folder} lists them")
    if unknown := [shot_id for shot_id in wanted.ids if not store.shots.get(shot_id)]:
        raise SettingsError(f"--id: there is no shot {', '.join(unknown)}")
    return wanted


def _table(store: Store, wanted: Filter, kind: str, output: Path | None) -> None:
    from bestshot.core.files import replacing
    from bestshot.export import tables

    write, shots = tables.write_csv if kind == "csv" else tables.write_jsonl, store.browse.shots(wanted, "stored")
    if output is None:
        return write(shots, sys.stdout)
    encoding = "utf-8-sig" if kind == "csv" else "utf-8"  # without the mark, Excel misreads names in other scripts
    with replacing(output) as file, file.open("w", encoding=encoding, newline="") as out:
        write(shots, out)


def _pictures(store: Store, wanted: Filter, kind: str, output: Path) -> list[str]:
    from bestshot.core.files import replacing
    from bestshot.export import case, reports

    shots = list(islice(store.browse.shots(wanted, "oldest"), reports.REPORT_SHOTS + 1))
    if kind != "case":
        return (reports.write_report if kind == "html" else reports.write_contact_sheet)(store, shots, output)
    with replacing(output) as temporary, temporary.open("wb") as file:
        return case.write_case(store, shots, file, str(wanted))
