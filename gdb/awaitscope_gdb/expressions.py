"""Expressions over a suspended frame's locals.

gdb evaluates only in the frames of threads, so each name that means something else in the coroutine
is replaced by a convenience variable.
"""

import contextlib
import re
from collections.abc import Iterator

import gdb

from . import blocks, handles, inferior, native, variables
from .library import text
from .snapshot import Frame

_TOKEN = re.compile(
    r"""
    "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' | \$\w* | \.?\d[\w.]*
    | (?:\.|->|::|\b(?:struct|class|union|enum)\s)\s*[^\W\d]\w*
    | (?P<name>[^\W\d]\w*)\b(?!\s*::)
    """,
    re.VERBOSE,
)


def _has_member(kind: gdb.Type, name: str) -> bool:
    return any(
        field.name == name
        or ((field.is_base_class or not field.name) and _has_member(field.type, name))
        for field in kind.strip_typedefs().fields()
    )


class _Scope:
    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._locals = {variable.name: variable for variable in variables.variables(frame)}
        self._foreign = {symbol.name for symbol in native.variables(gdb.selected_frame())}
        self._declared = (
            blocks.symbols_at_line(frame.function, frame.file, frame.line)
            if frame.view.is_keyed
            else {}
        )
        self.bound: list[str] = []

    def _bind(self, value: gdb.Value) -> str:
        name = f"_async_{len(self.bound)}"
        self.bound.append(name)
        # A convenience variable holds a copy, so it takes a pointer to keep the object itself.
        gdb.set_convenience_variable(name, value.address)
        return f"(*${name})"

    def _local(self, name: str) -> str:
        value = handles.plain(self._locals[name].require_value())
        # What a function gives cannot be assigned to, and this one is not in memory as a whole.
        return f'$async_local("{name}")' if value.address is None else self._bind(value)

    def _is_member(self, name: str, is_call: bool) -> bool:
        this = self._locals.get("this")
        if not this or this.value is None:
            return False
        kind = this.value.type.strip_typedefs().target()
        if not is_call:
            return _has_member(kind, name)
        owner = kind.strip_typedefs().tag
        return gdb.lookup_global_symbol(f"{owner}::{name}") is not None

    def replace(self, token: re.Match[str]) -> str:
        name = token["name"]
        if not name:
            return token[0]
        if name in self._locals:
            return self._local(name)
        if self._is_member(name, token.string[token.end() :].lstrip().startswith("(")):
            return f"{self._local('this')}->{name}"
        block = next(blocks.at(self._frame.view.code), None)
        own = self._declared.get(name)
        symbol = own or (gdb.lookup_symbol(name, block)[0] if block else None)
        if symbol and symbol.addr_class == gdb.SYMBOL_LOC_STATIC:
            return self._bind(symbol.value())
        if own and own.addr_class == gdb.SYMBOL_LOC_CONST and not own.is_variable:
            return f"({int(own.value())})"
        # It still hides any global of its name.
        if own and (own.is_variable or own.is_argument):
            raise gdb.GdbError(f"{name} has no value that {self._frame.function} keeps here.")
        # gdb would take it from the frame in which the thread has stopped.
        if name in self._foreign or (self._foreign and gdb.lookup_symbol(name)[1]):
            raise gdb.GdbError(f'No symbol "{name}" in {self._frame.function} at this await.')
        return name


@contextlib.contextmanager
def in_frame(frame: Frame, expression: str) -> Iterator[str]:
    """Gives an expression that means here what `expression` means in the selected async frame."""
    if frame.thread:
        with inferior.selection_kept():
            native.select(frame)
            yield expression
        return
    scope = _Scope(frame)
    language = text(frame.view.language) or gdb.parameter("language")
    try:
        with _language(language):
            yield _TOKEN.sub(scope.replace, expression)
    finally:
        for name in scope.bound:
            gdb.set_convenience_variable(name, None)


@contextlib.contextmanager
def _language(language: object) -> Iterator[None]:
    former = gdb.parameter("language")
    if former != "auto" or language == gdb.current_language():
        yield
        return
    # The output is gdb's warning that the thread's frame is in another language.
    gdb.execute(f"set language {language}", to_string=True)
    try:
        yield
    finally:
        gdb.execute("set language auto", to_string=True)
