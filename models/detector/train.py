"""Train the bundled detector from a random start. Run `models.annotate` first.

    python -m models.detector.train WORK bestshot/weights/detector.onnx
"""

import argparse
import logging
from pathlib import Path

import cv2
import numpy as np
import torch

from bestshot.training import loop
from models.detector import batches, scenes
from models.detector.network import DetectorNetwork, detection_loss


def rate(done: float) -> float:
    return 3e-3 * min(0.01 + done / 0.005, 1, (1 - done) / 0.6)


def export(network: DetectorNetwork, path: Path) -> None:
    axes = {0: "batch", 2: "height", 3: "width"}
    loop.export(network, torch.zeros(2, 1, 64, 96), axes, ["map"], {"bestshot.kind": "detector"}, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--steps", type=int, default=80_000)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("bestshot").setLevel(logging.INFO)
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    device = loop.torch_device(options.device)
    network = DetectorNetwork().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    material = scenes.load(options.work)

    def loss(rng: np.random.Generator) -> torch.Tensor:
        pixels, *labels = (torch.from_numpy(array).to(device) for array in batches.batch(material, 32, rng))
        with loop.half_precision(device):
            maps = network(pixels.float())
        return detection_loss(maps, *labels)

    groups = [
        {"params": [p for p in network.parameters() if (p.ndim > 1) == decays], "weight_decay": 0.04 * decays}
        for decays in (True, False)
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    loop.optimise(network, optimiser, loss, rate, options.steps, 0, options.work / "detector.npz")
    export(network, options.output)


if __name__ == "__main__":
    main()
