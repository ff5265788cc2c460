"""gdb's blocks of code, and where it has them wrong.

Once GCC has inlined a coroutine's body in the code that creates it, gdb takes the separate copy of
the body for an inlined one too. It then sees calls there that were never made.
"""

import re
from collections.abc import Iterator

import gdb

from . import inferior


def at(code: int) -> Iterator[gdb.Block]:
    """From the innermost to the function's."""
    block = gdb.block_for_pc(code) if code else None
    while block and not block.is_static and not block.is_global:
        yield block
        block = block.superblock


def _entry(function: gdb.Block) -> int:
    return int(function.function.value().address or 0) if function.function else function.start


def _misread_function(code: int) -> gdb.Block | None:
    """The function that gdb puts the code in, if the symbol table has it in another."""
    function = next(reversed(list(at(code))), None)
    if not function:
        return None
    offset = re.search(r" \+ (\d+) in section ", inferior.output_of(f"info symbol {code:#x}"))
    start = code - int(offset[1]) if offset else code
    return None if start in (function.start, _entry(function)) else function


def would_crash_gdb(code: int) -> bool:
    """Whether a breakpoint fails gdb's assertion that a function in parts has the code in one."""
    function = _misread_function(code)
    return function is not None and function.start < _entry(function) and code < _entry(function)


def _short_name(name: str) -> str:
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)", "", name)) != name:
        name = shorter
    return name.removesuffix(" const").rpartition("::")[2]


def inline_depth(code: int, function: str, true_depth: int) -> int:
    """How many calls gdb sees outside that of `function`, in the native frame that is at `code`."""
    if not _misread_function(code):
        return true_depth
    names = [_short_name(block.function.name) for block in at(code) if block.function][::-1]
    if _short_name(function) not in names:
        return len(names) - 1
    depth = names.index(_short_name(function))
    # The code that creates a coroutine has its name too.
    return depth + (names[depth + 1 : depth + 2] == [names[depth]])
