"""Using every core."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor


def usable_cores() -> int:
    return os.process_cpu_count() or 1


def on_every_core[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`. The items are drawn in the caller's thread, only a few ahead of the results."""
    with ThreadPoolExecutor(cores := usable_cores()) as pool:
        yield from pool.map(function, items, buffersize=4 * cores)
