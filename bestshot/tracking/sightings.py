"""What the tracker is told of each face that was found and assessed."""

import numpy as np

from bestshot.core.arrays import Array
from bestshot.core.boxes import grown
from bestshot.detection.detections import Detections
from bestshot.quality.ranker import Assessment
from bestshot.quality.regions import FEATURE_SHARES
from bestshot.tracking.motion import place
from bestshot.tracking.track import Sighting, is_sliver

_GIVEN_SURE = 0.5


def sight(faces: Detections, assessments: list[Assessment], size_wh: Array, sure_from: float | None) -> list[Sighting]:
    """`sure_from` is the detector's threshold, or None for the user's own detections, which are taken on trust."""
    wide = grown(faces.box_xywh, 1.5)
    margins = np.minimum(wide[:, :2], size_wh - wide[:, :2] - wide[:, 2:]).min(axis=1)
    sightings = []
    for where, confidence, margin, assessment in zip(
        place(faces.box_xywh), faces.confidence.tolist(), margins.tolist(), assessments, strict=True
    ):
        hidden = float(assessment.hidden @ FEATURE_SHARES)
        # Half a face looks like neither the whole nor its other half.
        clarity = assessment.quality / 100 * max(1 - 1.5 * hidden, 0.2)
        if sure_from is None:
            # Detectors' confidences share no scale, so a low one is outweighed if we can see a face there too.
            sure = confidence >= _GIVEN_SURE or assessment.face > 0.95
            evidence = 1.0 if confidence >= _GIVEN_SURE else 0.35 * sure
            if is_sliver(hidden, clarity):  # one glimpse of it is most often the edge of someone who is already tracked
                evidence = min(evidence, 0.5)
        else:
            sure = confidence >= sure_from and assessment.face > 0.5
            # A clear face proves itself at one glance. A poor one must be seen a few times.
            evidence = sure * assessment.face * (0.1 + 3.5 * clarity**2)
        sightings.append(Sighting(where, assessment.appearance, clarity, evidence, sure, margin < 0, hidden))
    return sightings
