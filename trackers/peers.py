"""Roboflow's trackers on a file of detections. It runs in the peers' environment, without bestshot.

PEERS/bin/python -I trackers/peers.py TRACKER FPS FRAMES DETECTIONS.npy TRACKS.npy
"""

import sys

import numpy as np
import supervision

import trackers

name, fps, frames, source, target = sys.argv[1:]
tracker, table, rows = getattr(trackers, name)(frame_rate=float(fps)), np.load(source), []
for frame in range(int(frames)):
    box, confidence = table[table[:, 0] == frame, 1:5], table[table[:, 0] == frame, 5]
    faces = supervision.Detections(np.hstack([box[:, :2], box[:, :2] + box[:, 2:]]), confidence=confidence)
    for corners, _, _, _, track, _ in tracker.update(faces):
        if track >= 0:
            rows.append([frame, track, *corners[:2], *(corners[2:] - corners[:2])])
np.save(target, rows)
