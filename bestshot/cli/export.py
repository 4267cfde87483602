"""`bestshot export`"""

import sys
from itertools import islice
from pathlib import Path

import click

from bestshot.cli.common import PATH, say

_BY_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".html": "html", ".jpg": "sheet", ".png": "sheet"}


@click.command("export")
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("-o", "--output", type=PATH, help="Where to write. CSV and JSON Lines go to stdout without it.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["csv", "jsonl", "html", "sheet", "tracks"], case_sensitive=False),
    help="A table, a self-contained report, a contact sheet, or the labelled tracks.  [default: by the suffix, or csv]",
)
@click.option("--source", metavar="NAME", help="Only the shots of this source.")
@click.option(
    "--min-quality", type=click.FloatRange(0, 100), metavar="N", default=0, help="Only shots at least this good."
)
def command(folder: Path, output: Path | None, kind: str | None, source: str | None, min_quality: float) -> None:
    """Write stored shots as a table, a report or a contact sheet, or their labels as a data set."""
    from bestshot.core.errors import SettingsError
    from bestshot.core.files import replacing
    from bestshot.export import dataset, reports, tables
    from bestshot.store.store import Store

    by_suffix = _BY_SUFFIX.get(output.suffix.lower()) if output else "csv"
    kind = kind or by_suffix
    if kind is None or (kind == "sheet" and by_suffix != "sheet"):
        raise click.UsageError(f"Give --format, or an output that ends in one of {' '.join(_BY_SUFFIX)}.")
    if kind == "tracks" and (source or min_quality):
        raise click.UsageError("--format tracks writes all labelled tracks, and takes no filter.")
    with Store(folder) as store:
        if source and source not in (names := [state.name for state in store.sources.states()]):
            raise SettingsError(f"--source: there is no {source!r}; the store has {', '.join(names[:20]) or 'none'}")
        records = (r for r in store.shots.records() if source in (None, r["source"]) and r["quality"] >= min_quality)
        if kind in ("csv", "jsonl"):
            write = tables.write_csv if kind == "csv" else tables.write_jsonl
            if output is None:
                return write(records, sys.stdout)
            # Without the byte-order mark, Excel misreads names in other scripts.
            with (
                replacing(output) as file,
                file.open("w", encoding="utf-8-sig" if kind == "csv" else "utf-8", newline="") as out,
            ):
                write(records, out)
        elif output is None:
            raise click.UsageError(f"--format {kind} needs -o.")
        elif kind == "tracks":
            written, open_tracks = dataset.write_dataset(store, output)
            say(f"{written} tracks" + f"; {open_tracks} more have no agreed best and worst frame" * bool(open_tracks))
        else:
            draw = reports.write_report if kind == "html" else reports.write_contact_sheet
            draw(list(islice(records, reports.REPORT_SHOTS + 1)), folder, output)
    say(f"Wrote {output}")
