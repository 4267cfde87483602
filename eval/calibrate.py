"""The recogniser's thresholds for the manifest, from training and tuning people alone. New weights need new ones.

python -m eval.calibrate SETS WORK [open]
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from bestshot import Settings
from bestshot.core.arrays import Array
from bestshot.detection.mot import read_mot
from bestshot.detection.stills import cropped_face
from bestshot.identity.embedding import Embedding
from bestshot.pipeline.models import load_models
from bestshot.video.file import VideoFile
from eval import scenes
from models import sets
from models.recogniser.faces import central_face

Scene = dict[object, list[Embedding]]
"""Each person's faces before one camera."""
_UNLIKE_ODDS = -2
"""The most that two faces with a cosine of 0 may get, however poor they are."""


class Calibration:
    def __init__(self, folder: Path, work: Path, settings: Settings) -> None:
        self._sets, self._work, models = folder, work, load_models(settings)
        self._finder, self._recogniser = models.finder, models.verifier

    def strangers(self) -> dict[str, float]:
        """By LFW's training people and by FairFace train, whichever are more alike."""
        lfw = [path for path in sets.lfw(self._sets, held_out=False) if path.stem.endswith("_0001")]
        cosines = []
        for paths, find in ((lfw, central_face), (list(sets.fairface(self._sets, "train"))[::16], cropped_face)):
            images = (sets.read(path, self._finder.detector.colour) for path in paths)
            faces = ((image, find(self._finder, image)) for image in images)
            vectors = np.array(
                [self._recogniser.embed(image, each) for image, face in faces for each in face.landmarks_xy]
            )
            cosines.append(np.quantile((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)], [1 - 1e-3, 1 - 1e-5]))
        usual, rare = np.max(cosines, axis=0).tolist()
        return {"one_in_1000": usual, "tenfold_rarer": (rare - usual) / 2}

    def odds(self) -> dict[str, float]:
        """Real and made-up scenes weigh the same, and so do pairs of one person and of two."""
        parts = [_pairs(found, same) for found in (list(self._walks()), list(self._scenes())) for same in (0, 1)]
        cosine, quality, same = np.concatenate(parts).T
        weights = np.concatenate([np.full(len(part), 1e5 / len(part)) for part in parts])
        model = LogisticRegression(alpha=0.01, max_iter=1000).fit(
            np.column_stack([cosine, quality, cosine * quality]), same, weights
        )
        names = ("odds", "odds_by_cosine", "odds_by_quality", "odds_by_both")
        fitted = dict(zip(names, [*model.intercept_, *model.coef_[0]], strict=True))
        return fitted | {"least_quality": max((_UNLIKE_ODDS - fitted["odds"]) / fitted["odds_by_quality"], 0)}

    def _walks(self) -> Iterator[Scene]:
        """ChokePoint's validation people."""
        walks: dict[str, Scene] = defaultdict(lambda: defaultdict(list))
        for path in sets.chokepoint():
            if path.parent.name in sets.VALIDATION_PEOPLE:
                grey = sets.read(path)
                landmarks = cropped_face(self._finder, grey).landmarks_xy[0]
                walks[path.parents[1].name][path.parent.name].append(
                    self._recogniser.face(grey, landmarks, False).embedding
                )
        yield from walks.values()

    def _scenes(self) -> Iterator[Scene]:
        for _, _, path in scenes.scenes(self._sets, self._work, "tuning", rates=[2]):
            truth, scene = read_mot(path.with_suffix(".txt")), defaultdict[object, list[Embedding]](list)
            with VideoFile(path) as video:
                for frame, _, number in video.frames():
                    if frame and number in truth:
                        image = frame.bgr() if self._finder.detector.colour else frame.grey
                        faces = self._finder.with_landmarks(image, truth[number][truth[number].confidence > 0])
                        for person, landmarks in zip(
                            faces.track if faces.track is not None else (), faces.landmarks_xy, strict=True
                        ):
                            scene[person].append(self._recogniser.face(frame.grey, landmarks, True).embedding)
            yield scene


def _pairs(found: list[Scene], same: int) -> Array:
    """Rows of cosine, lower quality and `same`."""
    rows = []
    for scene in found:
        faces = [(person, face) for person, each in scene.items() for face in each]
        for (first, a), (second, b) in combinations(faces, 2):
            if (first == second) == same:
                rows.append((a.vector @ b.vector, min(a.quality, b.quality), same))
    return np.array(rows)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    settings = Settings.checked({"weights": sys.argv[3]} if sys.argv[3:] else {})
    calibration = Calibration(Path(sys.argv[1]), Path(sys.argv[2]), settings)
    for name, value in (calibration.strangers() | calibration.odds()).items():
        print(f"{name} = {value:.3f}")
