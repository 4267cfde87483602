"""The page that a case opens with. It needs no script and no network."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from html import escape
from typing import Any
from urllib.parse import quote

from bestshot.core.text import counted
from bestshot.core.version import version
from bestshot.export.captions import elapsed, person_label
from bestshot.export.html import page_start

_STYLE = """
article { margin: 20px 0; padding: 16px; border: 1px solid #8885; border-radius: 10px; break-inside: avoid }
article h2 { margin: 0 0 12px } .media { display: flex; flex-wrap: wrap; gap: 12px; align-items: start }
.media img, video { display: block; width: auto; max-width: 100%; height: auto; max-height: 220px; object-fit: contain }
dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: 4px 16px; margin: 14px 0 0 }
dt { opacity: .7 } dd { margin: 0 } dd, li, p { overflow-wrap: anywhere } .gaps { color: #d9483b }
"""
_STATES = {
    "intact": "the file was checked against it for this package",
    "grown": "of its first {size:,} bytes, which are unchanged; the file has grown since it was read",
    "unchecked": "of the file as it is now; the store has none from when it was read",
    "changed": "from when it was read; the file has changed since",
    "missing": "from when it was read; the file has been moved or deleted since",
}
_MAKERS = {
    "machine": "matched by a machine, which is a lead and not proof",
    "person": "decided by a person",
    None: "their first visit",
}


def case_page(entries: Sequence[dict[str, Any]], selection: str, problems: Sequence[str]) -> str:
    """`entries` are the lines of shots.jsonl."""
    made = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"
    lead = f"{counted(len(entries), 'visit')}: {selection}. Packed by bestshot {version()} on {made}."
    guide = (
        "A machine found these faces, took each visit to be one person's, and chose its frame. Times are the "
        "recorder's, in the camera's time zone. Frames count from 0, in display order. Clips have no sound. "
        "shots.jsonl holds the same facts for programs. To check this package, run: sha256sum -c SHA256SUMS"
    )
    gaps = "".join(f"<li>{escape(problem)}</li>" for problem in problems)
    gaps = f'<div class="gaps"><h2>Not in this package</h2><ul>{gaps}</ul></div>' * bool(problems)
    start = page_start("Case", lead, _STYLE, "img-src 'self' file:; media-src 'self' file:")
    return f"{start}<p>{guide}</p>{gaps}" + "".join(map(_article, entries))


def _article(entry: dict[str, Any]) -> str:
    time = entry["local_time"][:19].replace("T", " ") if entry["local_time"] else elapsed(entry["time"])
    media = [
        f'<a href="{quote(entry[kind])}"><img src="{quote(entry[kind])}" alt="The {kind}" loading="lazy"></a>'
        for kind in ("face", "scene")
        if entry[kind]
    ]
    if clip := entry["clip"]:
        media.append(f'<video src="{quote(clip["path"])}" controls preload="none"></video>')
    facts = "".join(f"<dt>{title}</dt><dd>{escape(text)}</dd>" for title, text in _facts(entry))
    link = (
        f'<p><a href="{quote(clip["path"])}">Open the clip</a> in a player if it does not play here.</p>'
        if clip
        else ""
    )
    heading = escape(f"{time} · {entry['source']}")
    return f'<article><h2>{heading}</h2><div class="media">{"".join(media)}</div><dl>{facts}</dl>{link}</article>'


def _facts(entry: dict[str, Any]) -> Iterator[tuple[str, str]]:
    video, clip, by = entry.get("video"), entry["clip"], entry["matched_by"]
    if entry["local_time"]:
        correction = (
            f"{entry['clock_offset']:+g} s were added to the recorder's clock" if entry["clock_offset"] else "none"
        )
        yield "Time", f"{entry['recorded_at']}; time zone {entry['timezone']}"
        yield "Clock correction", correction
    else:
        yield "Time", "the recording has no known date"
    yield (
        "Visit",
        f"{entry['last_seen'] - entry['first_seen']:.1f} s; quality {int(entry['quality'])}; id {entry['id']}",
    )
    if "person" in entry:
        yield "Person", f"{person_label(entry['person'])} ({entry['person']}): {_MAKERS[by['person']]}"
    if entry.get("name"):
        yield "Name", f"{entry['name']}: {_MAKERS[by['name']]}"
    if entry["found_by_photo"]:
        yield "Found", f"in a search by photo: {_MAKERS['machine']}"
    if video:
        frame = "" if video["frame"] is None else f"frame {video['frame']}, "
        stream = f", in stream {video['stream']}" if "stream" in video else ""
        yield "File", video["path"]
        yield "Place", f"{frame}at {video['time']:.3f} s{stream}"
        yield (
            "SHA-256",
            f"{video['sha256']} ({_STATES[video['state']].format_map(video)})" if video["sha256"] else "not known",
        )
    else:
        yield "File", "none: it comes from a live camera"
    box, turn = (
        ", ".join(f"{value:.0f}" for value in entry["box"]),
        f", turned {entry['turn']}° clockwise" * bool(entry["turn"]),
    )
    yield "Face", f"x, y, width and height {box}, in the frame at {entry['size'][0]}×{entry['size'][1]}{turn}"
    if clip:
        why = "to black out excluded zones" if clip["blacked_out"] else "as its video does not fit in one MP4"
        how = "copied without encoding, from a key frame" if clip["copied"] else f"encoded again, {why}"
        files = ", ".join(f"{each['path']} from {each['since']:g} to {each['until']:g} s" for each in clip["from"])
        yield "Clip", f"{how}; the shot is at {clip['time']:.1f} s; it covers {files}"
    yield "Made by", f"bestshot {entry['version'] or 'of a version that was not recorded'}"
    yield "Weights", "; ".join(f"{role}: {file}" for role, file in (entry["weights"] or {}).items()) or "not recorded"
    yield "Settings", json.dumps(entry["settings"], ensure_ascii=False) + ", and otherwise the defaults"
