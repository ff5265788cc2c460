"""Cheap ways to tell what one task or frame is doing, while the program runs on from a snapshot."""

import ctypes
from collections.abc import Callable, Iterable

import gdb

from . import blocks, inferior
from .library import function
from .snapshot import Frame, Task, Trip, Tripwire


class InternalBreakpoint(gdb.Breakpoint):
    def __init__(self, code: int) -> None:
        super().__init__(f"*{code:#x}", internal=True)
        self.silent = True


def delete(breakpoints: Iterable[gdb.Breakpoint]) -> None:
    for each in breakpoints:
        if each.is_valid():
            each.delete()


def can_set(wire: Tripwire, frame: Frame) -> bool:
    """Raises an error if it cannot, and there is no doing without it."""
    is_safe = not blocks.would_crash_gdb(wire.code)
    if not is_safe and wire.kind == Trip.RESUMED:
        raise gdb.GdbError(
            f"gdb misreads the debug info of {frame.function}, and a breakpoint there would crash "
            "it; build that with -fno-inline, or with Clang"
        )
    return is_safe


def condition(wire: Tripwire) -> str:
    """gdb evaluates this without Python, and gdbserver without gdb."""
    return f"${inferior.REGISTERS[wire.register]} == {wire.value:#x}"


def is_tripped(wire: Tripwire) -> bool:
    frame = gdb.newest_frame()
    value = inferior.register(frame, inferior.REGISTERS[wire.register])
    return bool(frame.pc() == wire.code and value == wire.value)


def is_recorded_here(task: Task) -> bool:
    """Whether the tables say that the selected thread runs the task."""
    record = inferior.read(task.record, function("ascope_record_size", ctypes.c_size_t)())
    judge: Callable[[bytes], int] = function("ascope_judge_record", ctypes.c_int, ctypes.c_char_p)
    return bool(record) and judge(record) == inferior.thread_id(gdb.selected_thread())


UNKNOWN = 0


def address_in(native: gdb.Frame, like: Frame) -> int | None:
    """Which frame of a type a native frame runs: its address, UNKNOWN, or None for other code."""
    is_innermost = inferior.register(native, "rsp") == inferior.register(gdb.newest_frame(), "rsp")
    pointer = like.pointer_at(native.pc() if is_innermost else native.pc() - 1)
    if not pointer.is_own_code:
        return None
    for number, name in enumerate(inferior.REGISTERS):
        if pointer.registers >> number & 1 and (is_innermost or name in inferior.CALLEE_SAVED):
            return inferior.register(native, name)
    caller = native.older() if pointer.is_on_stack else None
    while caller and caller.type() == gdb.TAILCALL_FRAME:
        caller = caller.older()
    if not caller:
        return UNKNOWN
    slot = inferior.register(caller, "rsp") - 8 + pointer.stack_offset
    return int.from_bytes(inferior.read(slot, 8), "little")


class FrameSet:
    def __init__(self, frames: Iterable[Frame]) -> None:
        self._types: dict[int, Frame] = {}
        self._addresses = {UNKNOWN}
        for frame in frames:
            self._types.setdefault(frame.view.code, frame)
            self._addresses.add(frame.address)

    def may_be_on_stack(self) -> bool:
        natives = (frame for frame in inferior.stack() if frame.type() == gdb.NORMAL_FRAME)
        return any(
            address_in(native, like) in self._addresses
            for native in natives
            for like in self._types.values()
        )
