"""The ranker against its peers, and its heads against real labels. Nothing here was trained on.

python -m eval.ranker SETS [--only PART] [--model FILE] [--plot FILE]
"""

import argparse
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import mannwhitneyu, spearmanr

from bestshot import Detections, Settings
from bestshot.core.align import TEMPLATE, alignment, warp
from bestshot.core.arrays import Array, Image, unit
from bestshot.core.pixels import as_grey
from bestshot.core.progress import progress
from bestshot.detection.finder import Finder
from bestshot.detection.stills import cropped_face
from bestshot.evaluation import discard
from bestshot.evaluation.dataset import read_tracks
from bestshot.evaluation.identities import named_faces
from bestshot.evaluation.tracks import evaluate, score_crops
from bestshot.identity.recogniser import ArcFace, Recogniser
from bestshot.inference.runtime import Network
from bestshot.pipeline.models import load_models
from bestshot.pipeline.stills import assess, score_image
from bestshot.quality import regions
from bestshot.quality.ranker import Assessment
from bestshot.training.faceset import members
from eval.tables import table
from models import annotate, sets, teachers


def outranks(higher: Array, lower: Array) -> float:
    """How often a value of the first set is above one of the second."""
    return float(mannwhitneyu(higher, lower).statistic / (len(higher) * len(lower)))


class Benchmark:
    def __init__(self, folder: Path, model: Path | None, plot: Path | None) -> None:
        models = load_models(Settings.checked({"model": model}))
        self._sets, self._plot, self._finder, self._ranker = folder, plot, models.finder, models.ranker
        self._models = models
        self._lightqnet, self._fqa = teachers.LightQNet(), Network(sets.shared() / "models" / "fqa.onnx")

    @cached_property
    def _judge(self) -> Recogniser:
        return ArcFace(sets.shared() / "models" / "edgeface_xs.onnx")

    def _peers(self, aligned: Image) -> dict[str, float]:
        rgb = teachers.signed(aligned)[None, ..., ::-1].transpose(0, 3, 1, 2)
        return {"LightQNet": self._lightqnet(aligned), "FQA": float(self._fqa(rgb)["quality"].mean())}

    def tracks(self) -> None:
        tracks = read_tracks(sets.shared() / "data" / "tracks-test")
        images, yunet = [image for track in tracks for image in track.images], Finder(annotate.teacher_detector())
        versions = {"bestshot": self._models, "Without the second opinion": replace(self._models, opinion=None)}
        scores = {name: score_crops(models, images) for name, models in versions.items()}
        for path in progress(images, "peers", "image"):
            image = sets.read(path)
            rough = annotate.find(yunet.detector, teachers.as_bgr(image), 96)  # type: ignore[arg-type]
            face = rough[:1] if len(rough) and np.isfinite(rough.landmarks_xy[0]).all() else cropped_face(yunet, image)
            others = {
                "bestshot on YuNet-n's landmarks": assess(self._models, image, face.landmarks_xy[0], True).quality,
                "YuNet-n's score": float(face.confidence[0]),
                **self._peers(warp(image, alignment(face.landmarks_xy[0]), extend=True)),
            }
            for name, score in others.items():
                scores.setdefault(name, {})[path] = score
        rows = [
            [name, *(f"{e.value:.3f} ({e.low:.3f}–{e.high:.3f})" for e in evaluate(tracks, given).metrics.values())]
            for name, given in scores.items()
        ]
        table("tracks-test, with 95% intervals by person", ["Scorer", "Best", "Worst", "Pair", "Regret"], rows)

        camera = np.array([re.sub(r"_S\d|-.*", "", track.name) for track in tracks for _ in track.images])
        utility = np.concatenate([track.utility for track in tracks if track.utility is not None])
        band = np.digitize([scores["bestshot"][image] for image in images], [40, 60, 75])
        cells = [[utility[(camera == name) & (band == index)] for index in range(4)] for name in np.unique(camera)]
        table(
            "Mean utility by camera and quality, where there are 10 frames or more",
            ["Camera", "Below 40", "40–60", "60–75", "Above 75"],
            [
                [name, *(f"{c.mean():.2f}" if len(c) >= 10 else "" for c in row)]
                for name, row in zip(np.unique(camera), cells, strict=True)
            ],
        )

    def wider(self) -> None:
        ours: list[Assessment] = []
        alone, peers, grades = [], [], []
        for labelled in progress(list(sets.wider(self._sets, "val")), "wider", "image"):
            chosen = (labelled.box_xywh[:, 2] >= 32) & (labelled.grades["invalid"] == 0)
            colour = sets.read(labelled.path, colour=True)
            landmarks = self._finder.with_landmarks(as_grey(colour), Detections(labelled.box_xywh[chosen])).landmarks_xy
            ours += [assess(self._models, as_grey(colour), each, False) for each in landmarks]
            alone += [face.quality for face in self._ranker.assess(as_grey(colour), landmarks)]
            peers += [self._peers(warp(colour, matrix)) for matrix in alignment(landmarks)]
            grades.append(np.column_stack([labelled.grades[name][chosen] for name in sets.WIDER_GRADES]))
        blur, _, occlusion, pose, _ = grade = np.concatenate(grades).T
        clean, faults = (
            ~grade.any(axis=0),
            {"Heavy blur": blur == 2, "Heavy occlusion": occlusion == 2, "Atypical pose": pose == 1},
        )
        scores = {"bestshot": np.array([face.quality for face in ours]), "Without the second opinion": np.array(alone)}
        scores |= {name: np.array([peer[name] for peer in peers]) for name in peers[0]}
        table(
            f"WIDER val: how often one of {clean.sum()} clean faces outranks a faulty one",
            ["Scorer", *(f"{name} ({rows.sum()})" for name, rows in faults.items())],
            [
                [name, *(outranks(score[clean], score[rows]) for rows in faults.values())]
                for name, score in scores.items()
            ],
        )
        sharpness = np.array([face.sharpness for face in ours])
        seen = np.array([-(face.hidden @ regions.AREA_SHARES) for face in ours])
        table(
            "WIDER val: how often a head puts a face of grade 0 first (a tie counts half)",
            ["Head", "Against grade 1", "Against grade 2"],
            [
                [name, *(outranks(value[label == 0], value[label == worse]) for worse in (1, 2))]
                for name, value, label in (("Sharpness", sharpness, blur), ("Occlusion", seen, occlusion))
            ],
        )

    def heads(self) -> None:
        rows, paths = [], sets.pointing04(self._sets, held_out=True)
        for path in progress(paths, "pointing", "image"):
            if scored := score_image(self._models, sets.read(path), cropped=False):
                tilt, pan = map(int, re.findall(r"[+-]\d+", path.stem))
                rows.append([-pan, tilt, *scored.assessment.pose[:2]])  # their pan is positive to the image's left
        true, error = np.array(rows)[:, :2], np.abs(np.array(rows)[:, 2:] - np.array(rows)[:, :2])
        groups = {"All": np.ones(len(true), bool), "Yaw to 45°, pitch to 30°": (np.abs(true) <= (45, 30)).all(axis=1)}
        table(
            f"Pointing'04: mean absolute error in degrees; a face was found in {len(rows)} of {len(paths)} images",
            ["Poses", "Images", "Yaw", "Pitch"],
            [
                [name, chosen.sum(), *(f"{e:.1f}" for e in error[chosen].mean(axis=0))]
                for name, chosen in groups.items()
            ],
        )
        paths, lights = sets.yaleb(self._sets, held_out=True), []
        for path in progress(paths, "yale", "image"):
            scored = score_image(self._models, sets.read(path), cropped=True)
            assert scored
            lights.append(scored.assessment.light)
        angles = np.radians([[int(angle) for angle in re.findall(r"[+-]\d+", path.stem)] for path in paths])
        off_axis, light = np.degrees(np.arccos(np.cos(angles).prod(axis=1))), np.array(lights)
        person = np.array([path.parent.name for path in paths])
        pairs = (person[:, None] == person) & (off_axis - off_axis[:, None] >= 25)
        row = [len(paths), float((light[:, None] > light)[pairs].mean()), float(spearmanr(light, -off_axis).statistic)]
        table(
            "Yale B: light against the lamp's angle",
            ["Images", "One person's pairs 25° apart, in order", "Spearman"],
            [row],
        )

    def discarding(self) -> None:
        images = [(path.parent.name, path) for path in sets.lfw(self._sets, held_out=True)]
        faces = list(named_faces(self._models, images, cropped=True, problems=[]))
        embeddings = np.array([self._judge(face.aligned) for face in progress(faces, "judge", "face")])
        comparisons = discard.Comparisons(embeddings, np.array([face.person for face in faces]))
        peers = [self._peers(face.aligned) for face in faces]
        scores = {"bestshot": [face.scored.assessment.quality for face in faces]}
        scores |= {name: [peer[name] for peer in peers] for name in peers[0]}
        scores["Random"] = np.random.default_rng(0).random(len(faces)).tolist()
        curves = {name: comparisons.curve(np.array(score)) for name, score in scores.items()}
        table(
            f"LFW, held-out people: verification rate at FAR 0.0001; {len(faces)} images, "
            f"{comparisons.genuine_pairs:,} genuine and {comparisons.impostor_pairs:,} impostor pairs",
            ["Scorer", "None removed", "10%", "20%", "30%", "Error-versus-discard area"],
            [
                [name, *(f"{v:.4f}" for v in (*curve.verification_rate[::10], curve.area))]
                for name, curve in curves.items()
            ],
        )
        if self._plot:
            discard.plot(curves, self._plot)

    def skin(self) -> None:
        """Tone is estimated, for each person, as the individual typology angle of their cheeks in colour photos."""
        rows, embeddings, names = [], [], []
        for path in progress(sets.lfw(self._sets, held_out=True, copy="lfw-colour"), "skin", "image"):
            image = sets.read(path, colour=True)
            grey = as_grey(image)
            if np.percentile(grey, 99) < 170 or (grey[50:95, 35:77] > 250).mean() > 0.02:
                continue  # well lit: it has highlights, and the face is not burnt out
            cheeks = cv2.cvtColor(
                image[64:76, [*range(32, 44), *range(68, 80)]].astype(np.float32) / 255, cv2.COLOR_BGR2Lab
            )
            lightness, _, yellow = np.median(cheeks, axis=(0, 1))
            face = assess(self._models, grey, TEMPLATE, cropped=True)
            rows.append(
                [np.degrees(np.arctan2(lightness - 50, yellow)), face.quality, face.light, self._lightqnet(image)]
            )
            embeddings.append(self._judge(image))
            names.append(path.parent.name)
        values, vectors = np.array(rows), np.array(embeddings)
        people = members(np.unique(names, return_inverse=True)[1])
        tones = np.digitize([values[own, 0].mean() for own in people], [-10, 10, 28, 41])

        def summary(tone: int) -> Iterator[object]:
            chosen = [own for own, each in zip(people, tones, strict=True) if each == tone]
            yield len(chosen)
            yield from (f"{np.mean([values[own, column].mean() for own in chosen]):.0f}" for column in (1, 2))
            right = []
            for own in (own[:10] for own in chosen if len(own) >= 3):
                utility = (vectors[own] * unit(vectors[own].sum(axis=0) - vectors[own])).sum(axis=1)
                better = utility[:, None] > utility + 0.05
                right.append((values[own, None] > values[own])[better][:, [1, 3]])
            yield len(np.concatenate(right))
            yield from np.concatenate(right).mean(axis=0).tolist()

        table(
            "Well-lit LFW faces of held-out people, by estimated skin tone",
            ["Typology angle", "People", "Mean quality", "Mean light", "Pairs", "Pair accuracy", "LightQNet's"],
            [
                [name, *summary(tone)]
                for tone, name in enumerate(
                    ["Below −10° (darkest)", "−10° to 10°", "10° to 28°", "28° to 41°", "Above 41°"]
                )
            ],
        )

    def speed(self) -> None:
        image = np.random.default_rng(0).integers(256, size=(112, 112), dtype=np.uint8)

        def lightqnet(landmarks_xy: Array, network: teachers.LightQNet) -> Array:
            return network.scores([warp(image, matrix, 96) for matrix in alignment(landmarks_xy)])

        def rows(count: int) -> list[object]:
            landmarks = np.array([TEMPLATE] * count)
            calls: list[Callable[[], object]] = [
                partial(self._ranker.assess, image, landmarks),
                partial(lightqnet, landmarks, teachers.LightQNet(count)),
            ]
            times = np.zeros((9, 2))
            for turn, column in np.ndindex(times.shape):
                start = time.process_time()
                for _ in range(100):
                    calls[column]()
                times[turn, column] = (time.process_time() - start) * 10 / count
            ours, theirs = np.median(times, axis=0).tolist()
            return [count, ours, theirs, f"{ours / theirs:.2f}"]

        columns = ["Faces a call", "bestshot", "LightQNet", "Ratio"]
        table("CPU ms a face on one core, with alignment", columns, map(rows, (1, 4, 16)))


def main() -> None:
    parts = ["tracks", "wider", "heads", "discarding", "skin", "speed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--plot", type=Path, help="where to draw the discard curves")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    benchmark = Benchmark(options.sets, options.model, options.plot)
    for part in options.only:
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()
