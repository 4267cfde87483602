"""URLs that may hold passwords."""

import hashlib
import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from bestshot.core.errors import SettingsError

_URL = re.compile(r"(?P<scheme>[a-z][a-z0-9+]*)://(?:(?P<login>.*)@)?(?P<host>[^/?#@]*)(?P<rest>.*)", re.I | re.S)
_PLAIN_HOST = r"(?:[\w-]+(?:\.[\w-]+)+|localhost|\[[0-9a-f:.]+\])(?::\d+)?"
_WITHOUT_LOGIN = re.compile(
    rf"(?P<scheme>[a-z]+)://(?P<login>)(?P<host>{_PLAIN_HOST}|[\w-]+)(?P<rest>[/?].*)", re.I | re.S
)
_HOST = re.compile(r"(?P<name>[\w.-]+|\[[0-9a-f:.%\w]+\])(?::(?P<port>\d{1,5}))?", re.I)
_CHANNEL = r"(?:channel|chn?|cam(?:era)?)(?:_?(?:id|no))?|subtype|stream|profile|src|monitor|track_?id"
_SECRET = r"pass(?:word|wd)?|pwd?|token|key|secret|auth"
_SECRET_VALUE = re.compile(rf"((?:{_SECRET})=)(?:(?![_/;,](?:{_CHANNEL})=)[^\s&])*", re.I)
"""Some recorders' paths run on as in password=hush_channel=2."""
_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443, "mqtt": 1883, "mqtts": 8883}


def from_environment(text: str) -> str:
    """The text with each ${NAME} replaced by that environment variable."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise SettingsError(f"the environment variable {match[1]} is not set")
        return os.environ[match[1]]

    return re.sub(r"\$\{([A-Za-z_]\w*)\}", value, text)


def redact(text: str) -> str:
    """The text without whatever looks like a URL's password, even in a URL that was mistyped."""
    text = re.sub(r"(\b(?:rts?ps?|https?|mqtts?|rtmps?)[:/]+|://)\S*?:.*@", r"\1***@", text, flags=re.I)
    text = re.sub(r"(?<![^\s'\"(])[\w.-]+:(?![/\\])\S+@", "***@", text)
    return _SECRET_VALUE.sub(r"\1***", text)


@dataclass(frozen=True)
class Address:
    """The login ends at the URL's last @, so a password may hold any character, unless a host plainly comes first."""

    scheme: str
    host: str
    port: int | None
    rest: str = field(repr=False)
    user: str = field(repr=False)
    passwords: tuple[str, ...] = field(repr=False)
    """What the password may be: one such as 50%25 can be read as percent-encoded or as it stands."""

    @classmethod
    def parse(cls, url: str, schemes: tuple[str, ...], password: str | None = None) -> Address:
        text = from_environment(url.strip())
        parts = _WITHOUT_LOGIN.fullmatch(text) or _URL.fullmatch(text)
        if not parts or parts["scheme"].lower() not in schemes:
            raise SettingsError(f"the address must begin with {' or '.join(f'{scheme}://' for scheme in schemes)}")
        host = _HOST.fullmatch(parts["host"])
        if not host or int(host["port"] or 0) > 65535:
            raise SettingsError(f"the {parts['scheme']} address has no valid host and port")
        if re.search(f"@{_PLAIN_HOST}[/?]", parts["login"] or ""):
            raise SettingsError(f"the {parts['scheme']} address could name two hosts; write each other @ in it as %40")
        user, _, written = (parts["login"] or "").partition(":")
        passwords = (written,) if re.search("%(?![0-9a-fA-F]{2})", written) else (unquote(written), written)
        if password is not None:
            passwords = (from_environment(password),)
        port = int(host["port"]) if host["port"] else None
        return cls(
            parts["scheme"].lower(), host["name"], port, parts["rest"], unquote(user), (*dict.fromkeys(passwords),)
        )

    @property
    def authority(self) -> str:
        return self.host + (f":{self.port}" if self.port else "")

    @property
    def bare_host(self) -> str:
        return self.host.strip("[]")

    @property
    def usual_port(self) -> int:
        return _PORTS[self.scheme]

    @property
    def port_number(self) -> int:
        return self.port or self.usual_port

    @property
    def target(self) -> str:
        """The path and the query, as an HTTP request has them."""
        return quote("/" + self.rest.removeprefix("/"), safe="%/?&=:+,;@!$'()*~[]")

    def __str__(self) -> str:
        """Safe to show. Of the query, only what tells a recorder's channels apart is kept."""
        path, _, query = self.rest.partition("?")
        kept = "&".join(filter(_names_a_channel, re.split("[&;]", query)))
        shown = _SECRET_VALUE.sub(r"\1***", path + f"?{kept}" * bool(kept))
        for password in filter(None, self.passwords):
            shown = "/".join("***" if part == password else part for part in shown.split("/"))
        return f"{self.scheme}://{self.authority}" + re.sub(r"[A-Za-z0-9_+-]{12,}", _without_token, shown)


def _names_a_channel(pair: str) -> bool:
    known = re.fullmatch(rf"(?:{_CHANNEL})=[\w.-]{{1,40}}", pair, re.I)
    small_number = re.fullmatch(r"\w+=\d{1,2}", pair) and not re.search(f"{_SECRET}|user|pin", pair, re.I)
    return bool(known or small_number)


def _without_token(found: re.Match[str]) -> str:
    """A token is long, or falls into no words. A few digits of its hash tell two apart, and give neither away."""
    text, words = found[0], re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", found[0])
    jumbled = len("".join(words)) < 3.2 * len(words) and (text.isalnum() or len(text) >= 20)
    if jumbled or re.search(r"[A-Za-z0-9]{16}|[0-9a-f]{8}-[0-9a-f]{4}-", text):
        return f"***{hashlib.sha256(text.encode()).hexdigest()[:4]}"
    return text
