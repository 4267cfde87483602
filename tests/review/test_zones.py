"""Drawing zones, in a real browser."""

import json
import signal

import pytest
import yaml
from playwright.sync_api import expect

from bestshot.config.site import load_site
from eval.rtsp import RtspServer
from tests.review.tools import go
from tests.tools import Running, ffmpeg, program, rows, stored, wait_for


def spot(page, x, y):
    box = page.locator(".canvas .blank").bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def copied(page):
    page.get_by_text("Copy YAML").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def test_a_drawn_zone_is_remembered_and_applies_to_its_source_alone(page, cli, filled, tmp_path):
    go(page, "zones")
    page.select_option("[name=kind]", "exclude")
    for corner in ((0.005, 0.005), (0.5, 0.005), (0.5, 0.995), (0.005, 0.995)):
        page.mouse.click(*spot(page, *corner))
    page.get_by_text("Finish zone").click()
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("draft")
    (tmp_path / "site.yaml").write_text(copied(page))
    site = load_site(tmp_path / "site.yaml", {})
    (entry,) = site.files.values()
    assert not site.zones.exclude and [value for corner in entry.zones.exclude[0] for value in corner] == pytest.approx(
        [0, 0, 0.5, 0, 0.5, 1, 0, 1], abs=0.01
    )
    assert cli("run", "--config", tmp_path / "site.yaml", "--replace", "-o", filled).status == 0
    assert [shot["box"][0] > 320 and bool(shot["recorded_at"]) for shot in stored(filled)] == [True]
    page.reload()
    expect(page.get_by_role("status")).to_have_text("These zones are in force.")


def test_a_bad_zone_on_a_camera_with_no_shots_is_mended(page, clip, filled, tmp_path):
    program("mediamtx")
    ffmpeg(
        "-i",
        clip,
        "-vf",
        "trim=0.4:2.4,setpts=PTS-STARTPTS,tpad=stop_duration=2.5:color=gray",
        "-bf",
        0,
        "-g",
        10,
        tmp_path / "a.mp4",
    )
    with RtspServer(tmp_path) as server:
        server.start().publish(tmp_path / "a.mp4")

        def running(cameras):
            site = {"cameras": {"door": cameras["door"] | {"url": server.url()}}, "max_gap": 0.5}
            (tmp_path / "site.yaml").write_text(json.dumps(site))
            return Running("run", "--config", tmp_path / "site.yaml", "-o", filled, "--json")

        with running({"door": {"zones": {"include": [[[0.02, 0.02], [0.98, 0.02], [0.1, 0.1], [0.02, 0.98]]]}}}) as run:
            wait_for(lambda: rows(filled, "SELECT 1 FROM backdrops WHERE jpeg IS NOT NULL"))
            assert run.end(signal.SIGTERM) == 0 and not run.events()
        go(page, "zones/door")
        expect(page.locator(".canvas image")).to_have_count(1)
        page.mouse.move(*spot(page, 0.1, 0.1))
        page.mouse.down()
        page.mouse.move(*spot(page, 0.95, 0.95), steps=3)
        page.mouse.up()
        expect(page.get_by_text("Stop the run")).to_be_visible()
        with running(yaml.safe_load(copied(page))["cameras"]) as run:
            assert wait_for(run.events)[0]["source"] == "door"
