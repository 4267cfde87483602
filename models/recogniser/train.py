"""Distil the recogniser, and write its weights in half precision. Run `models.recogniser.faces` first.

python -m models.recogniser.train WORK models/recogniser/weights.npz
"""

from pathlib import Path

import numpy as np
import torch

from bestshot.training import loop
from models import recipe, sets
from models.recogniser.lessons import SHARES, Lessons
from models.recogniser.network import DIMENSIONS, RecogniserNetwork, distillation_loss
from models.recogniser.teacher import Teacher

_OTHERS = 4096
"""A batch alone seldom holds a lookalike, and those are what the network must learn to tell apart."""


def main() -> None:
    parser = recipe.parser(__doc__, steps=30_000)
    parser.add_argument("--batch", type=int, default=2048)
    parser.add_argument("--made-up", type=float, default=0.8, help="the share of faces that are blends")
    parser.add_argument("--rate", type=float, default=0.01)
    parser.add_argument("--start", type=Path, help="weights to go on from")
    parser.add_argument("--open", action="store_true", help="learn from FairFace alone")
    options = parser.parse_args()

    torch.manual_seed(0)
    device = loop.torch_device(options.device)
    network, teacher = RecogniserNetwork(), Teacher(sets.shared() / "models" / "mbf_espressif.onnx")
    for module in (network, teacher):
        module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    lessons = Lessons(options.work / "packs", ["fairface"] if options.open else list(SHARES), teacher, device)
    if options.start:
        loop.restore(options.start, network)
    else:
        sample = lessons.embeddings[lessons.rows(100_000)]
        network.centre = sample.mean(0)
        network.axes = torch.linalg.eigh(sample.T.cov().cpu())[1][:, -DIMENSIONS:].flip(1).to(device)
    if device.type == "cuda":
        torch.backends.cudnn.benchmark = True
        network.compile()
        teacher.compile()
    made_up = round(options.batch * options.made_up)

    def loss(rng: np.random.Generator) -> torch.Tensor:
        torch.manual_seed(rng.integers(1 << 62))
        pixels, embeddings, utility = lessons.batch(options.batch - made_up, made_up)
        with loop.half_precision(device):
            outputs = network(pixels)
        others = network.target(lessons.embeddings[lessons.rows(_OTHERS)])
        return distillation_loss(outputs[0], outputs[1], network.target(embeddings), others, utility)

    def rate(done: float) -> float:
        return float(options.rate * min(0.02 + done / 0.01, 1 - done))

    checkpoint = options.work / f"recogniser-{options.output.stem}-{options.steps}.npz"
    loop.optimise(network, loop.muon(network, weight_decay=0.03), loss, rate, options.steps, options.steps, checkpoint)
    loop.save_weights(options.output, network)


if __name__ == "__main__":
    main()
