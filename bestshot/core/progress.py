"""Progress bars, on stderr and only on a terminal."""

from collections.abc import Iterable

from tqdm import tqdm


def progress[T](items: Iterable[T], title: str, unit: str, total: int | None = None) -> Iterable[T]:
    return tqdm(items, title, total, unit=unit, disable=None, leave=False, delay=0.5, dynamic_ncols=True)
