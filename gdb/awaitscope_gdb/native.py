"""gdb's own frames for those of a snapshot that are on a thread's stack."""

import gdb

from . import blocks, inferior
from .snapshot import Frame


def find_thread(thread_id: int) -> gdb.InferiorThread:
    for thread in gdb.selected_inferior().threads():
        if inferior.thread_id(thread) == thread_id:
            return thread
    raise gdb.GdbError(f"gdb does not know thread {thread_id}, which runs this task")


class Stack:
    """The selected thread's frames, unwound only as far as is asked."""

    def __init__(self) -> None:
        self._rest = (frame for frame in inferior.stack() if frame.type() != gdb.TAILCALL_FRAME)
        self._by_top: dict[int, list[gdb.Frame]] = {}

    def _calls_at(self, top: int) -> list[gdb.Frame]:
        """The calls that are inlined in one function, innermost first, and then that function."""
        while top not in self._by_top or self._by_top[top][-1].type() == gdb.INLINE_FRAME:
            frame = next(self._rest, None)
            if not frame:
                break
            self._by_top.setdefault(inferior.register(frame, "rsp"), []).append(frame)
        return self._by_top.get(top, [])

    def locate(self, frame: Frame, top: int, true_depth: int) -> tuple[list[gdb.Frame], int]:
        """The calls at a stack pointer, and the frame's index there: negative if it is hidden."""
        calls = self._calls_at(top)
        if not calls:
            return calls, 0
        code = calls[0].pc() - (calls[0].level() > 0)
        return calls, len(calls) - 1 - blocks.inline_depth(code, frame.function, true_depth)

    def find(self, frame: Frame) -> gdb.Frame | None:
        calls, index = self.locate(frame, frame.view.stack_pointer, frame.view.inline_depth)
        # gdb hides an inlined call that has not yet run an instruction.
        return calls[max(0, index)] if calls else None


def reveal(frame: Frame, true_depth: int) -> gdb.Frame:
    """gdb's frame for a call in the newest native frame, which it may have been hiding."""
    top = inferior.register(gdb.newest_frame(), "rsp")
    calls, index = Stack().locate(frame, top, true_depth)
    for _ in range(-index):
        # At a hidden call this runs nothing.
        inferior.output_of("with suppress-cli-notifications on -- step")
    return calls[index] if index >= 0 else gdb.newest_frame()


def select(frame: Frame) -> gdb.Frame:
    thread = find_thread(frame.thread)
    if thread != gdb.selected_thread():
        thread.switch()
    found = Stack().find(frame)
    if not found:
        raise gdb.GdbError(f"gdb cannot unwind thread {thread.num} as far as {frame.function}")
    found.select()
    return found


def variables(frame: gdb.Frame) -> list[gdb.Symbol]:
    """Those that are in scope and not shadowed, outermost first."""
    try:
        block: gdb.Block | None = frame.block()
    except RuntimeError:
        return []
    found: list[gdb.Symbol] = []
    while block:
        inner = {symbol.name for symbol in found}
        found[:0] = [s for s in block if (s.is_variable or s.is_argument) and s.name not in inner]
        block = None if block.function else block.superblock
    return found
