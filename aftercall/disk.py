"""What the store and the recordings share: one disk, and the need to know that a write has reached it."""

import os
from pathlib import Path

MIB = 1 << 20
RESERVE_BYTES = 64 * MIB
"""No sender's data may take this room."""


def sync(path: Path) -> None:
    """A file or a folder."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
