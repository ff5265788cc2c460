"""Tasks and frames in words."""

import gdb

from . import native
from .library import text
from .snapshot import Frame, Kind, Mark, Task

_STATES = {
    Kind.AWAIT: "suspended",
    Kind.YIELD: "yielded",
    Kind.START: "not started",
    Kind.DONE: "finished",
    Kind.RUNNING: "running",
    Kind.NATIVE: "",
}
_MARKS = {
    Mark.UNVERIFIED: "unverified",
    Mark.INCOMPLETE: "incomplete",
    Mark.CYCLE: "damaged: its callers form a cycle",
    Mark.WILD_POINTER: "damaged: a wild pointer",
    Mark.NOT_AWAITED: "not awaited",
}


def state(frame: Frame) -> str:
    return _STATES[frame.kind]


def marks(frame: Frame) -> list[str]:
    return [words for mark, words in _MARKS.items() if frame.view.marks & mark]


def file_name(frame: Frame) -> str:
    is_whole = gdb.parameter("filename-display") == "absolute"
    return frame.file if is_whole else frame.file.rpartition("/")[2]


def place(frame: Frame) -> str:
    if frame.line:
        return f" at {file_name(frame)}:{frame.line}"
    return "" if frame.kind in (Kind.NATIVE, Kind.DONE) else " at an unknown line"


def frame_summary(frame: Frame) -> str:
    awaits = text(frame.view.awaits) if frame.kind == Kind.AWAIT else ""
    has_state = frame.kind in (Kind.AWAIT, Kind.YIELD)
    tags = [f"awaits {awaits}" if awaits else state(frame), frame.state_name if has_state else ""]
    listed = ", ".join(filter(None, [*tags, *marks(frame)]))
    return frame.function + place(frame) + (f" [{listed}]" if listed else "")


def task_summary(task: Task) -> str:
    name = f' "{task.name}"' if task.name else ""
    thread = f" on thread {native.find_thread(task.thread).num}" if task.thread else ""
    return f"task {task.label}{name} ({task.state}{thread})"
