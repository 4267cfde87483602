"""`bestshot train`"""

from pathlib import Path
from typing import Any

import click

from bestshot.cli.common import FINDING_SETTINGS, PATH, SettingsCommand, cropped_option, given, say


@click.command("train", cls=SettingsCommand, settings=FINDING_SETTINGS)
@click.option("--pairs", type=PATH, metavar="CSV", help="Face crops in pairs: better,worse.")
@click.option("--tracks", type=PATH, metavar="DIR", help="A track data set or its zip, as bestshot eval reads.")
@click.option("--identities", type=PATH, metavar="DIR", help="A folder of images for each person; needs --recogniser.")
@click.option("--footage", type=PATH, metavar="PATH", help="Unlabelled video; needs --recogniser.")
@click.option(
    "--recogniser", type=PATH, metavar="ONNX", help="An ArcFace-style model that labels faces and sets margins."
)
@cropped_option
@click.option("-o", "--output", type=PATH, metavar="FILE", required=True, help="The ONNX file to write.")
@click.option("--from-scratch", is_flag=True, help="Start from random weights, not from the shipped ranker.")
@click.option("--start", type=PATH, metavar="ONNX", help="Fine-tune this ranker in place of the shipped one.")
@click.option(
    "--steps", type=click.IntRange(1), metavar="N", help="Batches of 128 faces.  [default: 600, or 10000 from scratch]"
)
@click.option("--seed", type=click.IntRange(0), metavar="N", default=0, show_default=True)
def command(
    recogniser: Path | None,
    cropped: bool,
    output: Path,
    from_scratch: bool,
    start: Path | None,
    steps: int | None,
    seed: int,
    **flags: Any,
) -> None:
    """Train a ranker on your own data, for run --model.

    An interrupted run goes on from its checkpoint when the same command is given again.
    """
    data = given({kind: flags.pop(kind) for kind in ("pairs", "tracks", "identities", "footage")})
    if len(data) != 1:
        raise click.UsageError("Give one of --pairs, --tracks, --identities and --footage.")
    ((kind, path),) = data.items()
    if kind in ("identities", "footage") and not recogniser:
        raise click.UsageError(f"--{kind} needs --recogniser, which labels the faces.")
    if from_scratch and start:
        raise click.UsageError("Give --from-scratch or --start, not both.")

    from bestshot.config.settings import Settings
    from bestshot.core.errors import require
    from bestshot.core.files import check_writable
    from bestshot.identity.recogniser import ArcFace
    from bestshot.inference.manifest import bundled
    from bestshot.quality.ranker import Ranker

    settings = Settings.checked(given(flags))
    for module in ("torch", "onnxscript", "pytorch_optimizer"):
        require(module, "train")

    from bestshot.training.collect import Collector
    from bestshot.training.fit import Plan
    from bestshot.training.job import train
    from bestshot.training.loop import torch_device

    torch_device(settings.device)
    Ranker(start, weight_set=settings.weights)
    check_writable(output)
    # Faces are prepared on the CPU, so that training on a GPU needs only PyTorch to have one.
    collector = Collector(settings.changed({"device": "cpu"}), ArcFace(recogniser) if recogniser else None, seed)
    try:
        faces = collector.identities(path, cropped) if kind == "identities" else getattr(collector, kind)(path)
    finally:
        for problem in collector.problems:
            say(f"left out: {problem}")
    say(f"Training on {faces.original.sum():,} faces; {len(collector.problems):,} images or pairs were left out")
    if from_scratch:
        plan = Plan(steps or 10_000, seed, settings.device, head_start=True)
    else:
        plan = Plan(steps or 600, seed, settings.device, start or bundled("ranker", settings.weights).path())
    train(faces, plan, output)
    say(f"Wrote {output}. Use it with: bestshot run --model {output} SOURCE", err=False)
