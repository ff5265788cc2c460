"""gdb's own frames for those of a snapshot that are on a thread's stack."""

from collections.abc import Iterator

import gdb

from . import inferior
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

    def call_at(self, top: int, inline_depth: int) -> gdb.Frame | None:
        calls = self._calls_at(top)
        # gdb hides an inlined call that has not yet run an instruction.
        index = max(0, len(calls) - 1 - inline_depth)
        while index and _only_starts(calls[index], calls[index - 1].function()):
            index -= 1
        return calls[index] if calls else None

    def find(self, frame: Frame) -> gdb.Frame | None:
        return self.call_at(frame.view.stack_pointer, frame.view.inline_depth)


def _only_starts(outer: gdb.Frame, inner: gdb.Symbol | None) -> bool:
    """Where a coroutine is also inlined in the code that creates it, gdb sees it so everywhere."""
    function = outer.function()
    if not function or not inner or function.line != outer.find_sal().line:
        return False
    return len({each.name.partition("(")[0].rpartition("::")[2] for each in (function, inner)}) == 1


def hides_coroutine(frame: gdb.Frame) -> bool:
    """Whether the newest frame is such a creator, and its coroutine's call has yet to be shown."""
    blocks = [block.function for block in blocks_at(frame.pc()) if block.function]
    return not frame.newer() and len(blocks) > 1 and _only_starts(frame, blocks[-2])


def blocks_at(code: int) -> Iterator[gdb.Block]:
    """From the innermost to the function's."""
    block = gdb.block_for_pc(code) if code else None
    while block and not block.is_static and not block.is_global:
        yield block
        block = block.superblock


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
