"""The outer layers of a snapshot file, written from docs/reference/snapshot-format.md."""

import ctypes
import struct
import zlib
from collections.abc import Iterable

HEADER_SIZE = 24
_ROOM = 1 << 22
_zstd = ctypes.CDLL("libzstd.so.1")


def _convert(function: str, given: bytes, *level: int) -> bytes:
    room = ctypes.create_string_buffer(_ROOM)
    sizes = ctypes.c_size_t(_ROOM), ctypes.c_size_t(len(given))
    size = getattr(_zstd, function)(room, sizes[0], given, sizes[1], *level)
    assert size >= 0
    return room.raw[:size]


def split_blocks(file: bytes) -> list[bytes]:
    blocks, at = [], HEADER_SIZE
    while at < len(file):
        (size,) = struct.unpack_from("<I", file, at)
        blocks.append(_convert("ZSTD_decompress", file[at + 4 : at + 4 + size]))
        at += 4 + size
    return blocks


def seal(body: bytes, version: int = 1) -> bytes:
    checked = struct.pack("<IQ", version, HEADER_SIZE + len(body)) + body
    return b"\x89ASCOPE\n" + struct.pack("<I", zlib.crc32(checked)) + checked


def join_blocks(blocks: Iterable[bytes]) -> bytes:
    frames = (_convert("ZSTD_compress", block, 1) for block in blocks)
    return seal(b"".join(struct.pack("<I", len(frame)) + frame for frame in frames))
