"""From a set of labelled faces to a calibrated ranker."""

import copy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from pytorch_optimizer import Ranger
from torch import Tensor
from torch.nn import functional

from bestshot.config.settings import Device
from bestshot.core.arrays import Array, unit
from bestshot.training import loop, losses
from bestshot.training.bundles import Batch, Bundles
from bestshot.training.faceset import FaceSet, members
from bestshot.training.network import APPEARANCE, RankerNetwork

_PAPER_RATE = 0.001
_GENTLE_RATE = 0.0003
"""For Ranger after a head start, some of which the paper's rate would undo."""
_BUNDLES_IN_BATCH = 8
_OTHER_PEOPLE = 1024


@dataclass(frozen=True)
class Plan:
    steps: int
    seed: int = 0
    device: Device = "cpu"
    start: Path | None = None
    """A ranker to fine-tune; None starts from random weights."""
    head_start: bool = False
    """Whether Muon takes all but the last steps. From a random start, it learns many times faster than Ranger."""
    recogniser_margin: bool = True
    """The paper's first modification."""
    attributes: bool = True
    """The paper's second modification."""
    extra_heads: bool = True
    """Our own two, for the tracker: whether it is a face at all, and its appearance."""
    pose_weights: tuple[float, float, float] = (1, 1, 1)


def polynomial_rate(initial: float, done: float) -> float:
    return initial * (1 - done) ** 2


def _muon_rate(done: float) -> float:
    return 0.005 * min(0.02 + 50 * done, 1 - done)


def head_start_checkpoint(checkpoint: Path) -> Path:
    return checkpoint.with_suffix(".head-start.npz")


def fit(faces: FaceSet, plan: Plan, checkpoint: Path) -> RankerNetwork:
    torch.manual_seed(plan.seed)
    network = RankerNetwork()
    if plan.start:
        network.load_onnx(plan.start)
    network.to(loop.torch_device(plan.device), memory_format=torch.channels_last)  # type: ignore[call-overload]
    objective = _Objective(network, faces, plan)
    steps = max(plan.steps // 18, 1) if plan.head_start else plan.steps
    if steps < plan.steps:
        muon, early = loop.muon(network, weight_decay=0.05), head_start_checkpoint(checkpoint)
        loop.optimise(network, muon, objective, _muon_rate, plan.steps - steps, plan.seed + 1, early)
    initial = _GENTLE_RATE if plan.head_start else _PAPER_RATE
    optimiser = Ranger(network.parameters(), initial, weight_decay=0.3)

    def rate(done: float) -> float:
        # RAdam takes no step until it knows the variance. pytorch-optimizer 4.1 takes these five uphill.
        return 0 if round(done * steps) < 5 else polynomial_rate(initial, done)

    loop.optimise(network, optimiser, objective, rate, steps, plan.seed, checkpoint)
    calibrate(network, faces, objective.start)
    if faces.recognisable.any() and plan.extra_heads and not plan.start:
        whiten(network, faces)
    return network.cpu()


class _Objective:
    def __init__(self, network: RankerNetwork, faces: FaceSet, plan: Plan) -> None:
        self._network, self._faces, self._plan = network, faces, plan
        self._device = network.gain.device
        self._bundles = Bundles(faces)
        self.start = copy.deepcopy(network).eval() if plan.start else None
        sample = self._bundles.draw(500, np.random.default_rng(plan.seed))
        self._same_person_similarities = sample.similarity[sample.same_person & sample.better]
        learns_appearance = faces.recognisable.any() and not plan.start
        self._people = _prototypes(faces) if learns_appearance else None

    def __call__(self, rng: np.random.Generator) -> Tensor:
        batch = self._bundles.draw(_BUNDLES_IN_BATCH, rng)
        pixels = self._tensor(batch.pixels).float()
        if self.start:
            self._network.eval()  # a few faces from one camera would skew the batch norms
        with loop.half_precision(self._device):
            found = self._network(pixels)
        quality, sharpness, light = found["scores"].view(*batch.rows.shape, 3).unbind(2)
        parts = {"quality": losses.ranking_loss(quality, self._tensor(batch.better), self._margin(batch))}
        if self.start:
            return losses.total(parts) + self._drift(found, self.start, pixels)
        if not self._plan.attributes:
            return losses.total(parts)
        parts |= {
            "light": losses.ranking_loss(light, self._tensor(batch.better_lit)),
            "blur": losses.ranking_loss(sharpness, self._tensor(batch.sharper)),
            "pose": losses.pose_loss(found["pose"], self._tensor(batch.pose), self._plan.pose_weights),
            "occlusion": losses.occlusion_loss(found["occlusion"], self._tensor(batch.hidden)),
        }
        if not self._plan.extra_heads:
            return losses.total(parts)
        rows = batch.rows.ravel()
        face = losses.occlusion_loss(found["face"], self._tensor(self._faces.face[rows, None]))
        return losses.total(parts) + 48 * face + 6 * self._recognition(found["appearance"], rows, rng)

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def _margin(self, batch: Batch) -> Tensor | float:
        usual = self._same_person_similarities
        if not (self._plan.recogniser_margin and usual.any()):
            return 1.0
        standardised = (batch.similarity - usual.mean()) / max(usual.std(), 1e-6)
        return losses.recogniser_margin(self._tensor(standardised), self._tensor(batch.same_person))

    def _recognition(self, appearance: Tensor, rows: Array, rng: np.random.Generator) -> Tensor | float:
        """A face's appearance must pick its person's mean embedding from among many."""
        teaching = self._faces.recognisable[rows]
        if self._people is None or not teaching.any():
            return 0.0
        person, prototypes = self._people
        wanted = person[rows[teaching]]
        people = np.union1d(wanted, rng.integers(len(prototypes), size=_OTHER_PEOPLE))
        cosines = functional.normalize(appearance[self._tensor(teaching)]) @ self._tensor(prototypes[people]).T
        return functional.cross_entropy(16 * cosines, self._tensor(people.searchsorted(wanted)))

    def _drift(self, found: dict[str, Tensor], start: RankerNetwork, pixels: Tensor) -> Tensor:
        """Fine-tuning is for the quality: the other heads are held to what they said before."""
        with torch.no_grad(), loop.half_precision(self._device):
            before = start(pixels)
        moved = {name: (found[name] - before[name]).abs() for name in found}
        turned = 1 - functional.cosine_similarity(found["appearance"], before["appearance"]).mean()
        others = 16 * moved["scores"][:, 1:].mean() + moved["pose"].mean() + 8 * moved["occlusion"].mean()
        return torch.as_tensor(others + 2 * moved["face"].mean() + 128 * turned)


def _prototypes(faces: FaceSet) -> tuple[Array, Array]:
    """Each row's person, and each person's mean embedding along the recogniser's main directions."""
    rows = np.flatnonzero(faces.recognisable)
    people = members(faces.person[rows])
    person = np.full(len(faces), -1)
    means = np.empty((len(people), faces.embedding.shape[1]), np.float32)
    for number, chosen in enumerate(people):
        own = rows[chosen]
        person[own] = number
        means[number] = (faces.original[own] + 0.05) @ faces.embedding[own].astype(np.float32)
    means = unit(means)
    directions = np.linalg.eigh(means.T @ means)[1][:, -APPEARANCE:]
    return person, unit((means - means.mean(axis=0)) @ directions)


def outputs(network: RankerNetwork, pixels: Array, name: str) -> Array:
    """One raw output for each of (N, side, side) faces."""
    with torch.no_grad():
        chunks = torch.split(torch.from_numpy(pixels[:, None]), 64)
        return torch.cat([network(chunk.to(network.gain.device).float())[name] for chunk in chunks]).cpu().numpy()


def whiten(network: RankerNetwork, faces: FaceSet) -> None:
    """Shrink the appearance vector along the directions in which one person's faces differ, such as pose and light."""
    rows = np.random.default_rng(0).choice(len(faces), 12_000, p=faces.weight / faces.weight.sum())
    appearances = unit(outputs(network, faces.pixels[rows], "appearance"))
    within = np.concatenate([appearances[own] - appearances[own].mean(axis=0) for own in members(faces.person[rows])])
    variances, directions = np.linalg.eigh(within.T @ within)
    matrix = torch.from_numpy(directions / np.sqrt(variances / variances.mean() + 0.3)).T.to(network.gain)
    with torch.no_grad():
        for parameter in (network.heads.weight, network.heads.bias):
            parameter[-APPEARANCE:] = matrix @ parameter[-APPEARANCE:]


def calibrate(network: RankerNetwork, faces: FaceSet, start: RankerNetwork | None = None) -> None:
    """Give each score the mean and the spread of a reference on the training faces, in logits of 0–100.

    Quality is 50 at a recogniser's cosine of 0.45, sharpness at 1.6 px of blur, and light at 1.5 stops from good.
    A fine-tuned ranker keeps the scale of the one it started from, and one with no recogniser is centred on 50.
    """
    rows = np.random.default_rng(0).permutation(np.flatnonzero((faces.weight > 0) & (faces.face != 0)))[:8000]
    raw = outputs(network, faces.pixels[rows], "scores")
    if start:
        wanted = outputs(start, faces.pixels[rows], "scores") * start.gain.cpu().numpy() + start.offset.cpu().numpy()
    else:
        standardised = (raw[:, 0] - raw[:, 0].mean()) / raw[:, 0].std()
        quality = 6 * (faces.utility[rows] - 0.45) if faces.embedding.size else standardised
        wanted = np.column_stack([quality, -2 * np.log(faces.blur[rows] / 1.6), 1.5 * (1.5 - faces.dimness[rows])])
    known = np.where(np.isfinite(wanted), raw, np.nan)
    gain = np.nanstd(wanted, axis=0) / np.nanstd(known, axis=0)
    network.gain.copy_(torch.from_numpy(gain))
    network.offset.copy_(torch.from_numpy(np.nanmean(wanted, axis=0) - gain * np.nanmean(known, axis=0)))
