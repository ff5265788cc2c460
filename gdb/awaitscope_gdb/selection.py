"""The selected task and frame, and the numbers that a task's frames go by."""

from dataclasses import dataclass

import gdb

from . import choice, inferior, native, session
from .snapshot import Frame, Kind, Task


class Backtrace:
    """A task's frames by number: one branch from its leaf to the root, then each other branch."""

    def __init__(self, task: Task) -> None:
        self.task = task
        frames = {frame.index: frame for frame in task.frames()}
        parents = {frame.parent_index for frame in frames.values()}
        leaves = [frame for frame in frames.values() if frame.index not in parents]
        here = inferior.thread_id(gdb.selected_thread())
        leaves.sort(key=lambda leaf: (leaf.thread != here, not leaf.thread))
        self.frames: list[Frame] = []
        self.numbers: dict[int, int] = {}
        self.branches: list[range] = []
        for leaf in leaves:
            start = len(self.frames)
            index: int | None = leaf.index
            while index is not None and index not in self.numbers:
                self.numbers[index] = len(self.frames)
                self.frames.append(frames[index])
                index = frames[index].parent_index
            self.branches.append(range(start, len(self.frames)))

    def caller(self, number: int) -> int | None:
        index = self.frames[number].parent_index
        return None if index is None else self.numbers[index]

    def callee(self, number: int) -> int | None:
        return number - 1 if number and self.caller(number - 1) == number else None


@dataclass(frozen=True)
class Selection:
    backtrace: Backtrace
    number: int

    @property
    def frame(self) -> Frame:
        return self.backtrace.frames[self.number]


def choose(backtrace: Backtrace, number: int) -> Selection:
    selection = Selection(backtrace, number)
    if selection.frame.thread:
        native.select(selection.frame)
    choice.remember(choice.Choice(backtrace.task.id, backtrace.task.root.function, number))
    return selection


def _follow_gdb(top: Frame) -> Selection:
    """The frame that gdb has selected, or else the nearest that it called."""
    stack, level = native.Stack(), gdb.selected_frame().level()
    best = top
    candidate: Frame | None = top
    while candidate:
        found = stack.find(candidate)
        if not found or found.level() > level:
            break
        best = candidate
        candidate = top.snapshot.running_frame(top.thread, candidate)
    backtrace = Backtrace(best.task)
    return Selection(backtrace, backtrace.numbers[best.index])


def current() -> Selection:
    """What the user chose at this stop; else what the thread runs; else the task chosen before."""
    snapshot = session.snapshot()
    thread, _ = choice.hint()
    if top := snapshot.running_frame(thread):
        return _follow_gdb(top)
    chosen = choice.recall()
    if not chosen:
        raise gdb.GdbError("this thread runs no task; pick one from `async list` with `async task`")
    task = snapshot.task(chosen.task)
    # Another task may have been given the address.
    if not task or task.root.function != chosen.root_function:
        raise gdb.GdbError("the selected task has ended; pick another with `async task`")
    number = chosen.frame_number if chosen.is_fresh else 0
    return Selection(Backtrace(task), min(number, len(task.indices) - 1))


def current_coroutine() -> Frame:
    """The selected frame, or for an ordinary function the coroutine that called it."""
    frame = next(current().frame.coroutines(), None)
    if not frame or frame.kind == Kind.DONE:
        raise gdb.GdbError("the selected task has finished")
    return frame
