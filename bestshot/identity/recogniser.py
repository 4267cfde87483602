"""A face recogniser that the user supplies, through insightface's ArcFace interface."""

from pathlib import Path

import cv2
import numpy as np

from bestshot.config.settings import Device
from bestshot.core.arrays import Array, Image
from bestshot.core.errors import SettingsError, require
from bestshot.inference.manifest import label_of
from bestshot.inference.runtime import open_session


class Recogniser:
    def __init__(self, model: Path, device: Device = "cpu") -> None:
        self.label = label_of(model)
        session = open_session(model, device)
        outputs = session.get_outputs()
        if session.get_inputs()[0].shape[1:] != [3, 112, 112] or len(outputs) != 1 or len(outputs[0].shape) != 2:
            raise SettingsError(f"{model}: not an ArcFace-style recogniser, which maps 3×112×112 pixels to one vector")
        self._model = require("insightface.model_zoo.arcface_onnx", "insightface").ArcFaceONNX(str(model), session)

    def __call__(self, aligned: Image) -> Array:
        """The unit embedding of a 112 px aligned face."""
        embedding = self._model.get_feat(cv2.cvtColor(aligned, cv2.COLOR_GRAY2BGR) if aligned.ndim == 2 else aligned)[0]
        return np.asarray(embedding / np.linalg.norm(embedding))
