"""What the tracker is told of each face that was found and assessed."""

from dataclasses import dataclass

import numpy as np

from bestshot.core.arrays import Array
from bestshot.core.boxes import grown
from bestshot.detection.detections import Detections
from bestshot.identity.embedding import Face
from bestshot.quality.ranker import Assessment
from bestshot.quality.regions import FEATURE_SHARES
from bestshot.tracking.motion import position_of
from bestshot.tracking.parameters import Parameters


@dataclass(frozen=True, slots=True)
class Observation:
    """One detection, as the tracker sees it."""

    position: Array
    """Centre and log side."""
    appearance: Array
    """A unit vector, or zeros."""
    reliability: float
    """From 0 to 1: how far `appearance` can be trusted."""
    evidence: float
    """How much it says that the track is a real face. A track is confirmed at a sum of 1."""
    confident: bool
    """Whether it may start a track."""
    face: Face
    at_edge: bool = False
    hidden: float = 0.0
    """The share of the face that is out of sight."""
    fragment: bool = False
    """Whether it is only a poor part of a face."""
    number: int | None = None
    """The track that the user's own tracker gave it."""


def observe(
    faces: Detections,
    assessments: list[Assessment],
    aligned: list[Face],
    size_wh: Array,
    threshold: float | None,
    interval: float,
    parameters: Parameters,
) -> list[Observation]:
    """The faces of a frame that came `interval` seconds after the last.

    `threshold` is the detector's, or None for the user's own detections, which are taken on trust.
    """
    frames = min(max(interval / parameters.evidence_interval, 1), parameters.sparse_evidence)
    wide, positions = grown(faces.box_xywh, parameters.edge_margin), position_of(faces.box_xywh)
    at_edge = (np.minimum(wide[:, :2], size_wh - wide[:, :2] - wide[:, 2:]).min(axis=1) < 0).tolist()
    observations = []
    for row, (confidence, assessment) in enumerate(zip(faces.confidence.tolist(), assessments, strict=True)):
        hidden = float(assessment.hidden @ FEATURE_SHARES)
        visibility = max(1 - parameters.hidden_discount * hidden, parameters.least_visibility)
        reliability = assessment.quality / 100 * visibility
        fragment = hidden > parameters.fragment_hidden and reliability < parameters.fragment_reliability
        if threshold is None:
            # Detectors' confidences share no scale, so a low one is outweighed if we can see a face there too.
            trusted = confidence >= parameters.given_confidence
            confident = trusted or assessment.is_certain_face
            evidence = 1.0 if trusted else parameters.weak_given_evidence * confident
            if fragment:
                evidence = min(evidence, parameters.given_fragment_evidence)
        else:
            confident = confidence >= threshold and assessment.is_face
            # A clear face proves itself at one glance. A poor one must be seen a few times.
            proof = parameters.least_evidence + parameters.reliable_evidence * reliability**2
            evidence = confident * assessment.face * proof * frames
        number = None if faces.track is None else int(faces.track[row])
        observations.append(
            Observation(
                positions[row],
                assessment.appearance,
                reliability,
                evidence,
                confident,
                aligned[row],
                at_edge[row],
                hidden,
                fragment,
                number,
            )
        )
    return observations
