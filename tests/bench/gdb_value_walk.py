"""The peer of `async dump`: what a user's own gdb script for parked_tasks.cpp would do.

It is told where the innermost frames are and what their types are, which awaitscope has to find.
"""

from collections import Counter

import gdb


def walk() -> Counter[tuple[tuple[str, int], ...]]:
    frame_types: dict[int, gdb.Type] = {}
    word = gdb.lookup_type("unsigned long").pointer()
    parked = gdb.parse_and_eval("stage::parked._M_impl")
    handles = parked["_M_start"]
    stacks: Counter[tuple[tuple[str, int], ...]] = Counter()
    for index in range(int(parked["_M_finish"] - handles)):
        stack = []
        pointer = handles[index]["_M_fr_ptr"]
        while pointer:
            resume = int(pointer.cast(word).dereference())
            if resume not in frame_types:
                frame_types[resume] = _frame_type(resume)
            frame = pointer.cast(frame_types[resume]).dereference()
            stack.append((str(frame.type.tag), int(frame["_Coro_resume_index"])))
            pointer = frame["_Coro_promise"]["whom_to_tell"]["_M_fr_ptr"]
        stacks[tuple(stack)] += 1
    return stacks


def _frame_type(resume: int) -> gdb.Type:
    block = gdb.block_for_pc(resume)
    assert block
    symbol = gdb.lookup_symbol("frame_ptr", block)[0]
    assert symbol
    assert symbol.type
    return symbol.type
