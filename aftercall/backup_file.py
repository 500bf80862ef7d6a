"""A backup is one zstd frame around a tar archive: the manifest, then the tables in batches, then the recordings."""

import sys
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from typing import IO, Self

from pydantic import BaseModel, ValidationError

from aftercall.schema.errors import Rejected, Unavailable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FORMAT = 1
CONTENT_TYPE = "application/zstd"
TABLES, RECORDINGS = "tables", "recordings"
RECORDINGS_HEADER = "Aftercall-Recordings"
"""On the download: how many recordings it holds, or "elsewhere" when the server keeps them outside its folder."""

_MANIFEST = "manifest.json"
_READ_BYTES = 1 << 20
_DAMAGED = "The backup is damaged or cut short."


class Manifest(BaseModel):
    format: int = FORMAT
    release: str
    taken_at: datetime
    migrations: list[str]


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    size: int
    modified: float
    content: IO[bytes]

    @classmethod
    def of(cls, name: str, data: bytes, modified: datetime) -> Self:
        return cls(name, len(data), modified.timestamp(), BytesIO(data))


def pack(manifest: Manifest, entries: Iterable[Entry]) -> Iterator[bytes]:
    """`tarfile` cannot hand back control in mid-entry, and a recording can be a gigabyte."""
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.checksum_flag: 1})
    first = Entry.of(_MANIFEST, manifest.model_dump_json(indent=2).encode(), manifest.taken_at)
    for group in ([first], entries):
        for entry in group:
            yield from filter(None, map(compressor.compress, _tar_blocks(entry)))
    yield compressor.compress(bytes(2 * tarfile.BLOCKSIZE), compressor.FLUSH_FRAME)


def _tar_blocks(entry: Entry) -> Iterator[bytes]:
    header = tarfile.TarInfo(entry.name)
    header.size, header.mtime, header.mode = entry.size, int(entry.modified), 0o600
    yield header.tobuf()
    yield from iter(lambda: entry.content.read(_READ_BYTES), b"")
    yield bytes(-entry.size % tarfile.BLOCKSIZE)


@contextmanager
def unpack(file: IO[bytes]) -> Iterator[tuple[Manifest, Iterator[Entry]]]:
    """Reads forwards only. Raises `Rejected` unless the whole file is intact, at the latest on the way out."""
    with zstd.ZstdFile(file) as stream:
        try:
            entries = _entries(stream)
            manifest = Manifest.model_validate_json(next(entries).content.read(_READ_BYTES))
        except (StopIteration, ValidationError, EOFError, zstd.ZstdError, tarfile.TarError):
            raise Rejected("The file is not an aftercall backup, or its start is damaged.") from None
        try:
            try:
                yield manifest, entries
            except (Rejected, Unavailable):
                # Damage can pass for a wrong entry or an error of the store. Only the checksum at the end tells.
                _read_to_end(stream)
                raise
            _read_to_end(stream)
        except (EOFError, zstd.ZstdError, tarfile.TarError):
            raise Rejected(_DAMAGED) from None


def _entries(stream: zstd.ZstdFile) -> Iterator[Entry]:
    with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as archive:
        for member in archive:
            if content := member.isfile() and archive.extractfile(member):
                yield Entry(member.name, member.size, member.mtime, content)


def _read_to_end(stream: zstd.ZstdFile) -> None:
    while stream.read(_READ_BYTES):
        pass


class Verifier:
    """Checks a backup as it arrives. A proxy can make one that broke off look complete."""

    def __init__(self) -> None:
        self._frame = zstd.ZstdDecompressor()

    def feed(self, data: bytes) -> None:
        try:
            self._frame.decompress(data, _READ_BYTES)
            while not (self._frame.needs_input or self._frame.eof):
                self._frame.decompress(b"", _READ_BYTES)
        except (EOFError, zstd.ZstdError):
            raise Rejected(_DAMAGED) from None

    def finish(self) -> None:
        if not self._frame.eof:
            raise Rejected(_DAMAGED)
