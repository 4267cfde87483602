"""The losses of Lisin et al. (2020), by their equation numbers."""

import torch
from torch import Tensor
from torch.nn import functional

WEIGHTS = {"quality": 64.0, "light": 48.0, "blur": 48.0, "pose": 2.0, "occlusion": 4.0}
"""Eq. 4."""
PAPER_POSE_WEIGHTS = (0.05, 1.0, 1.0)
"""Yaw, pitch and roll. The paper's yaw labels were poor."""


def pair_hinge(better: Tensor, worse: Tensor, margin: Tensor | float = 1.0) -> Tensor:
    """Eq. 2, for each pair."""
    return (worse - better + margin).clamp(min=0)


def recogniser_margin(similarity: Tensor, same_person: Tensor, alpha: float = 0.4, beta: float = 2.0) -> Tensor:
    """Eq. 3. `similarity` is the recogniser's output, standardised over the training set's same-person pairs."""
    return torch.where(same_person, (1 - beta * similarity).clamp(min=alpha), 1.0)


def ranking_loss(scores: Tensor, better: Tensor, margin: Tensor | float = 1.0) -> Tensor:
    """The mean hinge over the labelled pairs within bundles of faces. An unlabelled pair adds nothing.

    Args:
        scores: (bundles, faces).
        better: (bundles, faces, faces), true where the row's face is labelled better than the column's.
    """
    return (pair_hinge(scores[:, :, None], scores[:, None, :], margin) * better).sum() / better.sum().clamp(min=1)


def pose_loss(found: Tensor, true: Tensor, weights: tuple[float, float, float] = PAPER_POSE_WEIGHTS) -> Tensor:
    """Eq. 5, averaged over the faces whose pose is known."""
    known = true.isfinite().all(dim=1)
    errors = (found[known] - true[known]).abs() @ found.new_tensor(weights) / sum(weights)
    return errors.sum() / known.sum().clamp(min=1)


def occlusion_loss(logits: Tensor, hidden: Tensor) -> Tensor:
    """Eq. 6: cross-entropy summed over a face's known regions, and averaged over faces."""
    known = hidden.isfinite()
    return functional.binary_cross_entropy_with_logits(logits[known], hidden[known], reduction="sum") / len(logits)


def total(parts: dict[str, Tensor]) -> Tensor:
    """Eq. 4."""
    return torch.stack([WEIGHTS[name] * part for name, part in parts.items()]).sum()
