"""Names and numbers as they appear in paths and messages."""

import re


def slug(name: str) -> str:
    """A name that is safe in a path or a topic."""
    return re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[-40:].strip("-") or "source"


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
