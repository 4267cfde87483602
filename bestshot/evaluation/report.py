"""A page of the tracks that a scorer got wrong."""

from collections.abc import Iterator
from pathlib import Path

from bestshot.evaluation.dataset import LabelledTrack
from bestshot.evaluation.metrics import GRADES
from bestshot.evaluation.tracks import Evaluation
from bestshot.export.html import figure, thumbnail, write_page


def write_mistakes(evaluation: Evaluation, path: Path) -> None:
    def figures(track: LabelledTrack) -> Iterator[str]:
        for image, grade in sorted(
            zip(track.images, track.grades, strict=True), key=lambda f: -evaluation.scores[f[0]]
        ):
            label = list(GRADES)[grade]
            yield figure(
                thumbnail(image, []),
                f"{evaluation.scores[image]:.4g}",
                [f"labelled {label}"] * (label != "normal"),
                label,
            )

    wrong = [(t, o) for t, o in zip(evaluation.tracks, evaluation.outcomes, strict=True) if not (o.best and o.worst)]
    wrong.sort(key=lambda judged: (judged[1].best, judged[1].right_pairs / max(judged[1].pairs, 1)))
    metrics = ", ".join(
        f"{name.replace('_', ' ')} {estimate.value:.3f}" for name, estimate in evaluation.metrics.items()
    )
    write_page(
        path,
        f"{len(wrong)} of {len(evaluation.tracks)} tracks went wrong",
        f"{metrics.capitalize()}. The highest score comes first. Green is labelled best, and red worst.",
        (
            (
                f"{track.name}: wrong {' and '.join(['best'] * (not o.best) + ['worst'] * (not o.worst))} shot",
                figures(track),
            )
            for track, o in wrong
        ),
    )
