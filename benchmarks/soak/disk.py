"""Two ways for the disk to take no more."""

import os
import resource
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

_CHUNK = bytes(1 << 20)


@contextmanager
def small_disk(folder):
    """Only root can mount one. For anyone else this is a plain folder, which must not be filled."""
    folder.mkdir()
    if os.geteuid() == 0:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1g", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        if folder.is_mount():
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def fill_disk(server):
    """Another program takes all the room that is left."""
    other = Path(server.env["AFTERCALL_DATA_DIR"]).with_name("other")
    with other.open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(_CHUNK)
    try:
        yield
    finally:
        other.unlink()


@contextmanager
def fail_writes(server):
    """A limit on the size of files fails writes part-way, with no warning from the free space."""
    pid, usual = server.process.pid, resource.getrlimit(resource.RLIMIT_FSIZE)
    with suppress(ProcessLookupError):  # It may have been killed just now, or be killed meanwhile.
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (100, usual[1]))
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)
