"""`bestshot people`"""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bestshot.cli.common import PATH, PEOPLE_SETTINGS, SettingsCommand, fail_on, given, json_option, print_json, say
from bestshot.core.text import counted

if TYPE_CHECKING:
    from bestshot.store.store import Store

_LISTED = 50


@click.command("people", cls=SettingsCommand, settings=("known", *PEOPLE_SETTINGS))
@click.argument("folder", metavar="DIR", type=PATH)
@click.option(
    "--forget", is_flag=True, help="Remove every embedding, group and name, also those given by hand. The shots stay."
)
@click.option("--regroup", is_flag=True, help="Group afresh, but keep what was named, merged or split by hand.")
@json_option
def command(folder: Path, forget: bool, regroup: bool, as_json: bool, **flags: Any) -> int:
    """Group the visits stored in DIR into people, from their crops.

    This stores an embedding of each visit, which is biometric data.
    """
    from bestshot.config.settings import Settings
    from bestshot.config.unused import unused
    from bestshot.store.faces import StoredFaces
    from bestshot.store.store import Store

    if forget and (regroup or given(flags)):
        raise click.UsageError("--forget takes no other setting.")
    settings = Settings.checked(given(flags) | {"people": True})
    for line in unused([(settings, {"store"})]):
        say(f"warning: {line}")
    with Store(folder) as store:
        if forget:
            say(f"Removed {counted(store.people.forget(), 'embedding')}, and every group and name", err=as_json)
            return 0
        faces = StoredFaces(store, settings)
        if regroup:
            faces.regroup()
        else:
            faces.identify(store.shots.ids())
        _list(store, as_json)
    return fail_on(faces.problems)


def _list(store: Store, as_json: bool) -> None:
    """Those with the most visits first."""
    visits, names, best = defaultdict(list), defaultdict[str, set[str]](set), dict[str, tuple[float, str]]()
    for record in store.shots.records():
        if person := record.get("person"):
            visits[person].append(record["id"])
            names[person].update(filter(None, [record.get("name")]))
            best[person] = max(best.get(person, (-1, "")), (record["quality"], record["face"]))
    for rank, person in enumerate(sorted(visits, key=lambda person: -len(visits[person]))):
        face, named = best[person][1], sorted(names[person])
        if as_json:
            print_json({"person": person, "names": named, "visits": visits[person], "face": face})
        elif rank < _LISTED:
            line = f"{counted(len(visits[person]), 'visit'):>10}  {person}  {store.folder / face}"
            say(f"{line}  {' or '.join(named)}".rstrip(), err=False)
    total = f"{counted(sum(map(len, visits.values())), 'visit')} by {counted(len(visits), 'person', 'people')}"
    say(total + "; --json lists them all" * (len(visits) > _LISTED and not as_json), err=as_json)
