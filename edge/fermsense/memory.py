"""The daemon's own memory: measuring it, and keeping it small on a Pi."""

import ctypes
import os
from pathlib import Path

_M_ARENA_MAX = -8
_libc = ctypes.CDLL(None)


def resident_mb() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return round(pages * os.sysconf("SC_PAGE_SIZE") / 2**20, 1)


def share_one_heap() -> None:
    """glibc gives each thread a heap of its own, and each would keep its own high-water mark."""
    if hasattr(_libc, "mallopt"):
        _libc.mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """Return to the system what an analysis or a download has freed."""
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)
