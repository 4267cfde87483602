"""Using every core."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from bestshot.core.errors import SourceError


def usable_cores() -> int:
    return os.process_cpu_count() or 1


def on_every_core[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R | SourceError]:
    """Like `map`, but an item that cannot be read gives its error, and stops no other.

    The items are drawn in the caller's thread, only a few ahead of the results.
    """

    def attempt(item: T) -> R | SourceError:
        try:
            return function(item)
        except SourceError as error:
            return error

    with ThreadPoolExecutor(cores := usable_cores()) as pool:
        yield from pool.map(attempt, items, buffersize=4 * cores)
