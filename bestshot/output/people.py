"""Groups repeat visits by a recogniser's embeddings."""

import json

import numpy as np

from bestshot.output.packed import Packed
from bestshot.output.store import Store

_REMEMBERED = 20_000
"""A visit is compared with this many of the latest."""


def person_of(store: Store, shot: Packed, threshold: float) -> str:
    """The id of the first visit of the person in the shot, which is the shot's own if they are new."""
    assert shot.embedding is not None
    record = shot.record
    rows = store.rows(
        "SELECT person, vector FROM embeddings WHERE recogniser = ? AND shot_id != ? ORDER BY rowid DESC LIMIT ?",
        [shot.recogniser, record["id"], _REMEMBERED],
    )
    vectors = np.frombuffer(b"".join(row["vector"] for row in rows), "<f4").reshape(len(rows), len(shot.embedding))
    likeness = vectors @ shot.embedding
    run = record["id"].rsplit("-", 2)[0]
    for person in dict.fromkeys(rows[row]["person"] for row in np.argsort(-likeness)[: (likeness >= threshold).sum()]):
        visits = store.rows(
            "SELECT record FROM shots JOIN embeddings ON id = shot_id WHERE id > ? AND id < ? AND person = ?",
            [f"{run}-", f"{run}.", person],
        )
        spans = (json.loads(visit["record"]) for visit in visits)
        if not any(
            span["first_seen"] <= record["last_seen"] and record["first_seen"] <= span["last_seen"] for span in spans
        ):
            return str(person)  # people seen at the same time are not one person, however alike
    return str(record["id"])
