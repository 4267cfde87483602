"""Names each visit by its best shot, so that a recogniser runs once a person and not once a frame.

    python examples/recognise.py VIDEO RECOGNISER.onnx PORTRAIT...

Each portrait enrols one person under the file's name. `bestshot run --known` does the same with no code.
"""

import sys
from pathlib import Path

import bestshot

SAME_PERSON = 0.45

video, model, *portraits = map(Path, sys.argv[1:])
known = {}
for portrait in portraits:
    embedding = bestshot.embed(portrait, recogniser=model)
    if embedding is None:
        sys.exit(f"{portrait}: no face found")
    known[portrait.stem] = embedding

for shot in bestshot.select(video, recogniser=model, scene=False):
    assert shot.embedding is not None
    similarity, name = max((float(shot.embedding @ enrolled), name) for name, enrolled in known.items())
    print(f"{shot.time:.1f} s: {name if similarity >= SAME_PERSON else 'a stranger'} (cosine {similarity:.2f})")
