"""Labelling on the page, in a real browser."""

import re
import shutil
import zipfile

from playwright.sync_api import expect

import bestshot
from bestshot.export.dataset import agreed
from bestshot.store.labels import Mark
from bestshot.training.collect import Collector
from tests.review.tools import MARKUP, delay, go
from tests.tools import stored


def begin(page, name):
    go(page, "label")
    page.fill("[name=labeller]", name)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(f"Labelling as {name.strip()}")


def test_typing_ahead_of_a_slow_server_makes_a_data_set(page, cli, filled, tmp_path):
    delay(page, 100)
    for name, steps in (("Ada", 3), (MARKUP, 3), ("Cy", 5)):
        begin(page, name)
        expect(page.locator(".badge, .card.best")).to_have_count(0)
        for key in ["w", *["ArrowRight"] * steps, "b", "Enter"] * 2:
            page.keyboard.press(key)
        expect(page.get_by_text("All tracks are labelled")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("button", name="Export data set").click()
        expect(page.get_by_role("status")).to_contain_text(re.compile(r"2 tracks \(2 by \d labeller"))
        page.get_by_text("Change labeller").click()
    archive = shutil.copy(download.value.path(), tmp_path / "tracks.zip")
    assert (
        "2 tracks (2 by 3 labellers). Left out: none"
        in cli("export", filled, "--format", "tracks", "-o", tmp_path / "set").err
    )
    table = (tmp_path / "set" / "labels.csv").read_bytes()
    assert table == zipfile.ZipFile(archive).read("tracks/labels.csv")
    assert re.findall(r",(\w+)\r", table.decode())[1:] == ["worst", "normal", "normal", "best", *["normal"] * 4] * 2
    (figures,) = cli("eval", archive, "--json").records
    assert (figures["tracks"], figures["pairs"]) == (2, 26) and figures["pair_accuracy"] > 0.5
    assert Collector(bestshot.Settings(), None, 0).tracks(archive).original.sum() == 16


def test_a_track_is_clicked_through_rejected_and_reached_again(page, cli, filled, tmp_path):
    first, second = (shot["id"] for shot in stored(filled))
    page.set_viewport_size({"width": 390, "height": 420})
    begin(page, "Ada")
    page.get_by_role("button", name="Worst").click()
    page.keyboard.press("ArrowLeft")
    current, actions = page.locator(".frames .current"), page.locator(".actions")
    expect(current.locator("img")).to_have_attribute("alt", "Frame 8")
    expect(current.locator("img")).to_have_css("object-fit", "contain")
    assert 0 <= current.bounding_box()["y"] < actions.bounding_box()["y"] - current.bounding_box()["height"] + 1
    page.get_by_role("button", name="Best").click()
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(f"{second}$"))
    page.keyboard.press("x")
    expect(page.get_by_text("All tracks are labelled")).to_be_visible()
    page.get_by_text("Change labeller").click()
    begin(page, " ADA")
    page.get_by_text("All tracks", exact=True).click()
    expect(page.locator(".card")).to_have_text(["done", "rejected"])
    page.locator(".card").first.click()
    expect(page.locator(".card.best, .card.worst")).to_have_count(2)
    said = cli("export", filled, "--format", "tracks", "-o", tmp_path / "set").err
    assert "1 track (1 by 1 labeller). Left out: 1 rejected" in said
    assert (tmp_path / "set" / "tracks.csv").read_text().split()[1:] == [f"{first},1,0,", f"{second},0,1,rejected"]


def test_most_labellers_must_agree():
    assert agreed([Mark([1], [2])]) == {1: "best", 2: "worst"}
    assert agreed([Mark([1], [2]), Mark([3], [2])]) == {2: "worst"}
    assert agreed([Mark([1, 3], [2]), Mark([3], [4]), Mark([1], [5])]) == {1: "best", 3: "best"}
