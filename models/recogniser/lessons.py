"""Batches of faces, each with the teacher's embedding."""

import logging
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bestshot.core.align import SIDE
from bestshot.core.files import replacing
from bestshot.core.progress import progress
from bestshot.detection.detections import MIRRORED_LANDMARKS
from models.recogniser import packs, views
from models.recogniser.teacher import Teacher

SHARES = {
    "fairface": 0.34,
    "fddb": 0.22,
    "cfp": 0.12,
    "mtfl": 0.11,
    "lfw": 0.055,
    "chokepoint": 0.04,
    "wider": 0.035,
    "pointing04": 0.025,
    "faces94": 0.02,
    "celebamask": 0.012,
    "rmfd": 0.01,
    "yaleb": 0.008,
    "nuaa": 0.005,
}
_HELD_OUT_COSINE = 0.35
_ONE_OCCASION = ("faces94", "nuaa")
"""Sets whose photos of a person are alike however poor they are, and so say nothing of quality."""

log = logging.getLogger(__name__)


def _embeddings(pack: Path, faces: packs.Faces, teacher: Teacher, device: torch.device) -> Tensor:
    """The teacher's, which are kept beside the pack."""
    if not (path := pack.with_suffix(".npy")).exists():
        batches = torch.split(torch.from_numpy(faces.pixels)[:, None], 512 if device.type == "cuda" else 4)
        embeddings = torch.cat([teacher(each.to(device).float()) for each in progress(batches, pack.stem, "batch")])
        with replacing(path) as temporary:
            np.save(temporary, embeddings.half().cpu().numpy())
    return torch.from_numpy(np.load(path)).to(device).float()


def _utility(embeddings: Tensor, person: Tensor) -> Tensor:
    """Each face's cosine to the mean of its person's other faces; NaN where there are fewer than three."""
    others = torch.zeros_like(embeddings).index_add_(0, person, embeddings)[person] - embeddings
    return torch.where(person.bincount()[person] > 3, functional.cosine_similarity(embeddings, others), torch.nan)


class Lessons:
    """Holds the named sets on the device. Each face is there twice: as it is, and mirrored."""

    def __init__(self, folder: Path, names: list[str], teacher: Teacher, device: torch.device) -> None:
        self._teacher = teacher
        parts = [self._load(folder, name, device) for name in names]
        pixels, landmarks, self.embeddings, self._utility, weights = map(torch.cat, zip(*parts, strict=True))
        self._pixels = torch.cat([pixels, pixels.flip(3)])
        self._landmarks = torch.cat([landmarks, SIDE - landmarks[:, MIRRORED_LANDMARKS].conj()])
        self._cumulative = (weights.double() / weights.sum()).cumsum(0)[:-1]

    def _load(self, folder: Path, name: str, device: torch.device) -> tuple[Tensor, ...]:
        pack, held_out = folder / f"{name}.npz", folder / f"{packs.HELD_OUT}.npz"
        faces = packs.read(pack)
        embeddings = _embeddings(pack, faces, self._teacher, device)
        if name != "fairface":  # which shows no celebrities, and must not depend on a research-only set
            barred = _embeddings(held_out, packs.read(held_out), self._teacher, device)
            kept = (embeddings @ barred.T).amax(1) < _HELD_OUT_COSINE
            log.info("%s: %d faces, less %d that are like a held-out person", name, len(kept), (~kept).sum())
            faces, embeddings = faces[kept.cpu().numpy()], embeddings[kept]
        names = np.where(faces.person == "", np.arange(len(embeddings)).astype(str), faces.person)
        person = torch.from_numpy(np.unique(names, return_inverse=True)[1]).to(device)
        weights = person.bincount()[person] ** -0.5  # some sets have hundreds of photos of a few people
        return (
            torch.from_numpy(faces.pixels).to(device)[:, None],
            torch.view_as_complex(torch.from_numpy(faces.landmarks_xy)).to(device),
            embeddings,
            _utility(embeddings, person) * (torch.nan if name in _ONE_OCCASION else 1),
            weights * SHARES[name] / weights.sum(),
        )

    def rows(self, *shape: int) -> Tensor:
        """Random faces, with each set in its share."""
        return torch.searchsorted(self._cumulative, torch.rand(shape, device=self._cumulative.device).double())

    def batch(self, real: int, made_up: int) -> tuple[Tensor, Tensor, Tensor]:
        """The network's input, the teacher's embeddings of the undegraded faces, and those faces' utility."""
        rows = self.rows(real)
        columns = [self._pixels[rows].float(), self._landmarks[rows], self.embeddings[rows], self._utility[rows]]
        if made_up:
            # The teacher costs more than the student, so each made-up face is filmed twice.
            new = self._made_up(made_up // 2)
            columns = [torch.cat([old, each, each]) for old, each in zip(columns, new, strict=True)]
        order = torch.randperm(len(columns[0]), device=rows.device)
        pixels, landmarks, embeddings, utility = (column[order] for column in columns)
        return views.filmed(pixels, landmarks), embeddings, utility

    def _made_up(self, count: int) -> tuple[Tensor, ...]:
        """Each is blended from a face and whichever of 48 others is posed most like it."""
        rows = self.rows(count, 49)
        rows += torch.randint_like(rows, 2) * len(self.embeddings)
        landmarks = self._landmarks[rows]
        nearest = (landmarks[:, 1:] - landmarks[:, :1]).abs().sum(2).argmin(1, keepdim=True)
        first, second = rows[:, 0], rows.gather(1, nearest + 1)[:, 0]
        offsets = self._landmarks[second] - landmarks[:, 0]
        pixels = views.blended(self._pixels[first].float(), self._pixels[second].float(), offsets, landmarks[:, 0])
        return pixels, landmarks[:, 0], self._teacher(pixels), torch.full((count,), torch.nan, device=rows.device)
