"""`bestshot review`"""

import secrets
import signal
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from bestshot.cli.common import PATH, PEOPLE_SETTINGS, SettingsCommand, given, say


@click.command("review", cls=SettingsCommand, settings=PEOPLE_SETTINGS)
@click.argument("folder", metavar="DIR", type=PATH, default="shots")
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", default=8470, show_default=True, help="0 takes any free one."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
def command(folder: Path, port: int, host: str, **flags: Any) -> None:
    """Work through the shots in DIR in a web browser. The settings are for its search by photo."""
    from bestshot.config.settings import Settings
    from bestshot.core import listen
    from bestshot.core.errors import require
    from bestshot.store.store import Store

    require("fastapi", "review")
    uvicorn = require("uvicorn", "review")

    from bestshot.review.app import make_app

    settings = Settings.checked(given(flags) | {"people": True})
    with Store(folder) as store:
        listener = listen.listener(host, port)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        token = secrets.token_hex(24)
        options = {"log_level": "error", "access_log": False, "lifespan": "off", "ws": "none", "proxy_headers": False}
        server = uvicorn.Server(
            uvicorn.Config(make_app(store, settings, token, host), timeout_graceful_shutdown=2, **options)
        )
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with listener, suppress(KeyboardInterrupt):
            say("Open this address in a browser. Ctrl-C stops the server.")
            shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
            click.echo(f"http://{listen.authority(shown, listener.getsockname()[1])}/?token={token}")
            server.run([listener])
