"""Tells whether a part on disk was cut short, without the engine and without reading its data.

A failed write always leaves a file shorter than the part's own index of its files says. A format that is not known here
counts as whole, so that nothing is removed on a guess.
"""

import re
import struct
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

_PACKED_FORMAT = b"\0"
_CHECKSUMS_FORMAT = b"checksums format version: 4\n"
_CODECS = {0x82: "lz4_raw", 0x90: "zstd"}
_HASH_BYTES = 16


def is_cut_short(part: Path) -> bool:
    try:
        files = {file.name: file for file in part.iterdir()}
        if "data.packed" in files:
            return _lacks_packed_bytes(files["data.packed"])
        listed = _listed_sizes(files["checksums.txt"].read_bytes()) if "checksums.txt" in files else {}
        return any(
            file.stat().st_size < listed[name] if name in listed else _is_unfinished_text(file)
            for name, file in files.items()
            if file.is_file()
        )
    except EOFError:
        return True
    except FileNotFoundError:  # The engine has just removed it.
        return False


def _lacks_packed_bytes(archive: Path) -> bool:
    """A small part is one file, which starts with the name, offset and size of each file within."""
    with archive.open("rb") as file:
        if _read(file, 1) != _PACKED_FORMAT:
            return False
        (count,) = struct.unpack("<Q", _read(file, 8))
        length = archive.stat().st_size
        for _ in range(count):
            name_bytes = _varint(file)
            if name_bytes > length:
                return True
            _read(file, name_bytes)
            if sum(struct.unpack("<QQ", _read(file, 16))) > length:
                return True
    return False


def _listed_sizes(checksums: bytes) -> dict[str, int]:
    file = BytesIO(checksums)
    if _read(file, len(_CHECKSUMS_FORMAT)) != _CHECKSUMS_FORMAT:
        return {}
    plain = b""
    while not plain or file.tell() < len(checksums):
        _read(file, _HASH_BYTES)
        codec, stored_bytes, plain_bytes = struct.unpack("<BII", header := _read(file, 9))
        if codec not in _CODECS:
            return {}
        plain += pa.decompress(_read(file, stored_bytes - len(header)), plain_bytes, _CODECS[codec], asbytes=True)
    entries, sizes = BytesIO(plain), {}
    for _ in range(_varint(entries)):
        name = _read(entries, _varint(entries)).decode()
        sizes[name] = _varint(entries)
        is_compressed = _read(entries, _HASH_BYTES + 1)[-1]
        if is_compressed:
            _varint(entries)
            _read(entries, _HASH_BYTES)
    return sizes


def _is_unfinished_text(file: Path) -> bool:
    """For the files that have no checksum. The two lists of columns announce how many lines follow."""
    if file.name in ("columns.txt", "columns_substreams.txt"):
        text = file.read_bytes()
        announced = re.findall(rb"^(\d+) (?:columns:|substreams for column)", text, re.MULTILINE)
        return text.count(b"\n") < 2 + sum(map(int, announced))
    if file.name == "default_compression_codec.txt":
        return not file.read_bytes().rstrip().endswith(b")")
    return file.name == "metadata_version.txt" and not file.stat().st_size


def _varint(file: BinaryIO) -> int:
    value = shift = 0
    while (byte := _read(file, 1)[0]) & 0x80:
        value |= (byte & 0x7F) << shift
        shift += 7
    return value | byte << shift


def _read(file: BinaryIO, size: int) -> bytes:
    if len(data := file.read(size)) < size:
        raise EOFError
    return data
