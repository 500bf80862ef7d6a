"""Shares out the last of the disk, so that a full store can still start, erase and expire."""

import errno
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from aftercall.disk import MIB, RESERVE_BYTES

_SENT = ("otel_traces", "otel_logs", "reports")
_BALLAST_BYTES = RESERVE_BYTES // 2
_BYTES_TO_START = 256 << 10
# The leader's large writes stop first, which leaves room for the small ones that an erasure needs.
_SPARE_AFTER_LARGE_WRITE = 8 * MIB
_SPARE_AFTER_SMALL_WRITE = 2 * MIB
_SMALL_WRITE_BYTES = 64 << 10
# The engine starts to change a part only when the disk has this many times its size free.
_ROOM_PER_PART_BYTE = 1.1
_LOW_SHARE = 0.1
_LOW_AT_MOST_BYTES = 5 << 30


class DiskFull(OSError):
    def __init__(self) -> None:
        super().__init__("The disk is full (NOT_ENOUGH_SPACE)")


class Disk:
    """Half of the reserve is a file, the ballast. No other program can take that room, and a quota counts it."""

    def __init__(self, folder: Path) -> None:
        self.largest_part_bytes = 0
        self.replaced_bytes = 0
        """Held by parts that were merged or rewritten, and will soon be deleted."""
        self._folder = folder
        self._ballast = folder / "ballast"
        self._changing_ballast = threading.Lock()
        is_whole = self._ballast.exists() and self._ballast.stat().st_size == _BALLAST_BYTES
        self._ballast_bytes = _BALLAST_BYTES if is_whole else None

    def room_for_senders(self) -> int:
        """What is left above the reserve, which grows with the largest part since an erasure may rewrite that."""
        if (ballast := self._ballast_bytes) is None:
            return 0
        above_reserve = self.free_bytes() + ballast - RESERVE_BYTES
        to_rewrite = int(self.largest_part_bytes * _ROOM_PER_PART_BYTE) - self.replaced_bytes
        return max(0, above_reserve - max(0, to_rewrite))

    def is_low(self) -> bool:
        share = min(shutil.disk_usage(self._folder).total * _LOW_SHARE, _LOW_AT_MOST_BYTES)
        return self.room_for_senders() < max(share, RESERVE_BYTES)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free

    def require(self, size: int, table: str = "") -> None:
        """Raises unless a write of that size may go ahead."""
        if table in _SENT:
            if self.room_for_senders() <= size:
                raise DiskFull
        elif not self.make_room(size):
            raise DiskFull

    def require_to_rewrite(self, part_bytes: int, replaced_bytes: int) -> None:
        """Without that room, the engine would wait for it for ever."""
        self.require(max(0, int(part_bytes * _ROOM_PER_PART_BYTE) - replaced_bytes))

    def make_room(self, size: int = 0) -> bool:
        needed = size + (_SPARE_AFTER_LARGE_WRITE if size > _SMALL_WRITE_BYTES else _SPARE_AFTER_SMALL_WRITE)
        if self.free_bytes() >= needed:
            return True
        self.drop_ballast()
        return self.free_bytes() >= needed

    @contextmanager
    def room_to_start(self) -> Iterator[None]:
        """The engine writes two small files as it starts. Their room is kept even after the ballast has gone."""
        kept = self._folder / "ballast_to_start"
        kept.unlink(missing_ok=True)
        self.make_room()
        try:
            yield
        finally:
            with suppress(OSError):
                kept.write_bytes(os.urandom(_BYTES_TO_START))  # Zeros would take no room where files are compressed.

    def drop_ballast(self) -> None:
        """Senders are refused until it is back."""
        with self._changing_ballast:
            self._ballast_bytes = None
            self._ballast.unlink(missing_ok=True)

    def restore_ballast(self) -> None:
        """Free space says nothing of a quota, so the whole reserve is allocated once to show that it is there."""
        with self._changing_ballast:
            if self._ballast_bytes is not None or self.free_bytes() < RESERVE_BYTES:
                return
            try:
                with self._ballast.open("wb", buffering=0) as file:
                    _allocate(file.fileno())
                self._ballast_bytes = self._ballast.stat().st_size
            except OSError:
                self._ballast.unlink(missing_ok=True)


def _allocate(file: int) -> None:
    if not hasattr(os, "posix_fallocate"):
        return
    try:
        os.posix_fallocate(file, 0, RESERVE_BYTES)
        os.ftruncate(file, _BALLAST_BYTES)
    except OSError as error:
        # A limit on the size of files, or a file system that cannot reserve room, is no sign of a full disk.
        if error.errno not in (errno.EFBIG, errno.EINVAL, errno.EOPNOTSUPP):
            raise
