"""What a value names: a task by its id or its handle, or a frame by a handle or a pointer."""

import contextlib
from collections.abc import Iterator

import gdb

from . import inferior, session
from .snapshot import Frame, Snapshot, Task

_DEEPEST_MEMBER = 6
_REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)


def plain(value: gdb.Value) -> gdb.Value:
    return value.referenced_value() if value.type.strip_typedefs().code in _REFERENCES else value


def pointers(value: gdb.Value, depth: int = 0) -> Iterator[gdb.Value]:
    """The value, or else its members, that may hold an address."""
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_INT):
        yield value
    elif kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION) and depth < _DEEPEST_MEMBER:
        for field in kind.fields():
            if hasattr(field, "bitpos"):
                yield from pointers(value[field], depth + 1)


def task_of_handle(snapshot: Snapshot, address: int) -> Task | None:
    """A runtime's handle points at the task's record, or at an object that starts with that."""
    first_word = int.from_bytes(inferior.read(address, 8), "little")
    return snapshot.recorded_task(address) or snapshot.recorded_task(first_word)


def _pointed_at(snapshot: Snapshot, pointer: gdb.Value) -> Frame | None:
    kind, address = pointer.type.strip_typedefs(), int(pointer) % 2**64
    layout = kind.target().strip_typedefs().tag if kind.code == gdb.TYPE_CODE_PTR else None
    frame = snapshot.frame_at(address, layout) or snapshot.frame_at(address)
    task = None if frame else task_of_handle(snapshot, address)
    return task.root if task else frame


def frame_of(value: gdb.Value) -> Frame | None:
    snapshot, value = session.snapshot(), plain(value)
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_INT and (task := snapshot.task(int(value) % 2**64)):
        return task.root
    if value.address and kind.tag and (frame := snapshot.frame_at(int(value.address), kind.tag)):
        return frame
    for pointer in pointers(value):
        if frame := _pointed_at(snapshot, pointer):
            return frame
    # Such as `this` in a method of a task or an awaiter.
    if kind.code == gdb.TYPE_CODE_PTR:
        with contextlib.suppress(gdb.error):
            frames = (_pointed_at(snapshot, inner) for inner in pointers(value.dereference(), 1))
            return next(filter(None, frames), None)
    return None


def require_frame(value: gdb.Value, spelling: str) -> Frame:
    frame = frame_of(value)
    if not frame:
        raise gdb.GdbError(
            f"{spelling} names no live task or coroutine; `async list` shows the tasks"
        )
    return frame
