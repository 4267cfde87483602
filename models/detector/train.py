"""Train the bundled detector from a random start. Run `models.annotate` first.

python -m models.detector.train WORK bestshot/weights/detector.onnx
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
from models.detector import batches, scenes, stem
from models.detector.network import DetectorNetwork, detection_loss
from models.quantise import quantise


def rate(done: float) -> float:
    return 0.008 * min(0.01 + done / 0.003, 1 - done)


def find_mistakes(
    network: DetectorNetwork, labelled: list[scenes.Scene], rng: np.random.Generator
) -> list[batches.Aim]:
    """The false alarms and the doubted faces in scenes where people have labelled every face."""
    mistakes = []
    network.eval()
    for scene in labelled:
        scale = 2 ** rng.uniform(-2.2, -0.8)
        image = cv2.resize(scene.pyramid[0], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        pixels = torch.from_numpy(padded(image[None], 16)[:, None]).to(network.head.weight)
        with torch.no_grad(), loop.half_precision(pixels.device):
            found = decode(network(pixels).cpu().numpy(), 0.25)[0].distinct().placed(1 / scale)
        truth = scene.faces.box_xywh
        overlap = iou(found.box_xywh, truth)
        false = found.box_xywh[overlap.max(axis=1, initial=0) < 0.1][:4]
        doubted = (found.confidence[:, None] * (overlap > 0.4)).max(axis=0, initial=0) < 0.5
        missed = truth[doubted & (scene.faces.confidence > 0) & (truth[:, 2] * scale > 14) & (truth[:, 2] * scale < 80)]
        mistakes += [batches.Aim(scene, centre, scale) for centre in centres(np.concatenate([false, missed[:4]]))]
    network.train()
    return mistakes


def export(network: DetectorNetwork, path: Path) -> None:
    axes = {0: "batch", 2: "height", 3: "width"}
    loop.export(network, torch.zeros(2, 1, 64, 96), axes, ["map"], {"bestshot.kind": "detector"}, path)


def main() -> None:
    options = recipe.start(__doc__, steps=58_000)
    torch.manual_seed(0)
    device = loop.torch_device(options.device)
    network = DetectorNetwork().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    material = scenes.load(options.work)
    mistakes: deque[list[batches.Aim]] = deque(maxlen=3)
    calls = count(1)

    def loss(rng: np.random.Generator) -> torch.Tensor:
        if next(calls) % 3000 == 0:
            mistakes.append(find_mistakes(network, material["wider"] + material["empty"], rng))
        batch = batches.batch(material, list(chain(*mistakes)), 32, rng)
        pixels, *labels = (torch.from_numpy(array).to(device) for array in batch)
        with loop.half_precision(device):
            maps = network(pixels.float())
        return detection_loss(maps, *labels)

    optimiser = loop.muon(network, weight_decay=0.02)
    loop.optimise(network, optimiser, loss, rate, options.steps, 0, options.work / "detector.npz")
    export(network, options.output)
    samples = (batches.batch(material, [], 16, np.random.default_rng(n))[0] for n in range(8))
    quantise(options.output, options.output, samples)
    stem.read_bytes(options.output)


if __name__ == "__main__":
    main()
