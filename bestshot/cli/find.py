"""`bestshot find`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bestshot.cli.common import PATH, PEOPLE_SETTINGS, SettingsCommand, fail_on, given, json_option, print_json, say
from bestshot.core.errors import SourceError

if TYPE_CHECKING:
    from bestshot.store.faces import Likeness


@click.command("find", cls=SettingsCommand, settings=PEOPLE_SETTINGS)
@click.argument("folder", metavar="DIR", type=PATH)
@click.argument("photos", metavar="PHOTO...", nargs=-1, required=True)
@click.option("--top", type=click.IntRange(1), metavar="N", default=10, show_default=True, help="Visits to list.")
@json_option
def command(folder: Path, photos: tuple[str, ...], top: int, as_json: bool, **flags: Any) -> int:
    """List the visits in DIR that are most like the face in each PHOTO. Nothing is stored."""
    import numpy as np

    from bestshot.config.settings import Settings
    from bestshot.config.unused import unused
    from bestshot.store.faces import StoredFaces
    from bestshot.store.store import Store
    from bestshot.video.images import find_images, read_image

    settings, queries, problems = Settings.checked(given(flags) | {"people": True}), {}, list[str]()
    for line in unused([(settings, {"store"})]):
        say(f"warning: {line}")
    with Store(folder) as store:
        faces = StoredFaces(store, settings)
        for photo in find_images(photos, problems):
            try:
                queries[photo], which = faces.query(read_image(Path(photo)), photo)
                if which:
                    say(which)
            except SourceError as error:
                problems.append(str(error))
        results = faces.search(np.array(list(queries.values())), top) if queries else []
    for photo, found in zip(queries, results, strict=True):
        if as_json:
            for each in found:
                print_json(
                    {**each.shot.record, "query": photo, "similarity": round(each.similarity, 4), "match": each.match}
                )
        else:
            _show(photo, found, folder)
    return fail_on(problems + faces.problems)


def _show(photo: str, found: list[Likeness], folder: Path) -> None:
    from bestshot.export.captions import when

    matches = sum(each.match for each in found)
    verdict = (
        "the store has no shots" if not found else f"{matches} of these match" if matches else "none of these matches"
    )
    say(f"{photo}: {verdict}", err=False)
    for each in found:
        record, mark = each.shot.record, "match" if each.match else ""
        line = f"  {each.similarity:5.2f} {mark:5}  {record['source']}  {when(each.shot)}  {folder / record['face']}"
        say(f"{line}  {record.get('name') or ''}".rstrip(), err=False)
