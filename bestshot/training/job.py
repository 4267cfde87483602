"""`bestshot train`, from faces to the ONNX file."""

import hashlib
from pathlib import Path

from bestshot.quality.ranker import Ranker
from bestshot.training.faceset import FaceSet
from bestshot.training.fit import Plan, fit, head_start_checkpoint
from bestshot.training.network import export

_PEOPLE_FOR_APPEARANCE = 1000
"""With fewer people, the appearance head would take strangers for one another, and the tracker would merge them."""


def train(faces: FaceSet, plan: Plan, output: Path) -> None:
    """The checkpoint lies beside the output, named for the data and the plan, so only the same job resumes it."""
    job = hashlib.sha256(repr(plan).encode() + (plan.start.read_bytes() if plan.start else b""))
    for array in (faces.pixels, faces.utility, faces.pairs, faces.embedding):
        job.update(array.tobytes())
    checkpoint = output.with_name(f"{output.stem}.{job.hexdigest()[:8]}.checkpoint.npz")
    if plan.start:
        heads = Ranker(plan.start).network.outputs
    else:
        heads = ["appearance"] * (len(set(faces.person[faces.recognisable])) >= _PEOPLE_FOR_APPEARANCE)
    export(fit(faces, plan, checkpoint), output, face="face" in heads, appearance="appearance" in heads)
    checkpoint.unlink()
    head_start_checkpoint(checkpoint).unlink(missing_ok=True)
