"""SCRFD through insightface. Its published weights are for non-commercial use, and are never downloaded."""

from pathlib import Path

import numpy as np

from bestshot.config.settings import Device
from bestshot.core.arrays import Array
from bestshot.core.errors import SettingsError, require
from bestshot.detection.detections import Detections
from bestshot.detection.detector import Detector
from bestshot.inference.manifest import MANIFEST, in_model_folder
from bestshot.inference.runtime import open_session

FILES = (MANIFEST["scrfd"].file, "det_500m.onnx", "scrfd_2.5g_kps_dynamic.onnx", "det_10g.onnx")


class Scrfd(Detector):
    def __init__(self, model: Path | None = None, device: Device = "cpu") -> None:
        model = model or next(filter(None, map(in_model_folder, FILES)), None)
        if model is None:
            raise SettingsError(f"scrfd needs --detector-model, or {FILES[0]} in the folder in BESTSHOT_MODELS")
        super().__init__(MANIFEST["scrfd"].resolve(model)[1])
        session = open_session(model, device)
        if len(session.get_outputs()) not in (9, 15):
            raise SettingsError(f"{model}: not an SCRFD model with landmarks")
        scrfd = require("insightface.model_zoo.scrfd", "insightface")
        self._model = scrfd.SCRFD(str(model), session, static_shape_sessions=False)  # or it opens one for each size

    def detect(self, images: Array, floor: float) -> list[Detections]:
        self._model.det_thresh = floor
        found = []
        for image in self._padded(images):
            corners, landmarks = self._model.detect(image, input_size=image.shape[1::-1])
            box = np.column_stack([corners[:, :2], corners[:, 2:4] - corners[:, :2]])
            found.append(Detections(box, corners[:, 4], landmarks).distinct())
        return found
