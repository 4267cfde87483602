"""The command line of a benchmark that has several parts."""

import argparse
from collections.abc import Callable
from pathlib import Path


def run_parts(description: str | None, paths: list[str], *parts: Callable[..., None]) -> None:
    """Call each part, or those named by --only, with the paths that the user gave."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    for name in paths:
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", choices=by_name, nargs="+", default=by_name)
    options = parser.parse_args()
    for name in options.only:
        by_name[name](*(getattr(options, path) for path in paths))
