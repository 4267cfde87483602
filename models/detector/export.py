"""Write trained weights as the 8-bit ONNX file that the package runs.

python -m models.detector.export WORK models/detector/weights.npz bestshot/weights/detector.onnx
"""

import sys
from pathlib import Path

import numpy as np
import torch

from bestshot.training import loop
from models.detector import batches, scenes, stem
from models.detector.network import DetectorNetwork
from models.quantise import quantise


def main(work: Path, weights: Path, output: Path) -> None:
    network, axes = DetectorNetwork(), {0: "batch", 2: "height", 3: "width"}
    loop.restore(weights, network)
    loop.export(network, torch.zeros(2, 1, 64, 96), axes, ["map"], {"bestshot.kind": "detector"}, output)
    material = scenes.load(work, every=20)
    quantise(output, output, (batches.batch(material, [], 16, np.random.default_rng(n))[0] for n in range(8)))
    stem.read_bytes(output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
