"""Real heap dumps, cut down from megabytes to the objects that have to do with coroutines."""

import re
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path

from kotlin_programs import heap_dump, running_scene

HEADER_SIZE = 31
NAME, LOAD_CLASS, CALL, STACK, SEGMENT, END = 0x01, 0x02, 0x04, 0x05, 0x1C, 0x2C
STACK_ROOT, THREAD, CLASS, INSTANCE, OBJECT_ARRAY, PRIMITIVE_ARRAY = 3, 8, 0x20, 0x21, 0x22, 0x23
ROOT_SIZES = {0xFF: 9, 1: 17, 2: 17, 3: 17, 4: 13, 5: 9, 6: 13, 7: 9, 8: 17}
VALUE_SIZES = {2: 8, 4: 1, 5: 2, 6: 4, 7: 8, 8: 1, 9: 2, 10: 4, 11: 8}
OWN = re.compile(rb"kotlin|shop/|java/security/(CodeSource|ProtectionDomain)$")
FOLLOWED = re.compile(
    OWN.pattern + rb"|java/(lang/String|net/URL|util/ArrayList|util/concurrent/at)"
)
LONGEST_ARRAY = 1024


def number(data: bytes, at: int, size: int = 8) -> int:
    return int.from_bytes(data[at : at + size])


def words(record: bytes) -> set[int]:
    """All that may be an id in it."""
    return {number(record, at) for at in range(len(record) - 7)}


def record_end(data: bytes, at: int) -> int:
    if data[at] == INSTANCE:
        return at + 25 + number(data, at + 21, 4)
    if data[at] == OBJECT_ARRAY:
        return at + 25 + 8 * number(data, at + 13, 4)
    if data[at] == PRIMITIVE_ARRAY:
        return at + 18 + VALUE_SIZES[data[at + 17]] * number(data, at + 13, 4)
    if data[at] != CLASS:
        return at + ROOT_SIZES[data[at]]
    end = at + 69
    for _ in range(number(data, at + 67, 2)):
        end += 9 + VALUE_SIZES[data[end + 8]]
    return end + 2 + 9 * number(data, end, 2)


def records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = HEADER_SIZE
    while at < len(data):
        end = at + 9 + number(data, at + 5, 4)
        yield data[at], data[at + 9 : end]
        at = end


def heap_records(segment: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(segment):
        yield segment[at : (at := record_end(segment, at))]


def shrink(data: bytes) -> bytes:
    top = list(records(data))
    heap = [record for tag, body in top if tag == SEGMENT for record in heap_records(body)]
    names = {number(body, 0): body[8:] for tag, body in top if tag == NAME}
    classes = {number(body, 4): names[number(body, 16)] for tag, body in top if tag == LOAD_CLASS}
    by_id = {number(record, 1): record for record in heap if CLASS <= record[0] <= PRIMITIVE_ARRAY}

    def is_followed(record: bytes) -> bool:
        if record[0] == INSTANCE:
            return bool(FOLLOWED.match(classes[number(record, 13)]))
        return record[0] == CLASS or len(record) < LONGEST_ARRAY

    kept = {key for key, name in classes.items() if name.startswith(b"shop/") and key in by_id}
    kept |= {
        key
        for key, record in by_id.items()
        if record[0] == INSTANCE and OWN.match(classes[number(record, 13)])
    }
    roots = [b"\xff" + key.to_bytes(8) for key in kept]
    pending = list(kept)
    while pending:
        record = by_id[pending.pop()]
        found = {key for key in words(record) & by_id.keys() if is_followed(by_id[key])} - kept
        kept |= found
        pending += found

    roots += (r for r in heap if r[0] == THREAD or (r[0] == STACK_ROOT and number(r, 1) in kept))
    segment = b"".join([*(by_id[key] for key in sorted(kept)), *roots])
    used = [
        (tag, body)
        for tag, body in top
        if tag in (CALL, STACK) or (tag == LOAD_CLASS and number(body, 4) in kept)
    ]
    ids = words(segment).union(*(words(body) for _, body in used))
    used[:0] = [(tag, body) for tag, body in top if tag == NAME and number(body, 0) in ids]
    return data[:HEADER_SIZE] + b"".join(
        struct.pack(">BII", tag, 0, len(body)) + body
        for tag, body in [*used, (SEGMENT, segment), (END, b"")]
    )


def write_seeds(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as directory:
        with running_scene(Path(directory), "everything") as jvm:
            dump = heap_dump(jvm, "heap.hprof")
        (folder / "everything").write_bytes(shrink(dump.read_bytes()))
