"""A frame's locals as gdb's own values. The engine says where each is, and gdb what its type is."""

import contextlib
import ctypes
from collections.abc import Iterator
from dataclasses import dataclass

import gdb

from . import blocks, inferior, native
from .library import text
from .snapshot import Frame, Kind, Local


@dataclass(frozen=True)
class Variable:
    name: str
    # None if gdb cannot have all of it. `description` then says what is known.
    value: gdb.Value | None
    description: str = "<optimized out>"
    # Without a pretty-printer, gdb shows the innards of Rust's strings and vectors.
    is_rust: bool = False

    def __str__(self) -> str:
        try:
            if self.value is None or (self.is_rust and not gdb.default_visualizer(self.value)):
                return self.description
            return self.value.format_string(deref_refs=True)
        except gdb.error as error:
            return f"<error: {error}>"

    def require_value(self) -> gdb.Value:
        if self.value is None:
            raise gdb.GdbError(f"gdb cannot compute with {self.name}, which is {self.description}")
        return self.value


def _at(address: int, kind: gdb.Type) -> gdb.Value:
    return gdb.Value(address).cast(kind.pointer()).dereference()


def layout_type(frame: Frame) -> gdb.Type | None:
    name = text(frame.view.layout)
    if not name:
        return None
    # Lowered code may have a plain struct of the same name, and so may another file.
    structs = [s.type for s in gdb.lookup_static_symbols(name, gdb.SYMBOL_STRUCT_DOMAIN) if s.type]
    described = [kind for kind in structs if kind.dynamic]
    for kind in described:
        with contextlib.suppress(gdb.error):
            if len(described) == 1 or _at(frame.address, kind).type.sizeof == frame.view.size:
                return kind
    symbols = (symbol for block in blocks.at(frame.view.code) for symbol in block)
    for declared in (symbol.type.strip_typedefs() for symbol in symbols if symbol.type):
        kind = (
            declared.target().strip_typedefs() if declared.code == gdb.TYPE_CODE_PTR else declared
        )
        if kind.tag and kind.tag.endswith(name):
            return kind
    return next(iter(structs), None)


def frame_pointer(frame: Frame) -> gdb.Value:
    layout = layout_type(frame) or gdb.lookup_type("void")
    return gdb.Value(frame.address).cast(layout.pointer())


def _find_member(frame: Frame, local: Local) -> gdb.Value | None:
    layout = layout_type(frame)
    if not layout:
        return None
    # gdb resolves a variant part to the one member that is the frame's state.
    whole = _at(frame.address, layout)
    states = [whole[f] for f in whole.type.fields() if f.name == text(frame.view.state_name)]
    for holder in (*states, whole):
        fields = holder.type.fields() if holder.type.code == gdb.TYPE_CODE_STRUCT else []
        for field in (field for field in fields if field.name == text(local.name)):
            if field.bitsize or int(holder[field].address or 0) == local.address:
                return holder[field]
    return None


def _candidate_types(local: Local) -> Iterator[gdb.Type]:
    for block in blocks.at(local.scope):
        for symbol in block:
            if symbol.name == text(local.name) and symbol.line == local.line and symbol.type:
                yield symbol.type
    if local.type_name:
        with contextlib.suppress(gdb.error):
            yield gdb.lookup_type(text(local.type_name))


def _suspended_value(frame: Frame, local: Local) -> gdb.Value | None:
    if frame.view.is_keyed and (member := _find_member(frame, local)) is not None:
        return member
    kinds = (kind for kind in _candidate_types(local) if kind.sizeof == local.size > 0)
    kind = next(kinds, None)
    if kind and local.address:
        return _at(local.address, kind)
    if kind and local.bytes:
        return gdb.Value(ctypes.string_at(local.bytes, local.size), kind)
    return None


def _read(symbol: gdb.Symbol, frame: gdb.Frame) -> Variable:
    try:
        value = symbol.value(frame)
        # A value in a register cannot be read once another thread is selected.
        if value.address is None:
            value.fetch_lazy()
        return Variable(symbol.name, value)
    except gdb.error as error:
        return Variable(symbol.name, None, f"<error: {error}>")


def _running_variables(frame: Frame) -> list[Variable]:
    names = {text(local.name) for local in frame.locals}
    own = native.select(frame)
    found: dict[str, Variable] = {}
    for symbol in native.variables(own):
        # gdb may list a variable twice, once with no location.
        is_better = symbol.name not in found or symbol.addr_class != gdb.SYMBOL_LOC_OPTIMIZED_OUT
        if is_better and (frame.kind == Kind.NATIVE or symbol.name in names):
            found[symbol.name] = _read(symbol, own)
    return list(found.values())


def variables(frame: Frame) -> list[Variable]:
    """Outermost first, so the last of a name is the one in scope."""
    if frame.thread:
        with inferior.selection_kept():
            return _running_variables(frame)
    is_rust = text(frame.view.language) == "rust"
    return [
        Variable(text(local.name), _suspended_value(frame, local), text(local.text), is_rust)
        for local in frame.locals
    ]
