"""Include and exclude polygons, applied to faces and to images."""

import cv2
import numpy as np

from bestshot.config.settings import Polygon, Zones
from bestshot.core.arrays import Array, Image
from bestshot.core.boxes import centres
from bestshot.detection.detections import Detections


def allowed(zones: Zones, faces: Detections, size_wh: Array) -> Array:
    """Whether each face has its centre in an included zone, and none of its landmarks in an excluded one."""
    wanted = np.ones(len(faces), bool)
    if zones.include:
        wanted &= _inside(zones.include, centres(faces.box_xywh) / size_wh)
    if zones.exclude:
        wanted &= ~_inside(zones.exclude, faces.landmarks_xy.reshape(-1, 2) / size_wh).reshape(-1, 5).any(axis=1)
    return wanted


def _inside(polygons: list[Polygon], points: Array) -> Array:
    outlines = [np.array(polygon, np.float32) for polygon in polygons]
    return np.array(
        [
            any(cv2.pointPolygonTest(outline, point, False) >= 0 for outline in outlines)
            for point in points.clip(0, 1).tolist()
        ],
        bool,
    )


def blanked(zones: Zones, image: Image) -> Image:
    """The same array, with the excluded zones painted black."""
    for polygon in zones.exclude:  # one at a time: drawn together, overlaps would cancel out
        cv2.fillPoly(image, [np.rint(np.array(polygon) * image.shape[1::-1]).astype(np.int32)], (0, 0, 0))
    return image
