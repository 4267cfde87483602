"""`bestshot score`"""

from pathlib import Path
from typing import Any

import click

from bestshot.cli.common import (
    NETWORK_SETTINGS,
    SettingsCommand,
    cropped_option,
    fail_on,
    given,
    json_option,
    print_json,
    say,
)

_WHY = "yaw {yaw:+3.0f}°  pitch {pitch:+3.0f}°  sharp {sharpness:3.0f}  light {light:3.0f}  hidden {occlusion:3.0f}%"


@click.command("score", cls=SettingsCommand, settings=(*NETWORK_SETTINGS, "recogniser"))
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@cropped_option
@click.option("--embedding", is_flag=True, help="Give each face's embedding too. It implies --json.")
@json_option
def command(paths: tuple[str, ...], cropped: bool, embedding: bool, as_json: bool, **flags: Any) -> int:
    """Score the largest face in each image, from 0 to 100.

    A PATH is an image, or a folder that is searched recursively.
    """
    from bestshot.config.settings import Settings
    from bestshot.core.cores import on_every_core
    from bestshot.core.errors import SourceError
    from bestshot.core.progress import progress
    from bestshot.pipeline.models import load_models
    from bestshot.pipeline.photos import Face, describe
    from bestshot.video.images import find_images, read_image

    if flags["recogniser"] and not embedding:
        raise click.UsageError("--recogniser has no effect without --embedding.")
    models, problems = load_models(Settings.checked(given(flags))), list[str]()
    images = find_images(paths, problems)
    status = fail_on(problems)

    def scored(path: str) -> Face | None:
        return describe(read_image(Path(path)), models, cropped, embedding)

    for path, face in zip(progress(images, "scoring", "image"), on_every_core(scored, images), strict=True):
        if isinstance(face, SourceError):
            status = fail_on([str(face)])
            continue
        if face is None:
            say(f"{path}: no face found (--cropped scores it all the same)")
        if as_json or embedding:
            nothing = dict.fromkeys(["quality", "attributes", "box"] + ["embedding"] * embedding)
            print_json({"path": path} | (face.record() if face else nothing))
        elif face:
            say(f"{face.quality:5.1f}  {_WHY.format_map(face.attributes)}  {path}", err=False)
    return status
