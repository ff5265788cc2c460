"""What gdb consults for every value and every backtrace. Most get no further than this file."""

import functools
from collections.abc import Iterator

import gdb

from .command import load

_RESOURCES = ("mutex", "rwlock", "semaphore", "event", "channel")
_EXECUTOR_STRUCTS = {
    **{f"ascope_{name}": name for name in ("job", "call", "executor")},
    **{f"ascope_{name}": "resource" for name in _RESOURCES},
    "run_queue": "queue",
}
# A program has these only by pointer.
_EXECUTOR_POINTERS = {
    "ascope_job": "job",
    "ascope_channel": "resource",
    "ascope_queue_record": "queue",
}


@functools.cache
def _has_variants(tag: str) -> bool:
    # The type of a value has been resolved to one variant, and no longer shows this.
    symbols = gdb.lookup_static_symbols(tag, gdb.SYMBOL_STRUCT_DOMAIN)
    return any(symbol.type and symbol.type.dynamic for symbol in symbols)


def _printer(kind: gdb.Type) -> tuple[str, str] | None:
    """Its module and its name."""
    is_pointer = kind.code == gdb.TYPE_CODE_PTR
    tag = (kind.target().strip_typedefs() if is_pointer else kind).tag or ""
    if name := (_EXECUTOR_POINTERS if is_pointer else _EXECUTOR_STRUCTS).get(tag):
        return "executor_printers", name
    if kind.code != gdb.TYPE_CODE_STRUCT:
        return None
    if tag.startswith("std::") and tag.partition("<")[0].endswith("::coroutine_handle"):
        return "printers", "coroutine_handle"
    fields = kind.fields()
    starts_with_resume = fields and "resume_fn" in (fields[0].name or "")
    is_frame = starts_with_resume or (tag.isidentifier() and _has_variants(tag))
    return ("printers", "frame") if is_frame else None


class PrinterLookup:
    name = "awaitscope"
    enabled = True

    def __init__(self) -> None:
        gdb.events.new_objfile.connect(lambda _: _has_variants.cache_clear())

    def __call__(self, value: gdb.Value) -> object:
        # Whatever cannot be described is printed as it would have been.
        try:
            printer = _printer(value.type.strip_typedefs())
            return load(*printer)(value) if printer else None
        except Exception:
            return None


class FrameFilter:
    name = "awaitscope"
    priority = 100

    def __init__(self) -> None:
        self._is_wanted = True

    @property
    def enabled(self) -> bool:
        """Any filter at work changes the layout of a backtrace, so this one stands aside."""
        try:
            return self._is_wanted and bool(load("frame_filter", "has_work")())
        except Exception:
            return False

    @enabled.setter
    def enabled(self, is_wanted: bool) -> None:
        self._is_wanted = is_wanted

    def filter(self, frames: Iterator[object]) -> object:
        return load("frame_filter", "apply")(frames)
