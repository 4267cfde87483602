"""Our tracker against Roboflow's on the same detections, and the presets against one another.

    PYTHONPATH=. python trackers/benchmark.py PEERS/bin/python

HOTA and IDF1 come from TrackEval. `eval/peer.py` says how to make the peers' environment.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from trackeval.metrics import HOTA, Identity

from bestshot import Detections, Selector, Settings
from bestshot.archive.whole import readers
from bestshot.config.site import load_site, only_settings
from bestshot.core.arrays import Array
from bestshot.core.boxes import iou
from bestshot.export.tracks import TrackLog
from bestshot.pipeline.drive import drive_recording
from bestshot.pipeline.models import load_models
from bestshot.video.file import VideoFile
from bestshot.video.recording import Recording
from eval import crowd
from eval.tables import table

HERE = Path(__file__).parent


def judged(tracks: Array, frames: range) -> list[float]:
    """HOTA and IDF1 of rows of frame, track and box, on those frames of the original clip."""
    truth = crowd.truth()
    truth, tracks = truth[np.isin(truth[:, 0], frames)], tracks[:, :6].copy()
    for rows in (truth, tracks):
        rows[:, 1] = np.unique(rows[:, 1], return_inverse=True)[1]
    wanted, found = ([rows[rows[:, 0] == frame] for frame in frames] for rows in (truth, tracks))
    data = {
        "num_timesteps": len(frames),
        "similarity_scores": [iou(a[:, 2:], b[:, 2:]) for a, b in zip(wanted, found, strict=True)],
    }
    for side, rows, by_frame in (("gt", truth, wanted), ("tracker", tracks, found)):
        data |= {f"num_{side}_dets": len(rows), f"num_{side}_ids": len(set(rows[:, 1]))}
        data[f"{side}_ids"] = [part[:, 1].astype(int) for part in by_frame]
    return [
        float(HOTA().eval_sequence(data)["HOTA"].mean()),
        float(Identity({"PRINT_CONFIG": False}).eval_sequence(data)["IDF1"]),
    ]


def against_peers(python: str, folder: Path) -> Iterator[list[object]]:
    finder = load_models(Settings.checked({})).finder
    with VideoFile(crowd.clip()) as video:
        found = [finder.verify(f.grey, finder.scan(f.grey, 0.8)) for f, *_ in video.frames() if f]
    for stride in (1, 3, 6):
        frames, selector, log = range(0, crowd.FRAMES, stride), Selector(), TrackLog()
        with VideoFile(crowd.clip()) as video:
            for frame, seconds, index in video.frames():
                if frame and index in frames:
                    log.add(selector.update(frame, seconds, found[index]))
        selector.flush()
        yield _scored("bestshot", {"defaults": log.rows()}, frames)
        np.save(folder / "in.npy", np.vstack([_rows(number, found[index]) for number, index in enumerate(frames)]))
        for name in ("ByteTrack", "OCSORT"):
            arguments = [f"{name}Tracker", 30 / stride, len(frames), folder / "in.npy", folder / "out.npz"]
            subprocess.run([python, "-I", HERE / "peers.py", *map(str, arguments)], check=True)
            yield _scored(name, dict(np.load(folder / "out.npz")), frames)


def _scored(tracker: str, tracks_by_settings: dict[str, Array], frames: range) -> list[object]:
    """The table's row for the settings with the best HOTA."""
    scores = {}
    for settings, rows in tracks_by_settings.items():
        rows[:, 0] *= frames.step
        scores[settings] = (*judged(rows, frames), len(set(rows[:, 1])))
    best = max(scores, key=lambda settings: scores[settings])
    return [30 // frames.step, tracker, *scores[best], best]


def _rows(frame: int, faces: Detections) -> Array:
    return np.column_stack([np.full(len(faces), frame), faces.box_xywh, faces.confidence])


def presets(folder: Path) -> Iterator[list[object]]:
    copies = {"as it is": crowd.Copy(""), "5 fps": crowd.COPIES["5 fps"], "shaking": crowd.COPIES["shaking"]}
    clips = {
        name: crowd.make(copy, folder / f"{name}.mp4") if copy.filter else crowd.clip() for name, copy in copies.items()
    }
    for preset in [None, *sorted(HERE.glob("*.yaml"))]:
        cells = []
        for name, copy in copies.items():
            settings, log, shots, start = only_settings(load_site(preset, {})), TrackLog(), [], time.process_time()
            for result in drive_recording(next(readers(Recording(name, (clips[name],)), settings, [])), settings):
                log.add(result)
                shots += [copy.to_original(shot.frame, np.array(shot.box)) for shot in result]
            people, surplus = crowd.count(shots)
            cpu = time.process_time() - start
            moved = [(copy.to_original(int(row[0]), row[2:6]), row[1]) for row in log.rows()]
            rows = np.array([[frame, track, *box] for (frame, box), track in moved])
            idf1 = judged(rows, range(0, crowd.FRAMES, copy.to_original(1, np.ones(4))[0]))[1]
            cells.append(f"{people} + {surplus}, {idf1:.3f}, {cpu:.1f} s")
        yield [preset.name if preset else "defaults", *cells]


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        table(
            "The same detections",
            ["Frames a second", "Tracker", "HOTA", "IDF1", "Tracks", "Settings"],
            against_peers(sys.argv[1], Path(scratch)),
        )
        table(
            "People + surplus shots, IDF1 and CPU time",
            ["Preset", "As it is", "5 fps", "Shaking"],
            presets(Path(scratch)),
        )
