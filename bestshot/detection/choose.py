"""Detectors by name."""

from pathlib import Path

from bestshot.detection.builtin import BuiltinDetector
from bestshot.detection.detections import Detector
from bestshot.detection.scrfd import Scrfd
from bestshot.detection.yunet import YuNet
from bestshot.inference.runtime import Device


def load_detector(name: str = "builtin", model: Path | None = None, device: Device = "cpu") -> Detector:
    detectors: dict[str, type[BuiltinDetector | YuNet | Scrfd]] = {
        "builtin": BuiltinDetector,
        "yunet": YuNet,
        "scrfd": Scrfd,
    }
    return detectors[name](model, device)
