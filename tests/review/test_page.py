"""The review page, in a real browser, and its guards."""

import http.client
import json
import re
import shutil
import signal
import time
import zipfile
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from bestshot.config.site import load_site
from bestshot.export.dataset import agreed
from bestshot.store.labels import Mark
from tests.tools import Running, ffmpeg, http_server, program, rows, stored, wait_for

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def address(filled):
    with Running("review", filled, "--port", 0) as server:
        yield wait_for(lambda: server.out)[0].strip()
        assert server.end(signal.SIGINT) == 0 and not server.said("Traceback")


@pytest.fixture
def page(browser, address):
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page, faults, hosts = context.new_page(), [], set()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        page.goto(address)
        yield page
        assert not faults and hosts <= {"127.0.0.1", None}


def ask(address, path, method="GET", body=None, token=True, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc)
    login = {"Authorization": f"Bearer {parts.query.removeprefix('token=')}"} if token else {}
    connection.request(method, path, body, {"Content-Type": "application/json"} | login | headers)
    answer = connection.getresponse()
    return answer.status, answer.read()


def test_browsing_and_filtering_while_a_run_writes(page, cli, clip, filled, tmp_path):
    cards = page.locator(".card")
    expect(cards).to_have_count(2)
    ffmpeg("-i", clip, "-t", 2, tmp_path / f"{MARKUP}.mp4")
    cli(
        "run",
        tmp_path / f"{MARKUP}.mp4",
        "-o",
        filled,
        "--start",
        "2026-05-01T21:30:00Z",
        "--timezone",
        "Europe/Berlin",
    )
    expect(cards).to_have_count(3)
    expect(cards.first).to_contain_text(re.compile(rf"23:30:0\d2026-05-01{re.escape(MARKUP)}"))
    page.select_option("[name=source]", str(clip))
    expect(cards).to_have_count(2)
    page.select_option("[name=source]", "")
    page.fill("[name=since]", "22:00")
    page.fill("[name=until]", "06:00")
    expect(cards).to_have_count(1)
    page.fill("[name=min_quality]", "99")
    expect(page.get_by_text("No shots match")).to_be_visible()
    status = {"up": True, "lag": 0.31, "error": None, "at": time.time()}
    rows(
        filled,
        "INSERT INTO sources (key, name, settings, generation, status) VALUES ('k', ?, '{}', 0, ?)",
        MARKUP,
        json.dumps(status),
    )
    expect(page.locator(".cameras .up")).to_have_text(f"{MARKUP}up, lag 0.3 s")


def test_a_shot_shows_why_and_can_be_downloaded_and_deleted(page, filled):
    kept, doomed = stored(filled)
    rows(filled, "INSERT INTO outbox (receiver, shot_id, record) VALUES ('webhook', ?, '{}')", doomed["id"])
    page.locator(".card").first.click()
    for part, count in {".regions polygon": 23, ".scene .box": 1, ".plot polyline": 1, ".strip .card": 8}.items():
        expect(page.locator(part)).to_have_count(count)
    with page.expect_download() as download:
        page.get_by_text("Download face").click()
    assert download.value.path().read_bytes() == (filled / doomed["face"]).read_bytes()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_text("Delete").click()
    expect(page.locator(".grid .card")).to_have_count(1)
    assert stored(filled) == [kept] and rows(filled, "SELECT * FROM outbox") == []
    assert all(kept["id"] in path.name for path in filled.rglob("*.jpg"))
    page.go_back()
    expect(page.get_by_text("no longer in the store")).to_be_visible()


def test_drawn_zones_are_valid_settings(page, tmp_path):
    page.get_by_role("link", name="Zones").click()
    canvas = page.locator(".canvas")
    size = canvas.bounding_box()
    for x, y in ((0.25, 0.25), (0.75, 0.25), (0.5, 0.995)):
        canvas.click(position={"x": x * size["width"], "y": y * size["height"]})
    page.get_by_text("Finish zone").click()
    page.get_by_text("Copy YAML").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    (tmp_path / "site.yaml").write_text(page.evaluate("navigator.clipboard.readText()"))
    (zone,) = load_site(tmp_path / "site.yaml", {}).zones.include
    assert [value for corner in zone for value in corner] == pytest.approx([0.25, 0.25, 0.75, 0.25, 0.5, 1], abs=0.01)


def test_labelling_by_keyboard_makes_a_data_set(page, cli, filled, tmp_path):
    page.get_by_role("link", name="Label").click()
    for name, steps in (("Ada", 3), (MARKUP, 3), ("Cy", 5)):
        page.fill("[name=labeller]", name)
        page.keyboard.press("Enter")
        for done in range(2):
            expect(page.get_by_text(f"{done} of 2 tracks done")).to_be_visible()
            expect(page.locator("h1")).to_have_text(f"Labelling as {name}")
            expect(page.locator(".badge, .card.best")).to_have_count(0)
            for key in ["w", *["ArrowRight"] * steps, "b"]:
                page.keyboard.press(key)
            expect(page.locator(".card.best")).to_have_count(1)
            assert len(rows(filled, "SELECT 1 FROM marks WHERE labeller = ? AND best != '[]'", name)) == done + 1
            page.keyboard.press("Enter")
        expect(page.get_by_text("All tracks are labelled")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("button", name="Export data set").click()
        page.get_by_text("Change labeller").click()
    zipfile.ZipFile(shutil.copy(download.value.path(), tmp_path / "a.zip")).extractall(tmp_path / "page")
    assert cli("export", filled, "--format", "tracks", "-o", tmp_path / "tracks").status == 0
    table = (tmp_path / "tracks" / "labels.csv").read_text()
    assert table == (tmp_path / "page" / "tracks" / "labels.csv").read_text()
    assert re.findall(r",(\w+)\n", table)[1:] == ["worst", "normal", "normal", "best", *["normal"] * 4] * 2
    (figures,) = cli("eval", tmp_path / "tracks", "--json").records
    assert (figures["tracks"], figures["pairs"]) == (2, 26) and figures["pair_accuracy"] > 0.5
    assert cli("train", "--tracks", tmp_path / "tracks", "-o", tmp_path / "own.onnx", "--steps", 1).status == 0


def test_most_labellers_must_agree():
    assert agreed([Mark([1], [2])]) == {1: "best", 2: "worst"}
    assert agreed([Mark([1], [2]), Mark([3], [2])]) == {2: "worst"}
    assert agreed([Mark([1, 3], [2]), Mark([3], [4]), Mark([1], [5])]) == {1: "best", 3: "best"}


def test_the_guards(address, filled):
    shot = stored(filled)[0]
    (filled / "stray.jpg").write_bytes(b"private")
    for path in ("/", "/page.js", "/api/shots", f"/images/{shot['face']}"):
        assert ask(address, path)[0] == 200
        assert ask(address, path, token=False)[0] == ask(address, f"{path}?token=%C3%A9", token=False)[0] == 401
        assert ask(address, path, Host="other.example")[0] == ask(address, path, Origin="http://127.0.0.1:1")[0] == 403
    for path in ("shots.db", "stray.jpg", "../out/shots.db", "%2e%2e/out/shots.db", "%00"):
        assert ask(address, f"/images/{path}")[0] == 404
    assert ask(address, f"/api/labels/{shot['id']}", "PUT", **{"Content-Length": "10000000"})[0] == 413
    assert (
        ask(address, f"/api/labels/{shot['id']}", "PUT", json.dumps({"labeller": "A", "best": [-5], "worst": []}))[0]
        == 422
    )
    assert ask(address, "/api/shots?since=noon")[0] == 422
    assert b"quality" not in ask(address, f"/api/labels/{shot['id']}?labeller=A")[1]


def test_another_site_can_neither_read_nor_change_even_with_the_token(page, address, filled):
    def blank(handler):
        handler.send_response(200)
        handler.end_headers()

    shot, (origin, _, token) = stored(filled)[0], address.partition("/?")
    with http_server(blank) as other:
        page.goto(other)
        outcomes = page.evaluate(
            """async ([shot, image]) => (await Promise.allSettled([
                fetch(shot), fetch(shot, {method: "DELETE"}), Object.assign(new Image(), {src: image}).decode()
            ])).map((outcome) => outcome.status)""",
            [f"{origin}/api/shots/{shot['id']}?{token}", f"{origin}/images/{shot['face']}?{token}"],
        )
    assert outcomes == ["rejected"] * 3 and len(stored(filled)) == 2
