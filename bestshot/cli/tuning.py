"""Changes to the whole process, which only a program may make, and never a library."""

import ctypes
import os
import platform
import sys
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tune_allocator(cores: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        # By default each thread has a heap, and the frames freed in each add up to tens of megabytes.
        mallopt(_M_ARENA_MAX, max(cores // 2, 1))
        # And each freed image goes back to the system, whose fresh pages cost more than filling them does.
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def schedule_as_batch() -> None:
    """Later threads inherit this. FFmpeg's wake each other at every row, and would otherwise swap cores as often."""
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        with suppress(OSError):  # a sandbox may forbid it
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
