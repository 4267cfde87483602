"""`bestshot eval`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bestshot.cli.common import (
    NETWORK_SETTINGS,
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
    from bestshot.config.settings import Settings

_VIDEO_SETTINGS = ("min_face", "follow_rate", "scan_rate", "max_gap", "agility", "min_quality", "fps", "detections")


@click.command("eval", cls=SettingsCommand, settings=(*NETWORK_SETTINGS, *_VIDEO_SETTINGS))
@click.argument("dataset", type=PATH)
@json_option
@click.option("--truth", type=PATH, metavar="FILE", help="Measure a video against this MOTChallenge ground truth.")
@click.option("--config", type=PATH, metavar="FILE", help="With --truth: settings, as YAML.")
@click.option("--scores", type=PATH, metavar="CSV", help="Judge these scores (image,score) in place of the ranker's.")
@click.option("--html", type=PATH, metavar="FILE", help="Write a page that shows the tracks that went wrong.")
@click.option("--discard", type=PATH, metavar="ONNX", help="Measure what this recogniser gains as the worst images go.")
@click.option("--plot", type=PATH, metavar="FILE", callback=picture_file, help="With --discard: draw the curve.")
@cropped_option
def command(
    dataset: Path,
    as_json: bool,
    truth: Path | None,
    config: Path | None,
    scores: Path | None,
    html: Path | None,
    discard: Path | None,
    plot: Path | None,
    cropped: bool,
    **flags: Any,
) -> int:
    """Measure a ranker on labelled tracks, or the whole pipeline on a video.

    DATASET is a folder or a zip with labels.csv (track,image,label), whose images are face crops. With --discard, it is
    a folder of images for each person. With --truth, it is a video or a folder of frames.
    """
    from bestshot.config.settings import Settings
    from bestshot.evaluation.dataset import is_zip, unpacked

    if truth:
        if scores or html or discard or plot or cropped:
            raise click.UsageError("--truth goes without --scores, --html, --discard, --plot and --cropped.")
        return _video(dataset, truth, config, given(flags), as_json)
    if stray := given({"config": config} | {name: flags[name] for name in _VIDEO_SETTINGS}):
        raise click.UsageError(f"--{next(iter(stray)).replace('_', '-')} has no effect without --truth.")
    if dataset.is_file() and (discard or not is_zip(dataset)):
        raise click.UsageError(f"{dataset} is a file. Give a data set's folder or zip, or a video with --truth.")
    settings = Settings.checked(given(flags))
    if (discard and (scores or html)) or (plot and not discard):
        raise click.UsageError("--plot goes with --discard; --scores and --html go without it.")
    if scores and given(flags):
        raise click.UsageError(f"--{next(iter(given(flags))).replace('_', '-')} has no effect with --scores.")
    if discard:
        return _discard(dataset, settings, discard, cropped, plot, as_json)
    with unpacked(dataset) as folder:
        _tracks(folder, settings, scores, html, as_json)
    return 0


def _video(video: Path, truth: Path, config: Path | None, flags: dict[str, Any], as_json: bool) -> int:
    from bestshot.config.site import load_site, only_settings
    from bestshot.evaluation.visits import measure_video

    verdict, problems = measure_video(video, truth, only_settings(load_site(config, flags)))
    record = verdict.record()
    if as_json:
        print_json(record)
        return fail_on(problems)
    say(f"{record['people']:,} people in {record['visits']:,} visits; {record['shots']:,} shots", err=False)
    details = {
        "missed": [f"person {v.person} in frames {v.first_frame + 1} to {v.last_frame + 1}" for v in verdict.missed],
        "merged": [f"people {' and '.join(map(str, people))}" for people in verdict.merged.values()],
        "doubled": [f"person {person}" for person in verdict.doubled.values()],
        "unmatched": [f"frame {frame + 1}" for frame in verdict.unmatched.values()],
    }
    for name, cases in details.items():
        say(
            f"{name.title():<10} {len(cases):>5,}  {'; '.join(cases[:10])}{'; …' * (len(cases) > 10)}".rstrip(),
            err=False,
        )
    return fail_on(problems)


def _tracks(dataset: Path, settings: Settings, scores: Path | None, html: Path | None, as_json: bool) -> None:
    from bestshot.evaluation.dataset import read_scores, read_tracks
    from bestshot.evaluation.report import write_mistakes
    from bestshot.evaluation.tracks import evaluate, score_crops
    from bestshot.pipeline.models import load_models

    tracks = read_tracks(dataset)
    if scores:
        evaluation, weights = evaluate(tracks, read_scores(scores, dataset, tracks)), None
    else:
        models = load_models(settings)
        images = list(dict.fromkeys(image for track in tracks for image in track.images))
        evaluation, weights = evaluate(tracks, score_crops(models, images)), models.weights
    record = evaluation.record()
    if as_json:
        print_json(record | {"weights": weights})
    else:
        say(
            f"{record['tracks']:,} tracks, {record['pairs']:,} pairs; 95% intervals by {record['resampled_by']}",
            err=False,
        )
        for name, estimate in evaluation.metrics.items():
            title = name.replace("_", " ").title()
            say(f"{title:<20} {estimate.value:.3f}  ({estimate.low:.3f} to {estimate.high:.3f})", err=False)
    for label in ("best", "worst"):
        if names := record[f"tracks_without_{label}"]:
            say(f"{len(names)} tracks have no {label} frame, and count as wrong: {', '.join(names[:10])}")
    if html:
        write_mistakes(evaluation, html)


def _discard(folder: Path, settings: Settings, model: Path, cropped: bool, plot: Path | None, as_json: bool) -> int:
    import numpy as np

    from bestshot.evaluation import discard
    from bestshot.evaluation.identities import identity_images, named_faces
    from bestshot.identity.recogniser import ArcFace
    from bestshot.pipeline.models import load_models

    models, recogniser = load_models(settings), ArcFace(model, settings.device)
    problems: list[str] = []
    faces = named_faces(models, identity_images(folder, problems), cropped, problems)
    rows = [(recogniser(face.aligned), face.person, face.scored.assessment.quality) for face in faces]
    status = fail_on(problems)
    embeddings, people, quality = (np.array([row[column] for row in rows]) for column in range(3))
    comparisons = discard.Comparisons(embeddings, people)
    curve = comparisons.curve(quality)
    if as_json:
        weights = models.weights | {"people": recogniser.weights.label}
        counts = {
            "images": len(rows),
            "genuine_pairs": comparisons.genuine_pairs,
            "impostor_pairs": comparisons.impostor_pairs,
        }
        points = {"removed": discard.REMOVED.round(2).tolist(), "verification_rate": curve.verification_rate.tolist()}
        print_json(counts | points | {"error_versus_discard_area": curve.area, "weights": weights})
    else:
        for share, rate in zip(discard.REMOVED[::5], curve.verification_rate[::5], strict=True):
            say(f"{share:4.0%} removed: verification rate {rate:.4f}", err=False)
        say(f"Error-versus-discard area {curve.area:.5f}", err=False)
    if plot:
        discard.plot({"bestshot": curve}, plot)
    return status
