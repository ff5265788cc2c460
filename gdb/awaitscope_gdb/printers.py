"""Pretty-printers for frames and coroutine handles."""

from collections.abc import Callable, Iterator

import gdb

from . import handles, session, variables, wording
from .snapshot import Frame

Description = tuple[str, Frame | None]

# Frames name each other in cycles, so only the outermost one that is printed shows its locals.
_is_listing_locals = False


class Printer:
    """Describes a value only when it is printed in full, since that takes a snapshot."""

    def __init__(self, prefix: str, describe: Callable[[], Description]) -> None:
        self._prefix, self._describe = prefix, describe
        self._frame: Frame | None = None

    def to_string(self) -> str:
        if gdb.print_options().get("summary"):
            return self._prefix or "..."
        try:
            description, self._frame = self._describe()
        except (gdb.error, gdb.GdbError) as error:
            description = f"<{error}>"
        return f"{self._prefix} {description}".strip()

    def children(self) -> Iterator[tuple[str, gdb.Value | str]]:
        global _is_listing_locals
        if not self._frame or _is_listing_locals:
            return
        try:
            found = variables.variables(self._frame)
        except (gdb.error, gdb.GdbError):
            return
        _is_listing_locals = True
        try:
            for variable in found:
                yield variable.name, str(variable) if variable.value is None else variable.value
        finally:
            _is_listing_locals = False


def describe_frame(frame: Frame | None) -> Description:
    return wording.frame_summary(frame) if frame else "<no live coroutine>", frame


def coroutine_handle(value: gdb.Value) -> Printer:
    address = int(next(handles.pointers(value)))
    if not address:
        return Printer("coroutine_handle", lambda: ("<null>", None))
    prefix = f"coroutine_handle {address:#x}"
    return Printer(prefix, lambda: describe_frame(session.snapshot().frame_at(address)))


def frame(value: gdb.Value) -> Printer | None:
    layout = value.type.strip_typedefs().tag
    found = session.snapshot().frame_at(int(value.address), layout) if value.address else None
    return Printer("", lambda: describe_frame(found)) if found else None
