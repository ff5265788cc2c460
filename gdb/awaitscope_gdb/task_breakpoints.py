"""`async break`: an ordinary breakpoint whose condition asks whether one task is running."""

import re

import gdb

from . import following, handles, inferior, navigation, selection, session
from .snapshot import Frame, Kind, Task, Trip, Tripwire

_ENDINGS = {
    Trip.FINISHED: "has finished",
    Trip.DESTROYED: "was cancelled",
    Trip.ENDED: "has ended: it returned, or was cancelled",
}


class _Tracker:
    """Tells whether the selected thread runs one task, and seldom needs a snapshot for it.

    A task with no record can be running only if a frame that it had is on the stack or has changed.
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        self.is_over = False
        self._remember(task)
        self._settled: list[bytes] | None = self._contents()

    def _remember(self, task: Task) -> None:
        frames = [frame for frame in task.frames() if frame.address]
        self._places = [(frame.address, frame.view.size) for frame in frames]
        self._frames = following.FrameSet(frames)

    def _contents(self) -> list[bytes]:
        return [inferior.read(address, size) for address, size in self._places]

    def runs_here(self) -> bool:
        if self.is_over:
            return False
        if self.task.record:
            return following.is_recorded_here(self.task)
        places, before = self._places, self._contents()
        if before == self._settled and not self._frames.may_be_on_stack():
            return False
        snapshot = session.snapshot()
        root = snapshot.frame_at(self.task.id)
        if root:
            self._remember(root.task)
        # Another thread may have moved the task on while it was captured.
        has_held = root and places == self._places and before == self._contents()
        self._settled = before if has_held else None
        top = snapshot.running_frame(inferior.thread_id(gdb.selected_thread()))
        return top is not None and any(frame.address == self.task.id for frame in top.chain())


class _EndWire(following.InternalBreakpoint):
    def __init__(self, wire: Tripwire, owner: "_TaskBreakpoint") -> None:
        super().__init__(wire.code)
        self._wire, self._owner = wire, owner

    def stop(self) -> bool:
        if inferior.key() == self._owner.inferior and following.is_tripped(self._wire):
            self._owner.end(_ENDINGS[Trip(self._wire.kind)])
        return False


class _TaskBreakpoint:
    def __init__(self, root: Frame, location: str, condition: str | None) -> None:
        self.inferior = inferior.key()
        self.tracker = _Tracker(root.task)
        # `delete` goes through gdb's list in order, and what is behind it may be deleted meanwhile.
        ends = [wire for wire in root.tripwires() if wire.kind in _ENDINGS]
        self.wires = [_EndWire(wire, self) for wire in ends if following.can_set(wire, root)]
        try:
            self.breakpoint = self._set(location, condition)
        except BaseException:
            following.delete(self.wires)
            raise

    def _set(self, location: str, condition: str | None) -> gdb.Breakpoint:
        known = {each.number for each in gdb.breakpoints()}
        test = f"$_in_task({self.tracker.task.label})"
        # The user's condition is the cheaper of the two.
        gdb.execute(f"break {location} if {f'({condition}) && ' if condition else ''}{test}")
        for each in gdb.breakpoints():
            if each.number not in known:
                return each
        raise gdb.GdbError(f"no breakpoint was set at {location}")

    def end(self, how: str) -> None:
        if not self.tracker.is_over:
            self.tracker.is_over = True
            label = self.tracker.task.label
            gdb.write(f"Task {label} {how}. Breakpoint {self.breakpoint.number} is deleted.\n")


_breakpoints: list[_TaskBreakpoint] = []


def break_(argument: str) -> navigation.Result:
    parts = re.fullmatch(r"(.*?)(?:(?:^|\s+)task\s+(.+?))?(?:(?:^|\s+)if\s+(.+))?", argument)
    if not parts or re.search(r"\stask$", argument):
        raise gdb.GdbError("usage: async break LOCATION task ID [if CONDITION]")
    if inferior.require_connection().type == "core":
        raise gdb.GdbError("a core cannot run; breakpoints need a live process")
    location, name, condition = parts.groups()
    frame = (
        handles.require_frame(navigation.evaluate(name), name)
        if name
        else selection.current().frame
    )
    if frame.task.root.kind == Kind.DONE:
        raise gdb.GdbError(f"task {frame.task.label} has finished")
    _breakpoints.append(_TaskBreakpoint(frame.task.root, location, condition))
    return {"number": _breakpoints[-1].breakpoint.number, "task": frame.task.label}


def in_task(task_id: gdb.Value) -> bool:
    key = inferior.key()
    for each in reversed(_breakpoints):
        if each.tracker.task.id == int(task_id):
            return each.inferior == key and each.tracker.runs_here()
    top = session.snapshot().running_frame(inferior.thread_id(gdb.selected_thread()))
    return top is not None and top.task.id == int(task_id)


def _sweep(_event: object) -> None:
    """gdb does not allow deleting a breakpoint while it decides whether to stop."""
    following.delete([each.breakpoint for each in _breakpoints if each.tracker.is_over])


def _forget(deleted: gdb.Breakpoint) -> None:
    for each in [each for each in _breakpoints if each.breakpoint is deleted]:
        _breakpoints.remove(each)
        following.delete(each.wires)


def _end_with_program(event: gdb.ExitedEvent) -> None:
    for each in _breakpoints:
        if each.inferior[0] == event.inferior.num:
            each.end("has ended with the program")
    _sweep(event)


gdb.events.stop.connect(_sweep)
gdb.events.exited.connect(_end_with_program)
gdb.events.breakpoint_deleted.connect(_forget)
