"""Opening a port for one of our servers."""

import errno
import socket

from bestshot.core.errors import OutputError, SettingsError


def listener(host: str, port: int) -> socket.socket:
    """A port that is busy, or an address that is not up yet, is a fault that may pass."""
    host = host.strip("[]")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        kind = SettingsError if error.errno == errno.EACCES else OutputError
        cause = (
            "another program has that port" if error.errno == errno.EADDRINUSE else str(error.strerror).split(" (")[0]
        )
        raise kind(f"cannot listen on {authority(host, port)}: {cause}; give another port or host") from None


def authority(host: str, port: int) -> str:
    """As it is written in a URL."""
    return f"[{host.strip('[]')}]:{port}" if ":" in host else f"{host}:{port}"
