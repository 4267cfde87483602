"""Names and numbers as they appear in paths and messages."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable


def slug(name: str) -> str:
    """A name that is safe in a path or a topic."""
    return re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[-40:].strip("-") or "source"


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def folded(name: str) -> str:
    """The same for names that differ only in letter case, spacing or the way that accents are typed."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Of each path or address, as few of its last parts as tell it from the others."""
    parts = {name: [part for part in re.split(r"[/\\]", name) if part] or [name] for name in names}
    endings = Counter(tuple(each[-count:]) for each in parts.values() for count in range(1, len(each) + 1))

    def shortest(name: str) -> str:
        each = parts[name]
        least = min(2, len(each)) if "://" in name else 1  # the host says more than stream1 does
        unique = (count for count in range(least, len(each) + 1) if endings[tuple(each[-count:])] == 1)
        count = next(unique, None)
        return name if count is None or count == len(each) else "/".join(each[-count:])

    return {name: shortest(name) for name in parts}
