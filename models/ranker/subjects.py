"""The faces that the ranker learns from, each with what is known of it before any teacher has seen it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from bestshot.core.align import alignment, typical_landmarks
from bestshot.core.arrays import Array
from bestshot.core.boxes import intersections, sides
from bestshot.detection.detections import Detections
from bestshot.quality import regions
from bestshot.training.augment import CANVAS, Original, from_canvas, to_canvas
from bestshot.training.occluders import Cutout
from models import annotate, sets, teachers
from models.detector.scenes import back_of_head

_FAIRFACE_PHOTOS = 24_000
_CHOKEPOINT = Detections([[10, 0, 75, 96]], [1], [typical_landmarks(np.array([10.0, 0, 75, 96]))])
_YALE = Detections([[-6, -45, 180, 245]], [1], [sets.YALE_LANDMARKS])
_UNKNOWN = np.full(len(regions.NAMES), np.nan)
_OFTEN_UNDER_HAIR = np.array([any(part in name for part in ("forehead", " ear")) for name in regions.NAMES])


@dataclass(frozen=True)
class Subject:
    set: str
    face: Original
    pose: Array
    person: str
    occasion: str
    track: str | None = None
    realigned: Original | None = None
    """A ChokePoint crop aligned by its fixed eye positions. The teacher's landmarks stray on such tight crops."""
    faulty: bool = False
    """Whether WIDER's labellers found it heavily blurred, heavily occluded or in an atypical pose."""


def cutouts(annotated: list[annotate.Annotated], rng: np.random.Generator) -> list[Cutout]:
    """Real hair, hats, sunglasses and heads from CelebAMask, and blobs of WIDER's scenes."""
    found: list[Cutout] = []
    for item in annotated:
        if item.set == "celebamask" and len(item.faces) == 1 and item.faces.confidence[0] > 0.7:
            matrix = alignment(item.faces.landmarks_xy[0])
            pixels = to_canvas(sets.read(item.path), matrix)
            masks = {k: to_canvas(v.astype(np.uint8), matrix) for k, v in sets.celebamask_parts(item.path).items()}
            dark_glasses = masks["glasses"].any() and pixels[masks["glasses"] > 0].mean() < 70
            for name in ["hat", "hair"] + ["glasses"] * int(dark_glasses) * 10:
                if regions.covered(from_canvas(masks[name])).mean() > 0.12:
                    found.append((pixels, masks[name]))
            if rng.random() < 0.25:
                outline = cv2.circle(np.zeros_like(pixels), (CANVAS // 2,) * 2, CANVAS // 2 - 2, (1,), -1)
                found.append((pixels, masks["person"] * outline))
        elif item.set == "wider" and rng.random() < 0.4:
            scene = sets.read(item.path)
            left, top = rng.integers(0, np.array(scene.shape[::-1]) - 160)
            outline = cv2.ellipse(
                np.zeros((CANVAS, CANVAS), np.uint8), ((64, 64), rng.uniform(50, 120, 2).tolist(), 0), (1,), -1
            )
            found.append((cv2.resize(scene[top : top + 160, left : left + 160], (CANVAS, CANVAS)), outline))
    return found


def _images(name: str, folder: Path, annotated: list[annotate.Annotated]) -> Iterator[annotate.Annotated]:
    """The studio sets' true angles are not used: they measure the heads."""
    teacher = annotate.teacher_detector()
    match name:
        case "pointing04":
            for path in sets.pointing04(folder, held_out=False):
                yield annotate.Annotated(name, path, annotate.find(teacher, sets.read(path, colour=True), 192))
        case "yaleb":
            yield from (annotate.Annotated(name, path, _YALE) for path in sets.yaleb(folder, held_out=False))
        case "fairface":
            for path in list(sets.fairface(folder, "train"))[:_FAIRFACE_PHOTOS]:
                face = annotate.close_up(teacher, sets.read(path, colour=True), sets.FAIRFACE_BOX)
                yield annotate.Annotated(name, path, face)
        case _:
            yield from (item for item in annotated if item.set == name)


def subjects(set_name: str, folder: Path, annotated: list[annotate.Annotated]) -> Iterator[Subject]:
    head_pose = teachers.HeadPose()
    grades = {image.path: image.grades for image in sets.wider(folder, "train")} if set_name == "wider" else {}
    for item in _images(set_name, folder, annotated):
        found = item.faces
        if item.set == "chokepoint":
            found = Detections.join([found[(found.confidence >= 0.6) & (found.box_xywh[:, 2] > 45)], _CHOKEPOINT])[:1]
        usable = np.isfinite(found.landmarks_xy).all(axis=(1, 2)) & (found.box_xywh[:, 2] >= 22)
        if item.set in ("wider", "rmfd"):
            chosen = np.flatnonzero(usable & (found.confidence >= 0.7))
        else:  # a portrait: its largest face is the named person's
            chosen = np.argsort(-sides(found.box_xywh) * usable)[: int(usable.any())]
        if not len(chosen):
            continue
        colour = sets.read(item.path, colour=True)
        infrared = item.set != "chokepoint" and len(item.path.name + item.path.parent.name) % 7 == 0
        grey = np.ascontiguousarray(colour[..., 2]) if infrared else cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
        for index in chosen:
            landmarks = found.landmarks_xy[index]
            face, pose = Original.cut(grey, landmarks), head_pose(colour, found.box_xywh[index], landmarks)
            name = f"{item.path}#{index}"
            subject = Subject(item.set, face, pose, person=name, occasion=name)
            hidden = np.where(_OFTEN_UNDER_HAIR, np.nan, 0)
            if item.set == "chokepoint":
                person, sequence = item.path.parent.name, item.path.parents[1].name
                face = replace(face, blur=np.nan, dimness=np.nan)
                subject = replace(subject, person=person, occasion=sequence[:-3], track=f"{sequence}/{person}")
            elif item.set == "cfp":
                subject = replace(subject, person=f"cfp/{item.path.parents[1].name}")
            elif item.set in ("pointing04", "yaleb"):
                subject = replace(subject, person=f"{item.set}/{item.path.parent.name}")
                if item.set == "yaleb":
                    face, subject = replace(face, dimness=np.nan), replace(subject, pose=np.full(3, np.nan))
                    pose = np.zeros(3)
            elif item.set == "lfw":
                face, subject = replace(face, blur=1.0), replace(subject, person=f"lfw/{item.path.parent.name}")
            elif item.set in ("mtfl", "fairface"):
                face = replace(face, blur=0.8)  # their images were resized
            elif item.set == "rmfd":
                hidden = _UNKNOWN
            elif item.set == "celebamask":
                parts = sets.celebamask_parts(item.path)
                cover = to_canvas((parts["hair"] | parts["hat"]).astype(np.uint8), alignment(landmarks))
                hidden = regions.covered(from_canvas(cover))
            else:
                grade = {key: int(values[index]) for key, values in grades[item.path].items()}
                blur = max(face.blur, (0, 1.5, 3)[grade["blur"]])
                face = replace(face, blur=blur, dimness=1.6 * grade["illumination"])
                hidden = _UNKNOWN if grade["occlusion"] else hidden
                subject = replace(subject, faulty=2 in (grade["blur"], grade["occlusion"]) or grade["pose"] == 1)
            face = replace(face, hidden=np.where(regions.turned_away(pose[0]), 1, hidden))
            if subject.track:
                fixed = Original.cut(grey, _CHOKEPOINT.landmarks_xy[0])
                subject = replace(
                    subject, realigned=replace(face, canvas=fixed.canvas, landmarks_xy=fixed.landmarks_xy)
                )
            yield replace(subject, face=face)


def false_alarms(annotated: list[annotate.Annotated]) -> Iterator[Subject]:
    """What the teaching detector half takes for faces in WIDER's scenes, and backs of heads."""
    teacher, numbers = annotate.teacher_detector(), count()
    for item in (item for item in annotated if item.set in ("wider", "celebamask")):
        if item.set == "celebamask":
            grey, landmarks = back_of_head(item.path), item.faces.landmarks_xy[:1]
        else:
            colour = sets.read(item.path, colour=True)
            found = teacher.detect(cv2.pyrDown(colour)[None], 0.04)[0].placed(2)
            clear = ~intersections(found.box_xywh, item.faces.box_xywh).any(axis=1) & (found.confidence < 0.6)
            grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
            landmarks = found.landmarks_xy[clear & (found.box_xywh[:, 2] > 24)][:5]
        for points in landmarks if grey is not None and np.isfinite(landmarks).all() else ():
            assert grey is not None
            name = f"other/{next(numbers)}"
            face = replace(Original.cut(grey, points), blur=np.nan, dimness=np.nan, hidden=_UNKNOWN)
            yield Subject("other", face, np.full(3, np.nan), name, name)
