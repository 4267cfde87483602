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


@click.command("score", cls=SettingsCommand, settings=NETWORK_SETTINGS)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@cropped_option
@json_option
def command(paths: tuple[str, ...], cropped: bool, as_json: bool, **flags: Any) -> int:
    """Score the largest face in each image, from 0 to 100.

    A PATH is an image, or a folder that is searched recursively.
    """
    from bestshot.config.settings import Settings
    from bestshot.core.errors import SourceError
    from bestshot.core.progress import progress
    from bestshot.pipeline.models import load_models
    from bestshot.quality.stills import score_files
    from bestshot.video.images import find_images

    models = load_models(Settings.checked(given(flags)))
    problems: list[str] = []
    images = find_images(paths, problems)
    status = fail_on(problems)
    results = score_files(models.finder, models.ranker, map(Path, progress(images, "scoring", "image")), cropped)
    for path, result in zip(images, results, strict=True):
        if isinstance(result, SourceError):
            status = fail_on([str(result)])
        elif result is None:
            say(f"{path}: no face found (--cropped scores it all the same)")
            if as_json:
                print_json({"path": path, "quality": None, "attributes": None, "box": None})
        else:
            quality, attributes = result.assessment.quality, result.assessment.attributes
            if as_json:
                box = result.face.box_xywh[0].round(1).tolist()
                print_json({"path": path, "quality": quality, "attributes": attributes, "box": box})
            else:
                say(f"{quality:5.1f}  {_WHY.format_map(attributes)}  {path}", err=False)
    return status
