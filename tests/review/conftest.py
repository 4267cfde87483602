import threading
from urllib.parse import urlsplit

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

import bestshot
from bestshot.core.listen import listener
from bestshot.review.app import make_app
from bestshot.store.store import Store
from tests.tools import program

expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def address(filled):
    """Served from this process, which spares each test the imports."""
    with Store(filled) as store, listener("127.0.0.1", 0) as socket:
        app = make_app(store, bestshot.Settings(), "secret", "127.0.0.1")
        server = uvicorn.Server(
            uvicorn.Config(app, log_config=None, lifespan="off", ws="none", timeout_graceful_shutdown=1)
        )
        thread = threading.Thread(target=server.run, args=([socket],))
        thread.start()
        yield f"http://127.0.0.1:{socket.getsockname()[1]}/?token=secret"
        server.should_exit = True
        thread.join()


@pytest.fixture
def page(browser, address):
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page, faults, hosts = context.new_page(), [], set()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        page.goto(address)
        yield page
        assert not faults and hosts <= {"127.0.0.1", None}
