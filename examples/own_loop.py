"""Drives a selector from your own capture loop.

python examples/own_loop.py VIDEO
"""

import sys

import cv2

import bestshot


def show(shots: list[bestshot.Shot]) -> None:
    for shot in shots:
        print(f"{shot.id}: quality {shot.quality:.0f} at {shot.time:.1f} s, a crop of {shot.face.shape}")


selector = bestshot.Selector(min_face=40)
capture = cv2.VideoCapture(sys.argv[1])
while capture.grab():
    show(selector.update(capture.retrieve()[1], capture.get(cv2.CAP_PROP_POS_MSEC) / 1000))
show(selector.flush())
