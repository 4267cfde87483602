import warnings
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

from bestshot.video.images import read_image
from examples import demo


def test_images_as_people_have_them(cli, portraits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos" / "more").mkdir(parents=True)
    photo = Image.fromarray(portraits[1][..., ::-1])
    turned = Image.Exif()
    turned[0x0112] = 6
    photo.save("photos/plain.png")
    photo.rotate(90, expand=True).save("photos/exif.JPG", exif=turned, quality=98)
    photo.convert("L").save("photos/grey.pgm")
    photo.convert("RGBA").save("photos/alpha.png")
    photo.convert("CMYK").save("photos/cmyk.tif")
    photo.save("photos/more/a.webp", lossless=True)
    Image.fromarray(np.asarray(photo.convert("L")).astype(np.uint16) * 257).save("photos/16-bit.png")
    (tmp_path / "photos" / "cut.png").write_bytes((tmp_path / "photos" / "plain.png").read_bytes()[:9000])
    (tmp_path / "photos" / "notes.txt").write_text("no image")
    result = cli("score", "./photos", "missing.jpg", "--json")
    assert result.status == 1 and "cut.png: a damaged image" in result.err and "missing.jpg: No such file" in result.err
    scores = {record["path"]: record["quality"] for record in result.records}
    assert len(scores) == 7 and list(scores.values()) == pytest.approx([scores["./photos/more/a.webp"]] * 7, abs=1.5)


def test_only_cropped_images_always_get_a_score(cli, tmp_path):
    for name, image in {
        "wall": demo.lobby(),
        "dot": np.zeros((1, 1), np.uint8),
        "line": np.zeros((2, 900), np.uint8),
    }.items():
        cv2.imwrite(str(tmp_path / f"{name}.png"), image)
    plain, cropped = cli("score", tmp_path, "--json"), cli("score", tmp_path, "--json", "--cropped")
    assert plain.status == 0 and [record["quality"] for record in plain.records] == [None] * 3
    assert len(cropped.records) == 3 and all(0 < record["quality"] < 25 for record in cropped.records)


def test_an_image_past_the_limit_is_refused(cli, tmp_path):
    Image.new("1", (12000, 12000)).save(tmp_path / "huge.png")
    assert "larger than the limit" in cli("score", tmp_path / "huge.png").err


def test_scoring_on_many_threads_silences_no_later_warning(portraits, tmp_path):
    """Warnings are how `select` tells of people who got no shot."""
    cv2.imwrite(str(photo := tmp_path / "photo.png"), cv2.resize(portraits[0], (900, 900)))
    before = list(warnings.filters)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(read_image, [photo] * 40))
    assert warnings.filters == before
