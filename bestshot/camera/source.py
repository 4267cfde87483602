"""Where a camera is."""

import re
from dataclasses import dataclass

from bestshot.config.addresses import Address
from bestshot.core.errors import SettingsError

HLS = "it is an HLS playlist, which comes many seconds late and is not read; give the camera's RTSP address"
_SCHEMES = ("rtsp", "rtsps", "http", "https")
_DEVICES = ("/dev/video", "/dev/v4l/")


@dataclass(frozen=True)
class CameraSource:
    name: str
    address: Address | str
    """A URL, or the path of a Video4Linux device."""
    substream: Address | str | None = None

    @classmethod
    def parse(
        cls, url: str, substream: str | None = None, name: str | None = None, password: str | None = None
    ) -> CameraSource:
        """With no `name`, it is called by what is safe to show of its address."""
        address = _address(url, password)
        try:
            small = _address(substream, password) if substream else None
        except SettingsError as error:
            raise SettingsError(f"substream: {error}") from None
        if small == address:
            raise SettingsError("substream: it is the main stream's address; give that of the camera's small stream")
        return cls(name or str(address), address, small)


def is_camera(text: str) -> bool:
    return text.startswith(_DEVICES) or bool(re.match(r"\s*([a-z][a-z0-9+]+://|\$\{)", text, re.I))


def _address(text: str, password: str | None) -> Address | str:
    if text.startswith(_DEVICES):
        return text
    address = Address.parse(text, _SCHEMES, password)
    if address.scheme.startswith("http") and address.rest.partition("?")[0].lower().endswith(".m3u8"):
        raise SettingsError(f"{address}: {HLS}")
    return address
