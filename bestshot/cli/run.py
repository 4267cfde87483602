"""`bestshot run`"""

import gc
import signal
import sys
import threading
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bestshot.cli import tuning
from bestshot.cli.common import PATH, SettingsCommand, fail_on, given, json_option, print_json, say, substream_option

if TYPE_CHECKING:
    from bestshot.store.records import Record


@click.command("run", cls=SettingsCommand)
@click.argument("arguments", metavar="SOURCE...", nargs=-1)
@click.option("-o", "--output", type=PATH, metavar="DIR", help="Where the shots go.  [default: shots]")
@click.option("--config", type=PATH, metavar="FILE", help="Settings and named sources, as YAML.")
@json_option
@substream_option
@click.option("--watch", is_flag=True, help="Keep following the folders, and read new video as it comes.")
@click.option("--replace", is_flag=True, help="Do finished files again, and replace their shots.")
@click.option("--workers", type=click.IntRange(1), metavar="N", help="Cores to use for files.  [default: all]")
@click.option("--ray", metavar="ADDRESS", help="Spread the sources over the Ray cluster at this address.")
@click.option("--webhook", metavar="URL", help="Post events to this address.")
@click.option("--webhook-events", metavar="LIST", help="Only these of early, update and final.")
@click.option("--mqtt", metavar="URL", help="Publish events to this broker, such as mqtt://localhost.")
@click.option("--mqtt-events", metavar="LIST", help="Only these of early, update and final.")
@click.option("--metrics-port", metavar="N", help="Serve /metrics and /health on this port, on loopback.")
@click.option("--keep-days", metavar="N", help="Delete shots stored longer ago than this.")
@click.option("--keep-gigabytes", metavar="N", help="Delete the oldest shots when the images exceed this.")
def command(
    arguments: tuple[str, ...],
    config: Path | None,
    as_json: bool,
    substream: str | None,
    watch: bool,
    replace: bool,
    workers: int | None,
    ray: str | None,
    **flags: Any,
) -> int:
    """Find one best shot per person in videos and cameras.

    A SOURCE is a video file, a folder of videos, a folder of frames, an rtsp://, rtsps:// or http:// address, or a
    device such as /dev/video0.
    """
    gc.disable()  # imports leave no garbage, and looking for it takes a quarter of their time
    from bestshot.config.site import load_site

    sections = {
        "webhook": {"url": flags.pop("webhook"), "events": flags.pop("webhook_events")},
        "mqtt": {"url": flags.pop("mqtt"), "events": flags.pop("mqtt_events")},
        "metrics": {"port": flags.pop("metrics_port")},
        "retention": {"days": flags.pop("keep_days"), "gigabytes": flags.pop("keep_gigabytes")},
    }
    site = load_site(config, given(flags | {name: given(section) or None for name, section in sections.items()}))
    if not (arguments or site.cameras or site.files):
        raise click.UsageError("Give a SOURCE, or a --config file that names some.", click.get_current_context())
    stop = _stop_on_signals()

    from bestshot.core.cores import usable_cores
    from bestshot.service import summary
    from bestshot.service.run import run
    from bestshot.service.sources import gather

    sources = gather(arguments, site, substream)
    if watch and not sources.paths:
        raise click.UsageError("--watch needs a folder or a file.", click.get_current_context())
    files = sources.missing() if watch else sources.files()
    gc.freeze()
    gc.enable()
    if not (files.recordings or sources.cameras or (watch and not files.problems)):
        return fail_on(files.problems + [f"{name}: hidden, and so not read; give it by name" for name in files.hidden])
    for line in sources.unused_settings():
        say(f"warning: {line}")
    tuning.tune_allocator(usable_cores())
    if sources.cameras:
        fail_on(files.problems)
    else:
        tuning.schedule_as_batch()
    cameras, unheard = {camera.name for camera, _ in sources.cameras}, threading.Event()
    stdout = sys.stdout

    def show(record: Record) -> None:
        try:
            if as_json:
                print_json(record, stdout)
            elif (watch or record["source"] in cameras) and record["event"] == "final":
                face = site.output / record["face"]
                time = record["recorded_at"] or f"{record['time']:.1f} s"
                line = f"{time}  {record['source']}  quality {int(record['quality'])}  {face}"
                say(f"{line}  {record.get('name') or ''}".rstrip(), err=False)
        except BrokenPipeError:
            unheard.set()
            stop.set()

    with redirect_stdout(sys.stderr if as_json else stdout):  # Ray prints its own news there
        result = run(sources, None if watch else files, site, stop, show, replace=replace, workers=workers, ray=ray)
    if unheard.is_set():
        raise BrokenPipeError(32, "stdout was closed")  # click ends quietly on it
    status = fail_on(summary.problems(files, result))
    for line in summary.summary(files, result, site.output):
        say(line, err=as_json)
    return status or int(not (cameras or watch) and any(waiting for waiting, _ in result.undelivered.values()))


def _stop_on_signals() -> threading.Event:
    """The first Ctrl-C or SIGTERM asks for an orderly end. A second Ctrl-C ends the process, which is safe too."""
    stop = threading.Event()

    def ask(*_details: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    signal.signal(signal.SIGINT, ask)
    signal.signal(signal.SIGTERM, ask)
    return stop
