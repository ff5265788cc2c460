"""Pretty-printers for the executor's objects. The engine knows who holds them and who waits."""

from collections.abc import Callable, Iterator

import gdb

from . import handles, session, wording
from .printers import Description, Printer, describe_frame
from .selection import Backtrace


def _object(value: gdb.Value) -> gdb.Value:
    return value.dereference() if value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR else value


def call(value: gdb.Value) -> Printer | None:
    address = int(value["frame"])
    found = session.snapshot().frame_at(address) if address else None
    return Printer(f"call {address:#x}", lambda: describe_frame(found)) if found else None


def job(value: gdb.Value) -> Printer | None:
    is_pointer = value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR
    address = int(value if is_pointer else value.address or 0)

    def describe() -> Description:
        task = handles.task_of_handle(session.snapshot(), address)
        if not task:
            return "<no live task>", None
        frames = Backtrace(task).frames
        leaf = next((frame for frame in frames if not frame.view.is_library), frames[0])
        return f"{wording.task_summary(task)} in {wording.frame_summary(leaf)}", leaf

    return Printer(f"{address:#x}", describe) if address else None


def _permits_taken(lock: gdb.Value) -> int:
    return int(lock["permits"]["state"]) >> 1


def _lock_state(lock: gdb.Value) -> str:
    return "locked" if _permits_taken(lock) else "unlocked"


def _channel_state(channel: gdb.Value) -> str:
    # Its members are known only if the executor was built with debug info.
    if not channel.type.strip_typedefs().sizeof:
        return ""
    capacity = int(channel["capacity"])
    limit = "" if capacity == 2**64 - 1 else f" of {capacity}"
    return f"{int(channel['count'])}{limit} messages" + (", closed" if channel["is_closed"] else "")


_STATES: dict[str, Callable[[gdb.Value], str]] = {
    "mutex": _lock_state,
    "rwlock": _lock_state,
    "semaphore": lambda lock: f"{int(lock['initial']) - _permits_taken(lock)} permits free",
    "event": lambda event: "set" if event["is_set"] else "not set",
    "channel": _channel_state,
}


def resource(value: gdb.Value) -> Printer | None:
    found = _object(value)
    address = int(found.address or 0)
    noun = (found.type.strip_typedefs().tag or "").removeprefix("ascope_")

    def describe() -> Description:
        parts = session.snapshot().describe("resource", address), _STATES[noun](found)
        return ", ".join(filter(None, parts)), None

    return Printer(f"{noun} {address:#x}", describe) if address else None


def queue(value: gdb.Value) -> Printer | None:
    is_record = value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR
    record = int(value if is_record else value["record"])
    description = session.snapshot().describe("queue", record) if record else ""
    return Printer("queue", lambda: (description, None)) if description else None


class _ExecutorPrinter:
    def __init__(self, value: gdb.Value) -> None:
        self._value, self._threads = value, int(value["thread_count"])

    def to_string(self) -> str:
        return f"executor with {self._threads} threads"

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        yield "inbox", self._value["inbox"]
        first = self._value["workers"].cast(self._value["workers"].type.target().pointer())
        for number in range(int(self._value["worker_count"])):
            yield f"worker{number}", first[number]["queue"]


def executor(value: gdb.Value) -> _ExecutorPrinter | None:
    return _ExecutorPrinter(value) if value.address else None
