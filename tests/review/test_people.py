"""People on the page, in a real browser."""

import zipfile

import cv2
from playwright.sync_api import expect

from tests.review.tools import MARKUP, delay, go
from tests.tools import ffmpeg, rows, stored


def test_what_is_named_merged_and_split_outlasts_regrouping(page, cli, clip, filled, tmp_path):
    def people():
        return [(shot["person"], shot["name"]) for shot in stored(filled)]

    ffmpeg("-i", clip, "-t", 2.4, tmp_path / "again.mp4")
    assert cli("run", tmp_path / "again.mp4", "-o", filled).status == 0
    go(page, "people")
    expect(page.get_by_text("not grouped yet")).to_be_visible()
    assert "3 visits by 2 people" in cli("people", filled).out
    first, second, third = (shot["id"] for shot in stored(filled))
    page.reload()
    delay(page, 100)
    page.get_by_text("2 visits").click()
    page.fill("[name=name]", MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(MARKUP)
    page.locator(f"[data-shot='{third}']").check()
    page.get_by_text("These are someone else").click()
    expect(page.locator(".total")).to_have_text("1 visit")
    page.get_by_role("link", name="People").click()
    expect(page.locator(".total")).to_have_text("3 people")
    for person in (first, second):
        page.locator(f".cell:has([href$='{person}']) input").check()
    page.get_by_text("Merge into one person").click()
    expect(page.locator(".total")).to_have_text("2 people")
    decided = [(first, MARKUP), (first, MARKUP), (third, None)]
    assert people() == decided
    for command in (
        ("people", filled),
        ("people", filled, "--regroup", "--same-person", 0.01),
        ("run", clip, "-o", filled, "--replace", "--people"),
    ):
        assert cli(*command).status == 0 and sorted(people(), key=str) == sorted(decided, key=str)
    assert cli("people", filled, "--forget").status == 0 and MARKUP.encode() not in (filled / "shots.db").read_bytes()


def test_a_dropped_photo_finds_its_visits_and_stores_nothing(page, portraits, filled, tmp_path):
    cv2.imwrite(str(tmp_path / "wall.png"), portraits[1][:20])
    page.evaluate(
        """(bytes) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], "photo.png"));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
        }""",
        list(cv2.imencode(".png", portraits[1])[1].tobytes()),
    )
    expect(page.locator(".card").first).to_contain_text("Match")
    page.get_by_label("Tick this shot").first.check()
    with page.expect_download() as download:
        page.get_by_text("Export these as a case").click()
    said = zipfile.ZipFile(download.value.path()).read("index.html").decode()
    assert stored(filled)[1]["id"] in said and "search by photo: matched by a machine" in said
    page.set_input_files("[type=file]", tmp_path / "wall.png")
    expect(page.get_by_role("alert")).to_contain_text("no face found")
    assert rows(filled, "SELECT * FROM embeddings") == []
