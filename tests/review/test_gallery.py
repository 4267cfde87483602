"""Finding shots on the page, in a real browser."""

import json
import re
import signal
import time
import zipfile
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from bestshot.pipeline.shot import utc_text
from bestshot.store.filter import Filter
from bestshot.store.records import EncodedShot
from bestshot.store.store import Store
from tests.review.tools import MARKUP, delay, go
from tests.tools import Running, ffmpeg, rows, stored, wait_for


def copies(folder, count, **changes):
    """More of the first shot, a minute apart from noon on 2 May."""
    with Store(folder) as store, store.transaction():
        shot = store.shots.get(store.shots.ids()[0])
        key, first = store.shots.origin(shot.record["id"])[0], store.browse.count(Filter())
        for number in range(first, first + count):
            at = datetime(2026, 5, 2, 12, tzinfo=UTC) + timedelta(minutes=number)
            record = shot.record | {"id": f"copy-{number}", "recorded_at": utc_text(at)} | changes
            store.shots.add(key, EncodedShot(record, shot.detail, {}, at.isoformat()))


def test_filters_live_in_the_address_while_a_run_writes(page, cli, clip, filled, tmp_path):
    cards = page.locator(".card")
    expect(cards).to_have_count(2)
    other = tmp_path / MARKUP / clip.name
    other.parent.mkdir()
    ffmpeg("-i", clip, "-t", 2, other)
    cli("run", other, "-o", filled, "--start", "2026-04-30T21:30:00Z", "--timezone", "Europe/Berlin")
    expect(cards).to_have_count(3)
    expect(cards.last).to_contain_text(re.compile(rf"23:30:0\d2026-04-30{re.escape(MARKUP)}/lobby.mp4"))
    page.select_option("[name=source]", str(clip))
    expect(cards).to_have_count(2)
    page.go_back()
    expect(cards).to_have_count(3)
    delay(page, 100)
    page.fill("[name=since]", "22:00")
    page.fill("[name=until]", "06:00")
    expect(cards).to_have_count(1)
    page.reload()
    expect(page.locator("[name=until]")).to_have_value("06:00")
    expect(cards).to_have_count(1)
    for name in ("since", "until"):  # one part of the field only, which leaves it invalid
        page.locator(f"[name={name}]").press("Backspace")
    expect(cards).to_have_count(3)
    page.fill("[name=until_date]", "2026-04-30")
    expect(cards).to_have_count(1)
    page.fill("[name=min_quality]", "99")
    expect(page.get_by_text("No shots match")).to_be_visible()


def test_a_quality_filter_holds_every_card_that_shows_its_number(page, filled):
    copies(filled, 1, quality=12.7)
    expect(page.locator(".badge").first).to_have_text("12")
    page.fill("[name=min_quality]", "12")
    page.fill("[name=max_quality]", "12")
    expect(page.locator(".badge")).to_have_text(["12"])


def test_the_timeline_is_dragged_and_clicked(page, filled):
    copies(filled, 3)
    lane, cards = page.locator(".lane"), page.locator(".card")
    expect(page.locator(".timeline")).to_contain_text("2026-05-01 to 2026-05-02")
    box = lane.bounding_box()
    lane.drag_to(
        lane, source_position={"x": box["width"] * 0.9, "y": 10}, target_position={"x": box["width"] - 0.2, "y": 10}
    )
    expect(page.locator("[name=since_date]")).to_have_value("2026-05-02")
    expect(cards).not_to_have_count(5)
    page.go_back()
    expect(cards).to_have_count(5)
    lane.click(position={"x": 2, "y": 12})
    expect(cards).to_have_count(2)
    expect(page.locator(".timeline")).not_to_contain_text("2026-05-02")
    lane.click(position={"x": box["width"] * 0.9, "y": 12})
    expect(page.locator("h1")).to_contain_text("2026-05-01 08:00:0")
    assert page.url.endswith(stored(filled)[1]["id"])


def test_paging_scrolling_and_focus_outlast_changes_elsewhere(page, filled):
    copies(filled, 68)
    page.get_by_role("button", name="Next").click()
    page.reload()
    expect(page.get_by_text("61–70 of 70 shots")).to_be_visible()
    with Store(filled) as store:
        store.shots.delete([f"copy-{number}" for number in range(50, 70)])
    expect(page.locator(".total")).to_have_text("50 shots")
    card = page.locator('.card[href$="copy-3"]')
    card.focus()
    copies(filled, 15)
    expect(page.locator(".total")).to_have_text("1–60 of 65 shots")
    expect(card).to_be_focused()
    scrolled = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Best shot")).to_be_visible()
    assert scrolled > 500 and page.evaluate("scrollY") == 0
    page.go_back()
    page.wait_for_function("() => scrollY > 500")


def test_a_live_visit_updates_and_nothing_dead_looks_alive(page, filled):
    def say(**status):
        rows(filled, "UPDATE sources SET status = ?", json.dumps({"up": True, "lag": 0.31} | status))

    copies(filled, 1, event="early", quality=20)
    say(at=time.time() + 600)
    expect(page.locator(".live")).to_have_text("in view")
    page.locator(".card").first.click()
    expect(page.locator("h1 .badge")).to_have_text("20")
    rows(filled, "UPDATE shots SET record = json_set(record, '$.quality', 66, '$.revision', 2) WHERE id = 'copy-2'")
    expect(page.locator("h1 .badge")).to_have_text("66")
    say(at=time.time() - 20)
    page.go_back()
    expect(page.locator(".live")).to_have_text("run ended")
    expect(page.locator(".cameras .down")).to_contain_text("not running")


def test_a_suspended_server_and_an_old_address_say_so(page, filled):
    rows(filled, "UPDATE sources SET status = ?", json.dumps({"up": True, "at": time.time() + 600}))
    with Running("review", filled, "--port", 0) as server:
        page.goto(address := wait_for(lambda: server.out)[0].strip())
        expect(page.locator(".cameras .up")).to_have_count(1)
        server.process.send_signal(signal.SIGSTOP)
        expect(page.locator(".cameras .unknown")).to_have_count(1)
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
        server.process.send_signal(signal.SIGCONT)
        expect(page.locator(".cameras .up")).to_have_count(1)
        page.goto(f"{address}0")
        expect(page.get_by_role("heading")).to_have_text("This address is out of date")
        assert server.end(signal.SIGINT) == 0 and not server.said("Traceback")


def test_a_shot_shows_why_and_can_be_downloaded_and_deleted(page, filled):
    kept, doomed = stored(filled)
    rows(filled, "INSERT INTO outbox (receiver, shot_id, record) VALUES ('webhook', ?, '{}')", doomed["id"])
    page.locator(".card").first.click()
    for part, count in {".regions polygon": 23, ".scene .box": 1, ".plot polyline": 1, ".strip .card": 8}.items():
        expect(page.locator(part)).to_have_count(count)
    with page.expect_download() as download:
        page.get_by_text("Download face").click()
    assert download.value.path().read_bytes() == (filled / doomed["face"]).read_bytes()
    assert re.fullmatch(r"lobby_2026-05-01_08-00-0\d_face.jpg", download.value.suggested_filename)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_text("Delete").click()
    expect(page.locator(".grid .card")).to_have_count(1)
    assert stored(filled) == [kept] and rows(filled, "SELECT * FROM outbox") == []
    assert all(kept["id"] in path.name for path in filled.rglob("*.jpg"))
    page.go_back()
    expect(page.get_by_text("no longer in the store")).to_be_visible()


def test_a_visit_plays_from_h265_until_its_file_changes_or_moves(page, cli, clip, filled, tmp_path):
    path = tmp_path / "door.h265"
    ffmpeg("-i", clip, "-t", 2, "-preset", "ultrafast", "-x265-params", "log-level=none", path)
    (shot,) = cli("run", path, "-o", filled, "--json").records
    go(page, f"shot/{shot['id']}")
    expect(page.get_by_text(f"frame {shot['frame']}, at 0:01")).to_be_visible()
    page.get_by_text("Play the visit").click()
    page.wait_for_function(
        "() => document.querySelector('video').currentTime > 0.5 && document.querySelector('video').videoWidth === 640"
    )
    path.write_bytes(path.read_bytes()[::-1])
    page.reload()
    expect(page.get_by_text("has changed since it was read")).to_be_visible()
    path.unlink()
    page.reload()
    expect(page.get_by_text("has been moved or deleted")).to_be_visible()


def test_ticked_shots_and_a_filter_become_cases(page, filled):
    def exported(button):
        with page.expect_download() as download:
            page.get_by_role("button", name=button).click()
        assert download.value.suggested_filename.startswith("case_lobby_2026-05-01_08-00-0")
        return [
            json.loads(line)["id"] for line in zipfile.ZipFile(download.value.path()).read("shots.jsonl").splitlines()
        ]

    first, second = (shot["id"] for shot in stored(filled))
    delay(page, 100)
    page.get_by_label("Tick this shot").first.check()
    page.fill("[name=until]", "08:00:01")
    expect(page.locator(".total")).to_have_text("1 shot")
    assert exported("Export these as a case") == [second] and exported("Export all as a case") == [first]
