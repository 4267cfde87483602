"""Who may ask the review server, and for what."""

import json

from tests.review.tools import ask
from tests.tools import http_server, stored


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
    assert ask(address, "/api/search", "POST", b"x" * 100_000)[0] == 409
    assert ask(address, "/api/search", "POST", **{"Content-Length": "100000000"})[0] == 413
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
