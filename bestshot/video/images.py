"""Reading still images as people have them."""

import io
import os
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from bestshot.core import limits
from bestshot.core.arrays import Image
from bestshot.core.errors import SourceError
from bestshot.core.files import walk

IMAGE_SUFFIXES = set(
    ".jpg .jpeg .jpe .jfif .mpo .png .webp .avif .heic .heif .hif .bmp .tif .tiff .pgm .ppm .pnm".split()
)
_UNREAD_SUFFIXES = set(".jxl .jp2 .j2k .tga .exr .dng .cr2 .cr3 .nef .arw .orf .raf .rw2 .pef .srw".split())
"""Those of other files that hold photos."""
_FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "BMP", "TIFF", "PPM", "GIF", "HEIF"]

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def read_image(path: Path, content: bytes | None = None) -> Image:
    """Upright 8-bit pixels: grey if the file is, otherwise BGR. What is transparent becomes white.

    With its `content`, the path only names it.
    """
    file = path if content is None else io.BytesIO(content)
    try:
        with Pillow.open(file, formats=_FORMATS) as image:
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise Pillow.DecompressionBombError
            ImageOps.exif_transpose(image, in_place=True)
            return _pixels(image)
    except Pillow.DecompressionBombError:
        raise SourceError(f"{path}: larger than the limit of {limits.IMAGE_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise SourceError(f"{path}: not an image") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise SourceError(f"{path}: {getattr(error, 'strerror', None) or f'a damaged image ({error})'}") from None


def _pixels(image: Pillow.Image) -> Image:
    if image.mode.startswith("I"):
        return np.asarray(np.asarray(image).clip(0, 65535) >> 8, np.uint8)
    if image.has_transparency_data:
        image = Pillow.alpha_composite(Pillow.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode == "L":
        return np.asarray(image)
    return cv2.cvtColor(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), cv2.COLOR_RGB2BGR)


def find_images(paths: Iterable[str], problems: list[str]) -> list[str]:
    """Each path as given, or for a folder, the images below it joined to it."""
    found = []
    for given in paths:
        if not Path(given).is_dir():
            found.append(given)
            continue
        files = [file for _, files in walk(Path(given), problems) for file in files]
        below = [file.relative_to(given) for file in files if is_image(file) or file.suffix.lower() == ".gif"]
        problems += [
            f"{file}: not read; save it as JPEG or PNG" for file in files if file.suffix.lower() in _UNREAD_SUFFIXES
        ]
        if not below:
            problems.append(f"{given}: no images in this folder")
        found += [os.path.join(given, file) for file in below]  # noqa: PTH118  (Path would drop a leading ./)
    return found
