"""`bestshot check`"""

import statistics
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bestshot.cli.common import (
    NETWORK_SETTINGS,
    PATH,
    SettingsCommand,
    fail_on,
    given,
    json_option,
    print_json,
    say,
    substream_option,
)

if TYPE_CHECKING:
    from bestshot.service.check import Checkup, Stream

_SETTINGS = ("min_face", "rotate", "aspect", "transport", "timeout", "verify_tls", "ca_file", *NETWORK_SETTINGS)
_CODECS = {"h264": "H.264", "hevc": "H.265", "mjpeg": "JPEG"}


@click.command("check", cls=SettingsCommand, settings=_SETTINGS)
@click.argument("source")
@substream_option
@click.option("--config", type=PATH, metavar="FILE", help="Its settings. SOURCE may then be a name in it.")
@click.option(
    "--seconds", type=click.FloatRange(1, 600), default=6, metavar="N", help="How long to watch.  [default: 6]"
)
@json_option
def command(
    source: str, substream: str | None, config: Path | None, seconds: float, as_json: bool, **flags: Any
) -> int:
    """Try a camera or a video for a few seconds: what it sends, its faces, its CPU, and what to change."""
    from bestshot.config.site import load_site
    from bestshot.service.check import check_camera, check_file
    from bestshot.service.sources import gather

    site = load_site(config, given(flags))
    own = {
        kind: {name: entry for name, entry in getattr(site, kind).items() if name == source}
        for kind in ("cameras", "files")
    }
    sources = gather([] if any(own.values()) else [source], site.model_copy(update=own), substream)
    if sources.cameras:
        checkup = check_camera(*sources.cameras[0], seconds)
    else:
        checkup = check_file(sources.paths[0].given[0], sources.paths[0].settings, seconds)
    if as_json:
        print_json(asdict(checkup))
    else:
        say(checkup.source, err=False)
        for label, text in _rows(checkup):
            say(f"  {label:<12}{text}", err=False)
    return fail_on(checkup.problems)


def _rows(checkup: Checkup) -> Iterator[tuple[str, str]]:
    yield "Video", _stream(checkup.stream)
    if checkup.substream:
        yield "Sub-stream", _stream(checkup.substream)
    widths, qualities = [face.width for face in checkup.faces], [face.quality for face in checkup.faces]
    faces = f"{len(widths)} in {checkup.seconds:.0f} s"
    yield "Faces", faces + (f": {_spread(widths)} px wide, quality {_spread(qualities)}" if widths else "")
    cpu = f"{checkup.cores:.0%} of a core, with {'these faces' if widths else 'nobody'} in view"
    if checkup.cores_with_substream is not None:
        cpu += f"; with the sub-stream, {checkup.cores_with_substream:.1%}"
    yield "CPU", cpu
    for advice in checkup.advice or ["none"]:
        yield "Advice", advice[0].upper() + advice[1:]


def _stream(stream: Stream) -> str:
    keys = f"a key frame every {stream.key_interval:.2g} s" if stream.key_interval else "no second key frame"
    parts = [_CODECS.get(stream.codec, stream.codec), "{}×{}".format(*stream.size), f"{stream.frame_rate:g} fps", keys]
    return ", ".join(
        [*parts, f"{stream.bit_rate / 1e6:.2f} Mbit/s"]
        + [f"over {str(stream.transport).upper()}"] * bool(stream.transport)
    )


def _spread(values: list[float]) -> str:
    if len(values) == 1:
        return f"{values[0]:.0f}"
    return f"{min(values):.0f} to {max(values):.0f} (median {statistics.median(values):.0f})"
