"""Builds a short clip of two people, and finds the best shot of each.

    python examples/demo.py [FOLDER]

The portraits are in the public domain, and ship with matplotlib (Grace Hopper) and scikit-image (Eileen Collins).
One person comes into focus and blurs again. The other steps out of the dark and passes behind a post.
"""

import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import cv2
import matplotlib.cbook
import numpy as np
import skimage.data

from bestshot.core.arrays import Image

WIDTH, HEIGHT, FPS, SECONDS = 640, 360, 25, 7


def portraits() -> tuple[Image, Image]:
    """Head and shoulders, 200×250, with the face about 70 px wide in the upper middle."""
    hopper = np.asarray(cv2.imread(str(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))))
    collins = cv2.cvtColor(skimage.data.astronaut(), cv2.COLOR_RGB2BGR)  # type: ignore[no-untyped-call,unused-ignore]
    first, second = (
        cv2.resize(part, (200, 250), interpolation=cv2.INTER_AREA)
        for part in (hopper[:, 25:505], collins[:320, 97:353])
    )
    return first, second


def lobby(width: int = WIDTH, height: int = HEIGHT) -> Image:
    shade = np.linspace((150, 140, 130), (95, 90, 88), height)[:, None] * np.linspace(0.85, 1.1, width)[:, None]
    shade[:, ::80] *= 0.8
    shade[::90] *= 0.85
    return np.asarray(shade, np.uint8)


def place(scene: Image, portrait: Image, x: float, y: float, scale: float = 1.0) -> None:
    """Blend a portrait into the scene, with its centre at x, y."""
    height, width = portrait.shape[:2]
    outline = np.zeros((height, width), np.float32)
    cv2.ellipse(outline, (width // 2, height // 2), (width // 2 - 10, height // 2 - 8), 0, 0, 360, (1,), -1)
    move = np.array([[scale, 0, x - scale * width / 2], [0, scale, y - scale * height / 2]])
    opacity = cv2.warpAffine(cv2.blur(outline, (11, 11)), move, scene.shape[1::-1])
    scene[:] = cv2.blendLinear(cv2.warpAffine(portrait, move, scene.shape[1::-1]), scene, opacity, 1 - opacity)


def frames() -> Iterator[Image]:
    first, second = portraits()
    for time in np.arange(SECONDS * FPS) / FPS:
        scene = lobby()
        if time < 3.6:
            blur = np.interp(time, [0, 1, 1.5, 2.1, 2.6, 3.6], [5, 3, 0.1, 0.1, 3, 5])
            place(scene, cv2.GaussianBlur(first, (0, 0), blur), 330 - 70 * time, 190, 0.9 + 0.08 * time)
        if time > 2.4:
            light = np.interp(time, [2.4, 3.4, 4.2], [0.15, 0.3, 1])
            place(scene, (second * light).astype(np.uint8), 560 - 62 * (time - 2.4), 200, 1.05)
        scene[:, 352:382] = (48, 52, 60)
        yield scene


def write_clip(path: Path, images: Iterable[Image]) -> Path:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", FPS, options={"crf": "20", "preset": "veryfast", "g": str(FPS)})
        for index, image in enumerate(images):
            if not index:
                stream.cctx.height, stream.cctx.width = image.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode(None))
    return path


if __name__ == "__main__":
    folder = Path(sys.argv[1] if sys.argv[1:] else "demo")
    folder.mkdir(exist_ok=True)
    clip = folder / "lobby.mp4"
    if not clip.exists():
        write_clip(folder / "unfinished.mp4", frames()).replace(clip)
    run = [sys.executable, "-m", "bestshot", "run", str(clip), "-o", str(folder / "shots"), "--keep-frames", "8"]
    sys.exit(subprocess.call(run))
