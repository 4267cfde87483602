"""Dates and times as people type them."""

import re
from datetime import date, datetime, time


def parse_time(written: str) -> datetime | date | time:
    """A moment, a whole day, or a time of day. Raises ValueError."""
    text = " ".join(written.upper().split())
    if clock := re.fullmatch(r"(\d\d?)(:\d\d(?::\d\d)?)", text):
        text = f"{int(clock[1]):02}{clock[2]}"
    elif re.match(r"\d\d?[/-]\d\d?[/-]\d", text):
        raise ValueError(f"{written!r} could have the day or the month first; write it like 2026-05-01")
    text = re.sub(r"^(\d\d?)\.(\d\d?)\.(\d{4})", r"\3-\2-\1", text)
    text = re.sub(r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)", lambda day: f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}", text)
    text = re.sub(r"(?<=[ T])(?=\d:)", "0", re.sub(r" ?UTC$", "Z", text))
    try:
        if clock:
            return time.fromisoformat(text)
        return date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"{written!r} is no time; write it like 2026-05-01, 2026-05-01T08:00 or 08:00") from None
