"""Train the shipped ranker from a random start. Run `models.ranker.faces` first.

python -m models.ranker.train WORK bestshot/weights/ranker.onnx
"""

from pathlib import Path

import numpy as np

from bestshot.training.faceset import FaceSet
from bestshot.training.fit import Plan, fit, outputs
from bestshot.training.network import export
from models import recipe
from models.quantise import quantise
from models.ranker.faces import load
from models.ranker.targets import SHARES, validate, with_targets


def write_quantised(model: Path, faces: FaceSet) -> None:
    """The first layer has one channel, and is no quicker in integers."""
    rows = np.random.default_rng(0).choice(len(faces), (20, 100), p=faces.weight / faces.weight.sum())
    quantise(model, model.with_stem(f"{model.stem}-int8"), faces.pixels[rows][:, :, None], first_convolution=1)


def main() -> None:
    options = recipe.start(__doc__, steps=27_000)
    faces, utility = with_targets(load(options.work, SHARES))
    plan = Plan(options.steps, device=options.device, head_start=True)
    network = fit(faces, plan, options.work / f"ranker-{options.steps}.npz")
    rows = np.isfinite(utility)
    print(
        "validation:", validate(outputs(network, faces.pixels[rows], "scores")[:, 0], utility[rows], faces.group[rows])
    )
    export(network, options.output, face=True, appearance=True)
    write_quantised(options.output, faces)


if __name__ == "__main__":
    main()
