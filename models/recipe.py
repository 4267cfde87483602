"""What the training recipes' command lines share."""

import argparse
import logging
from pathlib import Path

import cv2


def parser(description: str | None, steps: int) -> argparse.ArgumentParser:
    """Also sets up the log and the threads."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("work", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("bestshot").setLevel(logging.INFO)
    cv2.setNumThreads(1)
    return parser


def start(description: str | None, steps: int) -> argparse.Namespace:
    return parser(description, steps).parse_args()
