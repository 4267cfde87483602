"""Train the face-attribute extractor of `bestshot aesthetics`, from the shipped ranker's trunk.

    python -m models.attributes.train SETS WORK bestshot/weights/attributes-1.onnx

On unaligned boxes, it learns MTFL's smile, glasses and pose labels, and what the ranker says of the aligned face.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bestshot.aesthetics.extractors import face_region, normalised, resized
from bestshot.core.align import alignment
from bestshot.core.boxes import sides
from bestshot.core.pixels import as_grey
from bestshot.core.progress import progress
from bestshot.inference.manifest import MANIFEST
from bestshot.quality.ranker import INPUT_SIDE, network_input
from bestshot.training import degrade, loop
from bestshot.training.fit import outputs
from bestshot.training.network import RankerNetwork
from models import annotate, sets

STEPS = 1500


class AttributeNetwork(nn.Module):
    """Its features are the trunk's, and the layer below the attributes'."""

    def __init__(self, ranker: RankerNetwork) -> None:
        super().__init__()
        self.body = ranker.body
        self.hidden = nn.Sequential(nn.Dropout(0.2), nn.Linear(512, 128), nn.ReLU())
        self.head = nn.Linear(128, 2 + 5 + 6)

    def forward(self, pixels: Tensor) -> Tensor:
        grey = pixels.mean(1, keepdim=True)
        centred = grey - grey.mean((2, 3), keepdim=True)
        trunk = self.body(centred / (centred.abs().mean((2, 3), keepdim=True) + 0.07))
        return torch.cat([trunk, self.hidden(trunk)], 1)


def main(folder: Path, work: Path, output: Path) -> None:
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    rng, ranker = np.random.default_rng(0), RankerNetwork().eval()
    ranker.load_onnx(MANIFEST["ranker"].path())
    teacher = annotate.teacher_detector()
    found = {item.path: item.faces for item in annotate.load(work)}
    boxes, aligned, labels = [], [], []
    for path, (_gender, *label) in progress(sets.mtfl_labels(folder, "training"), "faces", "image"):
        image = sets.read(path, colour=True)
        faces = found[path] if path in found else annotate.find(teacher, image, 128)
        face = faces[np.argsort(-sides(faces.box_xywh))[:1]]
        if len(face) and np.isfinite(face.landmarks_xy).all():
            side = float(sides(face.box_xywh)[0])
            image = degrade.defocus(image, side * rng.uniform(0.003, 0.04)) if rng.random() < 0.3 else image
            box = face.box_xywh[0] + rng.normal(0, 0.03 * side, 4)
            boxes.append(normalised(resized(face_region(image, box), (INPUT_SIDE, INPUT_SIDE))))
            aligned.append(network_input(as_grey(image), alignment(face.landmarks_xy[0])))
            labels.append(label)
    said = np.hstack([outputs(ranker, np.array(aligned), name) for name in ("scores", "pose")])
    pixels, human = torch.from_numpy(np.array(boxes)), torch.tensor(labels)
    taught = torch.from_numpy((said - said.mean(axis=0)) / said.std(axis=0))
    network = AttributeNetwork(ranker).to(memory_format=torch.channels_last)

    def loss(rng: np.random.Generator) -> Tensor:
        rows = torch.from_numpy(rng.integers(len(pixels), size=96))
        with loop.half_precision(pixels.device):
            guessed = network.head(network(pixels[rows].roll(rng.integers(-2, 3, 2).tolist(), (2, 3)))[:, 512:]).float()
        binary = functional.binary_cross_entropy_with_logits(guessed[:, :2], human[rows, :2].float())
        pose = functional.cross_entropy(guessed[:, 2:7], human[rows, 2])
        return 2 * binary + pose / 4 + functional.smooth_l1_loss(guessed[:, 7:], taught[rows])

    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    loop.optimise(
        network, optimiser, loss, lambda done: 1e-3 * min(20 * done, 1 - done), STEPS, 0, work / "attributes.npz"
    )
    network.to(memory_format=torch.contiguous_format)
    loop.export(network, pixels[:2], {0: "batch"}, ["features"], {"bestshot.kind": "attributes"}, output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
