"""Feeds each best shot to a recogniser, which then runs once a person and not once a frame.

    python examples/recognise.py VIDEO RECOGNISER.onnx PORTRAIT...

Each portrait enrols one person under the file's name. It needs the `insightface` extra.
"""

import sys
from pathlib import Path

import bestshot
from bestshot.core.align import alignment, warp
from bestshot.detection.stills import largest_face
from bestshot.identity.recogniser import Recogniser
from bestshot.pipeline.models import load_models
from bestshot.video.images import read_image

SAME_PERSON = 0.45

video, model, *portraits = map(Path, sys.argv[1:])
recogniser, settings = Recogniser(model), bestshot.Settings.checked({"aligned": True, "scene": False})
known = {}
for portrait in portraits:
    image = read_image(portrait)
    face = largest_face(load_models(settings).finder, image)
    if not len(face):
        sys.exit(f"{portrait}: no face found")
    known[portrait.stem] = recogniser(warp(image, alignment(face.landmarks_xy[0])))

for shot in bestshot.select(video, settings):
    assert shot.aligned is not None
    embedding = recogniser(shot.aligned)
    likeness, name = max((float(embedding @ enrolled), name) for name, enrolled in known.items())
    print(f"{shot.time:.1f} s: {name if likeness >= SAME_PERSON else 'a stranger'} (cosine {likeness:.2f})")
