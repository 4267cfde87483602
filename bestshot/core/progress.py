"""Progress bars, on stderr and only on a terminal."""

import threading
from collections.abc import Iterable
from typing import Never

from tqdm import tqdm

tqdm.set_lock(threading.RLock())  # its own lock spans processes, and starts another Python to look after it


def progress[T](items: Iterable[T], title: str, unit: str, total: int | None = None) -> Iterable[T]:
    return tqdm(items, title, total, unit=unit, disable=None, leave=False, delay=0.5, dynamic_ncols=True)


def share_done(total: int) -> tqdm[Never]:
    """A bar that is set by hand, and shows the time that is left. With a total of 0, it is hidden."""
    return tqdm(total=total, disable=None if total else True, leave=False, bar_format="{l_bar}{bar}| {remaining} left")
