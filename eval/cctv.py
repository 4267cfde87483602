"""The whole pipeline with each detector, on real CCTV that no network saw and on video with no face.

    python -m eval.cctv SETS WORK

Nobody has labelled these clips. A shot counts as a face if SCRFD-2.5G finds one in its enlarged crop. That network is
also one of our detector's teachers, so look at the sheets that this writes to WORK too.
"""

import warnings
from pathlib import Path

import cv2
import numpy as np

import bestshot
from bestshot.core.boxes import iou
from bestshot.core.progress import progress
from bestshot.detection.scrfd import Scrfd
from bestshot.detection.yunet import FILE
from eval.parts import run_parts
from eval.tables import table
from models import sets

_SIDE, _COLUMNS = 128, 12


def _detectors() -> dict[str, bestshot.Settings]:
    """Most faces in these clips are narrower than the default `min_face`."""
    models = {"builtin": None, "yunet": sets.shared() / "models" / FILE}
    return {
        f"{name}-{width}": bestshot.Settings.checked({"detector": name, "detector_model": model, "min_face": width})
        for width in (32, 16)
        for name, model in models.items()
    }


def _shots(path: Path, settings: bestshot.Settings) -> list[bestshot.Shot]:
    with warnings.catch_warnings(action="ignore"):
        return list(bestshot.select(path, settings, scene=False))


def _is_a_face(checker: Scrfd, shot: bestshot.Shot) -> bool:
    zoom = _SIDE / max(shot.face.shape)
    (found,) = checker.detect(cv2.resize(shot.face, None, fx=zoom, fy=zoom)[None], 0.3)
    box = (np.array(shot.box) - (*shot.face_origin, 0, 0)) * zoom
    return bool((iou(found.box_xywh, box[None]) > 0.3).any())


def _write_sheet(path: Path, shots: list[bestshot.Shot]) -> None:
    sheet = np.zeros((len(shots) // _COLUMNS + 1, _SIDE, _COLUMNS, _SIDE, 3), np.uint8)
    for number, shot in enumerate(shots):
        tile = cv2.resize(shot.face, (_SIDE, _SIDE))
        cv2.putText(tile, f"{Path(shot.source).stem} {shot.quality:.0f}", (2, 12), 0, 0.4, (0, 255, 255))
        sheet[number // _COLUMNS, :, number % _COLUMNS] = tile
    cv2.imwrite(str(path), sheet.reshape(-1, _COLUMNS * _SIDE, 3))


def held_out(folder: Path, work: Path) -> None:
    checker, rows = Scrfd(sets.shared() / "models" / "scrfd_2.5g_kps_dynamic.onnx"), []
    for name, settings in _detectors().items():
        clips = progress(sets.cctv(folder, held_out=True), name, "clip")
        shots = [shot for clip in clips for shot in _shots(clip, settings)]
        faces = [shot for shot in shots if _is_a_face(checker, shot)]
        _write_sheet(work / f"cctv-{name}.png", faces + [shot for shot in shots if shot not in faces])
        rows.append([name, len(shots), len(faces), len({shot.source for shot in faces})])
    table("The second half of the CCTV clips", ["Detector and min_face", "Shots", "Of faces", "Clips with any"], rows)


def faceless(folder: Path, work: Path) -> None:
    videos = {sets.highway(folder): {"fps": 25}, sets.shared() / "data" / "awkward" / "no-faces.ts": {}}
    rows = []
    for name, settings in _detectors().items():
        found = [_shots(path, settings.changed(options)) for path, options in videos.items()]
        _write_sheet(work / f"faceless-{name}.png", [shot for shots in found for shot in shots])
        rows.append([name, *map(len, found)])
    table("Shots from video with no human face", ["Detector and min_face", "Highway", "no-faces.ts"], rows)


if __name__ == "__main__":
    run_parts(__doc__, ["sets", "work"], held_out, faceless)
