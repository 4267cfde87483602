"""Train the detector, and write its weights in half precision.

python -m models.detector.train WORK models/detector/weights.npz

Run `models.annotate` and `models.detector.label` first.
"""

from collections import deque
from itertools import chain, count
from pathlib import Path

import cv2
import numpy as np
import torch

from bestshot.core.boxes import centres, iou
from bestshot.core.pixels import padded
from bestshot.detection.builtin import decode
from bestshot.training import loop
from models import recipe
from models.detector import batches, scenes
from models.detector.network import DetectorNetwork, detection_loss

_MINED_EVERY = 3000


def find_mistakes(
    network: DetectorNetwork, labelled: list[scenes.Scene], rng: np.random.Generator
) -> list[batches.Aim]:
    """The false alarms and the doubted faces in scenes where every face is labelled."""
    mistakes = []
    network.eval()
    for scene in labelled:
        scale = min(2 ** rng.uniform(-2.2, -0.8) * 1024 / max(scene.pyramid[0].shape), 1.2)
        image = cv2.resize(scene.pyramid[0], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        pixels = torch.from_numpy(padded(image[None], 16)[:, None]).to(network.head.weight)
        with torch.no_grad(), loop.half_precision(pixels.device):
            found = decode(network(pixels).cpu().numpy(), 0.25)[0].distinct().placed(1 / scale)
        truth = scene.faces.box_xywh
        overlap = iou(found.box_xywh, truth)
        false = found.box_xywh[overlap.max(axis=1, initial=0) < 0.1][:4]
        doubted = (found.confidence[:, None] * (overlap > 0.4)).max(axis=0, initial=0) < 0.5
        missed = truth[
            doubted & (scene.faces.confidence >= scenes.SURE) & (truth[:, 2] * scale > 14) & (truth[:, 2] * scale < 80)
        ]
        mistakes += [batches.Aim(scene, centre, scale) for centre in centres(np.concatenate([false, missed[:4]]))]
    network.train()
    return mistakes


def main() -> None:
    parser = recipe.parser(__doc__, steps=100_000)
    parser.add_argument("--rate", type=float, default=0.008)
    parser.add_argument("--start", type=Path, help="weights to go on from")
    options = parser.parse_args()
    torch.manual_seed(0)
    device = loop.torch_device(options.device)
    network = DetectorNetwork().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if options.start:
        loop.restore(options.start, network)
    material = scenes.load(options.work)
    mistakes: deque[list[batches.Aim]] = deque(maxlen=3)
    calls = count(_MINED_EVERY - 300 if options.start else 1)

    def loss(rng: np.random.Generator) -> torch.Tensor:
        if next(calls) % _MINED_EVERY == 0:
            photos = [material["fddb"][row] for row in rng.integers(len(material["fddb"]), size=2500)]
            mistakes.append(
                find_mistakes(network, material["wider"] + material["cctv"] + material["empty"] + photos, rng)
            )
        batch = batches.batch(material, list(chain(*mistakes)), 32, rng)
        pixels, *labels = (torch.from_numpy(array).to(device) for array in batch)
        with loop.half_precision(device):
            maps = network(pixels.float())
        return detection_loss(maps, *labels)

    def rate(done: float) -> float:
        return float(options.rate * min(0.01 + done * options.steps / 200, 1 - done))

    checkpoint = options.work / f"detector-{options.output.stem}-{options.steps}.npz"
    loop.optimise(network, loop.muon(network, weight_decay=0.02), loss, rate, options.steps, options.steps, checkpoint)
    loop.save_weights(options.output, network)


if __name__ == "__main__":
    main()
