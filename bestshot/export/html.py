"""Self-contained pages of faces."""

import base64
from collections.abc import Iterable
from html import escape
from pathlib import Path

import cv2

from bestshot.core.arrays import Image
from bestshot.core.errors import SourceError
from bestshot.core.files import replacing
from bestshot.core.pixels import as_bgr, jpeg
from bestshot.video.images import read_image

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = """
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 1200px; margin: 0 auto; padding: 24px }
h2 { font-size: 16px; margin: 28px 0 10px; overflow-wrap: anywhere }
section { display: flex; flex-wrap: wrap; gap: 12px }
figure { margin: 0; width: 128px; break-inside: avoid }
img { width: 128px; height: 160px; object-fit: cover; border-radius: 8px; background: #8883 }
figcaption { font-size: 12px; opacity: .8; overflow-wrap: anywhere } figcaption b { font-size: 15px }
.best img { outline: 3px solid #1a9c62 } .worst img { outline: 3px solid #d9483b }
"""


def thumbnail(path: Path, problems: list[str], height: int = 240) -> Image | None:
    try:
        image = read_image(path)
    except SourceError as error:
        problems.append(str(error))
        return None
    width = max(round(image.shape[1] * height / len(image)), 1)
    image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if len(image) > height else cv2.INTER_CUBIC)
    return as_bgr(image)


def figure(image: Image | None, title: str, lines: Iterable[str], kind: str = "") -> str:
    source = "" if image is None else f' src="data:image/jpeg;base64,{base64.b64encode(jpeg(image, 85)).decode()}"'
    caption = "".join(f"<br>{escape(line)}" for line in lines)
    caption = f"<figcaption><b>{escape(title)}</b>{caption}</figcaption>"
    return f'<figure class="{kind}"><img alt="{"Missing" if image is None else "A face"}"{source}>{caption}</figure>'


def page_start(title: str, lead: str, style: str = "", allowed: str = "img-src data:") -> str:
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}; {allowed}">'
        f"<title>{escape(title)}</title><style>{_STYLE}{style}</style><h1>{escape(title)}</h1><p>{escape(lead)}</p>"
    )


def write_page(path: Path, title: str, lead: str, sections: Iterable[tuple[str, Iterable[str]]]) -> None:
    """Each section is a heading and its figures."""
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", errors="replace") as out:
        out.write(page_start(title, lead))
        for heading, figures in sections:
            out.write(f"<h2>{escape(heading)}</h2><section>")
            out.writelines(figures)
            out.write("</section>")
