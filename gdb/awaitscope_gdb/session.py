"""The snapshot of the present stop, which is dropped as soon as it may be out of date."""

import bisect
import ctypes
import functools

import gdb

from . import inferior
from .library import EngineError, check, function
from .snapshot import Snapshot
from .target import Target

_ADD_RANGE = ctypes.CFUNCTYPE(None, ctypes.c_uint64, ctypes.c_uint64)


def _capture() -> Snapshot:
    return Snapshot(gdb.string_to_argv(str(gdb.parameter("async-profiles") or "")))


@functools.lru_cache(maxsize=1)
def _cached(_inferior: object, _profiles: object) -> Snapshot | str:
    try:
        return _capture()
    except EngineError as error:
        return str(error)


def _has_same_stack(captured: Snapshot) -> bool:
    """No event tells of `return`."""
    registers = captured.target.registers.get(inferior.thread_id(gdb.selected_thread()))
    top = inferior.REGISTERS.index("rsp")
    return not registers or registers[top] == inferior.register(gdb.newest_frame(), "rsp")


def snapshot() -> Snapshot:
    inferior.require_connection()
    # Nor does any tell that the program goes on after a condition that was false.
    if inferior.is_deciding_to_stop():
        return _capture()
    found = _cached(inferior.key(), gdb.parameter("async-profiles"))
    if isinstance(found, str):
        raise EngineError(found)
    if _has_same_stack(found):
        return found
    _cached.cache_clear()
    return snapshot()


@functools.lru_cache(maxsize=1)
def _task_code(_inferior: object) -> list[tuple[int, int]]:
    ranges: list[tuple[int, int]] = []
    add = _ADD_RANGE(lambda start, end: ranges.append((start, end)))
    list_code = function("ascope_list_task_code", ctypes.c_void_p, ctypes.c_void_p, _ADD_RANGE)
    try:
        target = Target(with_threads=False)
        check(target.run(lambda: list_code(target.pointer, add)))
    except gdb.GdbError:
        return []
    # Each range gets the furthest end so far, which makes overlaps harmless.
    ranges.sort()
    for index in range(1, len(ranges)):
        ranges[index] = (ranges[index][0], max(ranges[index][1], ranges[index - 1][1]))
    return ranges


def may_run_task() -> bool:
    """Whether the selected thread may be in a task, which costs far less than a snapshot."""
    ranges = _task_code(inferior.key())
    for frame in inferior.stack() if ranges else ():
        # A function's cold part lies elsewhere.
        symbol = frame.function() if frame.type() == gdb.NORMAL_FRAME else None
        for code in frame.pc(), int(symbol.value().address or 0) if symbol else frame.pc():
            after = bisect.bisect(ranges, (code, 2**64))
            if after and code < ranges[after - 1][1]:
                return True
    return False


def _forget_memory(_event: object) -> None:
    _cached.cache_clear()


def _forget_program(event: object) -> None:
    _forget_memory(event)
    _task_code.cache_clear()


def _watch_for_changes() -> None:
    events = gdb.events
    for event in events.cont, events.inferior_call, events.memory_changed, events.register_changed:
        event.connect(_forget_memory)
    for event in events.new_objfile, events.free_objfile, events.clear_objfiles, events.exited:
        event.connect(_forget_program)


_watch_for_changes()
