"""Detectors by name."""

from collections.abc import Callable
from pathlib import Path

from bestshot.config.settings import Device
from bestshot.detection.builtin import BuiltinDetector
from bestshot.detection.detector import Detector
from bestshot.detection.scrfd import Scrfd
from bestshot.detection.yunet import YuNet

_DETECTORS: dict[str, Callable[[Path | None, Device], Detector]] = {
    "builtin": BuiltinDetector,
    "yunet": YuNet,
    "scrfd": Scrfd,
}


def load_detector(name: str = "builtin", model: Path | None = None, device: Device = "cpu") -> Detector:
    return _DETECTORS[name](model, device)
