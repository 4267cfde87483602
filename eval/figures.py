"""Draws the manual's pictures of quality and of the regions, from the demo's public-domain portraits.

python -m eval.figures docs
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from bestshot import Settings
from bestshot.core.align import alignment, warp
from bestshot.core.arrays import Image
from bestshot.core.pixels import as_grey
from bestshot.pipeline.models import load_models
from bestshot.pipeline.stills import score_image
from bestshot.quality import regions
from bestshot.training import degrade
from examples import demo


def caption(image: Image, text: str, at: tuple[int, int], size: float = 0.55) -> Image:
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    cv2.rectangle(image, (at[0] - 2, at[1] - height - 2), (at[0] + width + 1, at[1] + 3), (0, 0, 0), -1)
    cv2.putText(image, text, at, cv2.FONT_HERSHEY_SIMPLEX, size, (255, 255, 255), 1, cv2.LINE_AA)
    return image


def main(folder: Path) -> None:
    models, columns = load_models(Settings()), []
    for portrait in demo.portraits():
        scored = score_image(models, portrait, cropped=False)
        assert scored
        landmarks = scored.face.landmarks_xy
        blurred = [degrade.defocus(portrait, sigma) for sigma in np.linspace(0.05, 6, 60)]
        noisy = [
            degrade.jpeg(degrade.noise(degrade.tone(portrait, 0.03**step), 7 * step, np.random.default_rng(0)), 60)
            for step in np.linspace(0, 1, 60)
        ]
        for images in (blurred, noisy):
            scores = np.array([models.ranker.assess(as_grey(image), landmarks)[0].quality for image in images])
            nearest = [int(np.abs(scores - level).argmin()) for level in (80, 50, 20)]
            faces = [warp(images[index], alignment(landmarks[0]), 168) for index in nearest]
            columns.append(
                np.vstack([caption(f, f"{scores[i]:.0f}", (6, 20)) for f, i in zip(faces, nearest, strict=True)])
            )
    cv2.imwrite(str(folder / "quality.jpg"), np.hstack(columns))
    face = warp(portrait, alignment(landmarks[0]), 4 * 112)
    for number, (x, y, width, height) in enumerate((4 * regions.BOXES).astype(int).tolist()):
        cv2.rectangle(face, (x, y), (x + width, y + height), (255, 255, 255))
        caption(face, str(number), (x + 4, y + 16), 0.45)
    cv2.imwrite(str(folder / "regions.jpg"), face)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
