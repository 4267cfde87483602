"""The pipeline that a user could assemble: OpenCV, SCRFD-500M, Roboflow's ByteTrack and LightQNet, on one thread.

    PEERS/bin/python eval/peer.py VIDEO FPS OUT

It runs in an environment of its own, without bestshot: pip install insightface trackers openvino. It prints each
track's best frame and box as JSON, and writes the face and the scene, as bestshot does. An FPS of 0 means every frame.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import cv2
import numpy as np
import onnxruntime
import openvino
import supervision
from insightface.model_zoo.scrfd import SCRFD
from insightface.utils.face_align import norm_crop

import trackers

video, fps, out = sys.argv[1], float(sys.argv[2]), Path(sys.argv[3])
models = Path(os.environ["BESTSHOT_DATA"], "models")
cv2.setNumThreads(1)
options = onnxruntime.SessionOptions()
options.intra_op_num_threads, options.log_severity_level = 1, 4
file = str(models / "scrfd_500m_kps_dynamic.onnx")
detector = SCRFD(file, onnxruntime.InferenceSession(file, options), static_shape_sessions=False)
core = openvino.Core()
network = core.read_model(models / "lightqnet-dm100.pb")
network.reshape([1, 96, 96, 3])
lightqnet = core.compile_model(network, "CPU", {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False})
capture = cv2.VideoCapture(video, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
rate = capture.get(cv2.CAP_PROP_FPS)
# 640 px along the longer side, and no more padding than the network's stride needs.
size = np.array([capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)])
input_size = tuple((np.ceil(size * 640 / size.max() / 32) * 32).astype(int).tolist())
stride = round(rate / fps) if fps else 1
tracker = trackers.ByteTrackTracker(frame_rate=rate / stride)  # type: ignore[attr-defined]
best: dict[int, dict[str, Any]] = {}
out.mkdir(exist_ok=True)


def finish(before: float) -> None:
    for track in [track for track, shot in best.items() if shot["seen"] < before]:
        shot = best.pop(track)
        left, top, right, bottom = shot["corners"].clip(0).astype(int).tolist()
        cv2.imwrite(str(out / f"{track}-face.jpg"), shot["image"][top:bottom, left:right])
        cv2.imwrite(str(out / f"{track}-scene.jpg"), shot["image"], [cv2.IMWRITE_JPEG_QUALITY, 85])
        print(json.dumps({"frame": shot["frame"], "box": [left, top, right - left, bottom - top]}))


index = -1
while capture.grab():
    index += 1
    if index % stride:
        continue
    image = capture.retrieve()[1]
    boxes, landmarks = detector.detect(image, input_size=input_size)
    faces = supervision.Detections(boxes[:, :4], confidence=boxes[:, 4], data={"landmarks": landmarks})
    for corners, _, _, _, track, data in tracker.update(faces):
        if track >= 0:
            aligned = cv2.resize(norm_crop(image, data["landmarks"]), (96, 96))
            quality = lightqnet((aligned[None].astype(np.float32) - 127.5) / 127.5)[0].item()
            if track not in best or quality > best[track]["quality"]:
                best[track] = {"quality": quality, "frame": index, "corners": corners, "image": image}
            best[track]["seen"] = index
    finish(index - 2 * rate)
finish(np.inf)
