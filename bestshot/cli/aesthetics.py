"""`bestshot aesthetics`"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bestshot.cli.common import (
    PATH,
    SettingsCommand,
    cropped_option,
    fail_on,
    given,
    json_option,
    picture_file,
    print_json,
    say,
)

if TYPE_CHECKING:
    from bestshot.aesthetics.extractors import Recorded
    from bestshot.aesthetics.ratings import Portraits, Rated
    from bestshot.config.settings import ModelSettings

_REGRESSIONS = ["norm-in-norm", "smooth-l1", "ranking"]
_faceless_option = click.option("--keep-faceless", is_flag=True, help="Use the whole image where no face is found.")


@click.group("aesthetics")
def command() -> None:
    """Learn a taste in portraits from ratings, for run --rank-by."""


def _rating_options(function: Callable[..., Any]) -> Callable[..., Any]:
    options = [
        click.argument("ratings", metavar="RATINGS.csv", type=PATH),
        cropped_option,
        _faceless_option,
        click.option(
            "--region",
            type=click.Choice(["face", "whole"]),
            default="face",
            show_default=True,
            help="Where the quality and aesthetics features come from.",
        ),
        *(
            click.option(f"--{role}-model", type=PATH, metavar="ONNX", help=f"Your own extractor of {role} features.")
            for role in ("quality", "aesthetics", "attributes")
        ),
        click.option("--cache/--no-cache", default=True, show_default=True, help="Keep features in ~/.cache/bestshot."),
        click.option("--seed", type=click.IntRange(0, 2**31), metavar="N", default=0, show_default=True),
    ]
    for option in reversed(options):
        function = option(function)
    return function


def _settings(weights: str | None) -> ModelSettings:
    from bestshot.config.settings import ModelSettings

    return ModelSettings.checked(given({"weights": weights}))


def _portraits(settings: ModelSettings, cropped: bool, keep_faceless: bool) -> Portraits:
    from bestshot.aesthetics.ratings import Portraits
    from bestshot.detection.choose import load_detector
    from bestshot.detection.finder import Finder

    return Portraits(Finder(load_detector(settings.detector_in_use)), cropped, keep_faceless)


def _read(table: Path, options: dict[str, Any]) -> tuple[Rated, list[Recorded], int]:
    """The rated features, the extractors, and the exit status so far."""
    from bestshot.aesthetics.extractors import ROLES, Extractor, Recorded
    from bestshot.aesthetics.ratings import Faceless, read_ratings
    from bestshot.core.errors import SourceError, require

    for module in ("pymoo", "sklearn"):
        require(module, "aesthetics")
    recorded = [Recorded.of(role, options[f"{role}_model"]) for role in ROLES]
    settings = _settings(options["weights"])
    for each in recorded:
        each.check_terms(settings.weights)
    portraits = _portraits(settings, options["cropped"], options["keep_faceless"])
    left_out: list[SourceError] = []
    try:
        rated = read_ratings(
            table, portraits, list(map(Extractor, recorded)), options["region"], options["cache"], left_out
        )
    finally:
        for error in left_out:
            say(f"left out: {error}")
        faceless = sum(isinstance(error, Faceless) for error in left_out)
        if left_out:
            hint = " (--keep-faceless or --cropped keeps them)" * bool(faceless)
            say(f"{table}: {len(left_out) - faceless} images missing or unreadable, {faceless} with no face{hint}")
    return rated, recorded, int(len(left_out) > faceless)


@command.command(cls=SettingsCommand, settings=["weights"])
@_rating_options
@click.option("-o", "--output", type=PATH, metavar="FILE", required=True, help="The scorer to write.")
@click.option(
    "--fitness",
    type=click.Choice([*_REGRESSIONS, "hinge"]),
    help="What the genetic algorithm minimises.  [default: norm-in-norm, or hinge for two ratings]",
)
def fit(ratings: Path, output: Path, fitness: str | None, **options: Any) -> int:
    """Fit a scorer to a table of image,score."""
    from bestshot.core.files import check_writable

    check_writable(output)
    rated, extractors, status = _read(ratings, options)

    from bestshot.aesthetics.fitting import fit_scorer

    scorer, contest = fit_scorer(rated, extractors, options["region"], fitness, options["seed"])
    scorer.save(output)
    kept = f"{sum(map(bool, scorer.weights)):,} of {len(scorer.weights):,} features"
    say(f"Fitted {len(rated.scores):,} ratings with {kept}", err=False)
    if contest:
        figures = (
            f"{contest.measure} {contest.svm:.3f} for the SVM, and {contest.genetic:.3f} for the genetic algorithm"
        )
        say(
            f"Kept the {'genetic algorithm' if contest.genetic_wins else 'SVM'}. On held-out ratings: {figures}",
            err=False,
        )
    else:
        say("Kept the SVM, as too few ratings of one class could be held out to compare the two methods", err=False)
    say(f"Wrote {output}. Use it with: bestshot run --rank-by {output} SOURCE", err=False)
    return status


@command.command(cls=SettingsCommand, settings=["weights"])
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--model", type=PATH, metavar="FILE", required=True, help="A scorer from bestshot aesthetics fit.")
@cropped_option
@_faceless_option
@json_option
def score(
    paths: tuple[str, ...], model: Path, cropped: bool, keep_faceless: bool, as_json: bool, weights: str | None
) -> int:
    """Score images, or folders of them, on the ratings' scale."""
    from bestshot.aesthetics.ratings import Faceless
    from bestshot.aesthetics.scorer import Scorer
    from bestshot.core.errors import SourceError
    from bestshot.core.progress import progress
    from bestshot.video.images import find_images

    settings = _settings(weights)
    taste = Scorer.load(model).for_faces(weight_set=settings.weights)
    portraits = _portraits(settings, cropped, keep_faceless)
    problems: list[str] = []
    images = find_images(paths, problems)
    status = fail_on(problems)
    for path in progress(images, "scoring", "image"):
        value = None
        try:
            value = taste(*portraits.read(Path(path)))
        except Faceless as error:
            say(f"{error} (--keep-faceless scores it all the same)")
        except SourceError as error:
            status = fail_on([str(error)])
            continue
        if as_json:
            print_json({"path": path, "score": value})
        elif value is not None:
            say(f"{value:8.3f}  {path}", err=False)
    return status


@command.command("eval", cls=SettingsCommand, settings=["weights"])
@_rating_options
@json_option
@click.option("--fitness", type=click.Choice([*_REGRESSIONS, "all"]), default="norm-in-norm", show_default=True)
@click.option(
    "--rounds", type=click.IntRange(1, 100), metavar="N", default=10, show_default=True, help="Rounds of ten folds."
)
@click.option("--ablation", is_flag=True, help="Also try the SVM on each extractor and each pair of them.")
@click.option("--test-on", type=PATH, metavar="CSV", help="Fit on all of RATINGS.csv, and test on these ratings.")
@click.option(
    "--plot", type=PATH, metavar="FILE", callback=picture_file, help="Draw the predictions against the ratings."
)
def evaluate(
    ratings: Path,
    as_json: bool,
    fitness: str,
    rounds: int,
    ablation: bool,
    test_on: Path | None,
    plot: Path | None,
    **options: Any,
) -> int:
    """Cross-validate the genetic algorithm against the SVM.

    If the table has a person column, no person is in both a training and a test fold.
    """
    from bestshot.core.files import check_writable

    if plot:
        check_writable(plot)
    rated, _, status = _read(ratings, options)

    from bestshot.aesthetics import protocol
    from bestshot.aesthetics.learning import is_binary

    methods = protocol.methods(is_binary(rated.scores), _REGRESSIONS if fitness == "all" else [fitness], ablation)
    if test_on:
        test, _, test_status = _read(test_on, options)
        results, status = protocol.across(rated, test, methods, options["seed"]), status or test_status
    else:
        results = protocol.cross_validate(rated, methods, rounds, options["seed"])
    for record in (result.record() for result in results):
        if as_json:
            print_json(record)
        else:
            figures = "  ".join(f"{name.upper():>5} {record[name]:.3f}" for name in record["spread"])
            title = f"{record['method']} {record['fitness'] or ''}"
            say(
                f"{title:<16}{figures}  {record['features']:>6,} features of {', '.join(record['extractors'])}",
                err=False,
            )
    if plot:
        protocol.scatter(results[-1], plot)
    return status
