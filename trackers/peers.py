"""Roboflow's trackers on a file of detections, at many settings. It runs in the peers' environment, without bestshot.

PEERS/bin/python -I trackers/peers.py TRACKER FPS FRAMES DETECTIONS.npy TRACKS.npz
"""

import sys
from itertools import product
from typing import Any

import numpy as np
import supervision
from trackers.utils import iou  # type: ignore[import-untyped]

import trackers

OVERLAPS = [("IoU", 0.3), ("IoU", 0.1), ("IoU", 0.02), ("BIoU", 0.1), ("GIoU", -0.3), ("DIoU", -0.2)]


def run(tracker: Any) -> list[list[float]]:
    rows = []
    for frame in range(int(frames)):
        box, confidence = table[table[:, 0] == frame, 1:5], table[table[:, 0] == frame, 5]
        faces = supervision.Detections(np.hstack([box[:, :2], box[:, :2] + box[:, 2:]]), confidence=confidence)
        for corners, _, _, _, track, _ in tracker.update(faces):
            if track >= 0:
                rows.append([frame, track, *corners[:2], *(corners[2:] - corners[:2])])
    return rows


name, fps, frames, source, target = sys.argv[1:]
table, results = np.load(source), dict[str, Any]()
for (overlap, least), confidence, confirming, buffer in product(OVERLAPS, (0.4, 0.6), (1, 2), (15, 30, 60)):
    options = {
        "minimum_iou_threshold": least,
        "high_conf_det_threshold": confidence,
        "minimum_consecutive_frames": confirming,
        "lost_track_buffer": buffer,
    } | ({"track_activation_threshold": confidence + 0.1} if name == "ByteTrackTracker" else {})
    tracker = getattr(trackers, name)(frame_rate=float(fps), iou=getattr(iou, overlap)(), **options)
    results[f"{overlap} {least}, confidence {confidence}, {confirming} frames, buffer {buffer}"] = run(tracker)
np.savez(target, **results)
