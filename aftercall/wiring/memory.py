"""Lets each batch of telemetry reuse the memory of the one before."""

import ctypes
import platform

from aftercall.schema.disk import MIB

# The numbers of glibc's options, from malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def share_one_heap() -> None:
    """Call this before any thread starts.

    A batch passes through several threads. Left alone, glibc gives each a heap of its own, and keeps handing those
    back to the kernel, which must then clear every page again.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_ARENA_MAX, 1)
    libc.mallopt(_M_MMAP_THRESHOLD, 32 * MIB)  # A larger block still goes back as soon as it is freed.
    libc.mallopt(_M_TRIM_THRESHOLD, 128 * MIB)
