"""Lets each batch of telemetry reuse the memory of the one before, and keeps garbage from piling up."""

import asyncio
import ctypes
import gc
import platform

from aftercall.disk import MIB

# The numbers of glibc's options, from malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_NEW_OBJECTS_PER_COLLECTION = 50_000
_FULL_COLLECTION_SECONDS = 60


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


async def collect_garbage() -> None:
    """Start this once the process is set up, since what exists by then is never looked at again.

    A batch makes many thousands of short-lived objects, and none in a cycle, so collections are made rare. But a failed
    write leaves its whole batch in one small cycle, which could then wait for hours. So they also go by the clock.
    """
    gc.freeze()
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
    while True:
        await asyncio.sleep(_FULL_COLLECTION_SECONDS)
        gc.collect()
