"""Train a shipped ranker from a random start. Run `models.ranker.faces` first.

python -m models.ranker.train WORK bestshot/weights/ranker.onnx
python -m models.ranker.train WORK bestshot/weights/open-ranker.onnx --open
"""

from pathlib import Path

import numpy as np

from bestshot.training.faceset import FaceSet
from bestshot.training.fit import Plan, fit, outputs
from bestshot.training.network import export
from models import recipe
from models.quantise import quantise
from models.ranker.faces import load
from models.ranker.open_targets import with_open_targets
from models.ranker.targets import SHARES, validate, with_targets


def write_quantised(model: Path, faces: FaceSet) -> None:
    """The first layer has one channel, and is no quicker in integers."""
    rows = np.random.default_rng(0).choice(len(faces), (20, 100), p=faces.weight / faces.weight.sum())
    quantise(model, model.with_stem(f"{model.stem}-int8"), faces.pixels[rows][:, :, None], first_convolution=1)


def main() -> None:
    parser = recipe.parser(__doc__, steps=27_000)
    parser.add_argument("--open", action="store_true", help="learn from FairFace alone")
    options = parser.parse_args()
    if options.open:
        faces, utility = with_open_targets(load(options.work, ["fairface"])), None
    else:
        faces, utility = with_targets(load(options.work, SHARES))
    plan = Plan(options.steps, device=options.device, head_start=True)
    network = fit(faces, plan, options.work / f"{options.output.stem}-{options.steps}.npz")
    if utility is not None:
        rows = np.isfinite(utility)
        scores = outputs(network, faces.pixels[rows], "scores")[:, 0]
        print("validation:", validate(scores, utility[rows], faces.group[rows]))
    # FairFace has too few profiles to teach what is no face, and a mistake there would lose a person.
    export(network, options.output, face=not options.open, appearance=True)
    write_quantised(options.output, faces)


if __name__ == "__main__":
    main()
