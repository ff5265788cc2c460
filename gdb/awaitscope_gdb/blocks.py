"""gdb's blocks of code, and where it has them wrong.

Once GCC has inlined a coroutine's body in the code that creates it, gdb takes the separate copy of
the body for an inlined one too. It then sees calls there that were never made.
"""

import re
from collections.abc import Iterator

import gdb

from . import inferior


def _is_defined_inside_another(block: gdb.Block, code: int) -> bool:
    """The block of a lambda, or of a local class's method, is inside that of the function around
    its source, as an inlined call's is. A misread copy is inside a function of its own name."""
    outer = block.superblock
    while outer and not outer.function:
        outer = outer.superblock
    if not block.function or not outer or not outer.function:
        return False
    is_apart = block.start <= code < block.end and not outer.start <= code < outer.end
    return is_apart and _short_name(block.function.name) != _short_name(outer.function.name)


def at(code: int) -> Iterator[gdb.Block]:
    """From the innermost to the function's."""
    block = gdb.block_for_pc(code) if code else None
    while block and not block.is_static and not block.is_global:
        yield block
        block = None if _is_defined_inside_another(block, code) else block.superblock


def is_in(code: int, function: str) -> bool:
    """Whether the code is that function's, inlined or not."""
    return any(block.function and block.function.name == function for block in at(code))


def symbols_at_line(function: str, path: str, line: int) -> dict[str, gdb.Symbol]:
    """What a function has in scope at a line, also where it is inlined."""
    try:
        places = gdb.decode_line(f"'{path}':{line}")[1] or ()
    except gdb.error:
        return {}
    found: dict[str, gdb.Symbol] = {}
    for place in places:
        symbols: list[gdb.Symbol] = []
        for block in at(place.pc):
            symbols += block
            if block.function and block.function.name == function:
                found |= {symbol.name: symbol for symbol in reversed(symbols)}
                break
            if block.function:
                symbols = []
    return found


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
