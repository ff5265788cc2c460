"""`async next` and `async finish`.

Other tasks run the same code, so a step has two kinds of breakpoint. Tripwires test one register:
they tell when the frame is resumed, and on which thread, and when it ends. Its statements have
breakpoints only from such a resumption until the task is seen to have left.
"""

import itertools

import gdb

from . import blocks, following, inferior, native, selection, session
from .following import InternalBreakpoint
from .navigation import Result
from .snapshot import Frame, Kind, Trip, Tripwire

# An optimized caller may have no code left after its await, and a step then ends further out.
_MOST_EMBEDDED = 8


def _resume(command: str) -> gdb.StopEvent | None:
    """Returns how the program last stopped: a breakpoint's own commands may have resumed it."""
    stops: list[gdb.StopEvent] = []
    gdb.events.stop.connect(stops.append)
    try:
        gdb.execute(command)
    finally:
        gdb.events.stop.disconnect(stops.append)
    return stops[-1] if stops else None


def _line_of(frame: Frame) -> int:
    """The line that the user sees the frame at, or 0 if it has yet to start."""
    if not frame.thread:
        return 0 if frame.kind == Kind.START else frame.line
    with inferior.selection_kept():
        return native.select(frame).find_sal().line


class _Followed:
    """A frame as it was when the step began."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self._path = [outer.function for outer in frame.coroutines()] if frame.view.is_keyed else []
        self.line = _line_of(frame)
        self._address = frame.address or self._first_argument()

    def _first_argument(self) -> int:
        with inferior.selection_kept():
            own = native.select(self.frame)
            # An inlined call lists them in any order.
            symbols = native.variables(own) if own.type() == gdb.NORMAL_FRAME else []
            arguments = [symbol for symbol in symbols if symbol.is_argument]
            try:
                return int(arguments[0].value(own)) if arguments else 0
            except gdb.error:
                return 0

    def kind_now(self) -> Kind | None:
        size = self.frame.view.size
        return self.frame.judge(inferior.read(self._address, size)) if self._address else None

    def _is_same(self, other: Frame) -> bool:
        if not self.frame.view.is_keyed:
            return other.address == self.frame.address and other.kind != Kind.NATIVE
        return (
            other.kind != Kind.NATIVE
            and other.task.id == self.frame.task.id
            and [outer.function for outer in other.coroutines()] == self._path
            and (not other.address or not self.frame.address or other.address == self.frame.address)
        )

    def find_running(self) -> Frame | None:
        """The frame in a new snapshot, if the thread is in its code."""
        top = session.snapshot().running_frame(inferior.thread_id(gdb.selected_thread()))
        if not top:
            return None
        depth = top.view.stack_pointer
        calls = itertools.takewhile(lambda frame: frame.view.stack_pointer == depth, top.chain())
        return next((frame for frame in calls if self._is_same(frame)), None)

    def inline_depth_here(self) -> int | None:
        """In the newest native frame, if that is running this very frame."""
        if address := following.address_in(gdb.newest_frame(), self.frame):
            return 0 if address == self.frame.address else None
        running = self.find_running()
        return int(running.view.inline_depth) if running else None


class _Step:
    def __init__(self, frame: Frame, is_finish: bool) -> None:
        self._is_finish = is_finish
        self._task = frame.task
        self._has_finished = False
        self._breakpoints: list[gdb.Breakpoint] = []
        self._frame = frame

    def run(self) -> bool:
        """Returns whether the step has reached a line of the task."""
        try:
            self._follow(self._frame)
            if not self._wires:
                gdb.write("warning: the step will not notice if this task ends\n", gdb.STDERR)
            while self._continue() and not self._has_task_ended():
                if self._has_arrived():
                    return True
            return False
        finally:
            following.delete(self._breakpoints)

    def _add(self, code: int) -> gdb.Breakpoint:
        self._breakpoints.append(InternalBreakpoint(code))
        return self._breakpoints[-1]

    def _follow(self, frame: Frame) -> None:
        following.delete(self._breakpoints)
        depth = 1 + (_MOST_EMBEDDED if frame.view.is_keyed else 1)
        self._chain = [_Followed(each) for each in itertools.islice(frame.coroutines(), depth)]
        self._frames = following.FrameSet(followed.frame for followed in self._chain)
        self._set_wires(frame)
        self._set_statements()
        self._can_rest = any(wire.kind == Trip.RESUMED for wire, _ in self._wires)
        thread = frame.thread or frame.task.thread
        if self._can_rest:
            self._watch(native.find_thread(thread) if thread else None)

    def _set_wires(self, frame: Frame) -> None:
        self._wires: list[tuple[Tripwire, Frame]] = []
        self._wires_of_the_end: list[gdb.Breakpoint] = []
        known = set()
        for owner in (*(followed.frame for followed in self._chain), frame.task.root):
            for wire in owner.tripwires():
                is_own, is_root = owner is frame, owner.parent_index is None
                key = wire.code, following.condition(wire)
                is_wanted = key not in known and (is_own or wire.kind != Trip.FINISHED)
                if not is_wanted or not following.can_set(wire, owner):
                    continue
                known.add(key)
                self._wires.append((wire, owner))
                added = self._add(wire.code)
                added.condition = following.condition(wire)
                is_cancellation = is_root and wire.kind == Trip.DESTROYED
                if wire.kind == Trip.FINISHED or not (is_own or is_cancellation):
                    self._wires_of_the_end.append(added)

    def _set_statements(self) -> None:
        self._statements: dict[int, list[tuple[int, int]]] = {}
        for level, followed in list(enumerate(self._chain))[self._is_finish :]:
            for statement in followed.frame.statements(0 if level else followed.line):
                if not blocks.would_crash_gdb(statement.code):
                    self._statements.setdefault(statement.code, []).append((level, statement.line))
        self._line_breakpoints = [self._add(code) for code in self._statements]

    def _watch(self, thread: gdb.InferiorThread | None) -> None:
        """Says which thread may be running the frames, if any."""
        for each in self._line_breakpoints:
            each.enabled = thread is not None
            if thread:
                each.thread = thread.global_num
        # Every other task would trap at these, and a frame at an await cannot end.
        may_end = bool(thread or self._has_finished or self._chain[0].kind_now() != Kind.AWAIT)
        for each in self._wires_of_the_end:
            each.enabled = may_end

    def _continue(self) -> bool:
        """Continues, and returns whether it was one of the step's own breakpoints that stopped."""
        hits = {each.number: each.hit_count for each in gdb.breakpoints()}
        stop = _resume("continue")
        if not gdb.selected_inferior().pid:
            gdb.write(f"Task {self._task.label} has ended with the program.\n")
            return False
        # The event also lists a breakpoint at the same place whose condition was false.
        reached = getattr(stop, "breakpoints", ())
        others = [each for each in reached if each not in self._breakpoints]
        return len(others) < len(reached) and all(
            each.is_valid() and hits.get(each.number) == each.hit_count for each in others
        )

    def _has_task_ended(self) -> bool:
        for wire, owner in self._wires:
            if following.is_tripped(wire) and (news := self._handle_trip(Trip(wire.kind), owner)):
                self._arrive(gdb.newest_frame(), news)
                return True
        return False

    def _has_arrived(self) -> bool:
        candidates = self._statements.get(gdb.newest_frame().pc(), [])
        if candidates and not self._may_run_here():
            if self._can_rest:
                self._watch(None)
            return False
        for level, line in candidates:
            followed = self._chain[level]
            # Once a frame has finished, another of its type may be given its address.
            is_wanted = self._has_returned(level, line) if level else not self._has_finished
            if is_wanted and (depth := followed.inline_depth_here()) is not None:
                news = f"{self._frame.function} has ended." if level and not self._is_finish else ""
                self._arrive(native.reveal(followed.frame, depth), news)
                return True
        return False

    def _may_run_here(self) -> bool:
        if self._task.record:
            return following.is_recorded_here(self._task)
        return self._frames.may_be_on_stack()

    def _has_returned(self, level: int, line: int) -> bool:
        """Whether the frame below `level` has, now that the one at `level` may be at a line."""
        child, parent = self._chain[level - 1], self._chain[level]
        kind = Kind.DONE if self._has_finished else child.kind_now()
        if kind == Kind.YIELD:
            return self._is_finish
        if kind == Kind.DONE or not child.frame.view.is_keyed:
            return kind == Kind.DONE
        # Two inlined calls of the child may share code, which then has the line of either.
        return line != parent.line and not blocks.is_in(
            gdb.newest_frame().pc(), child.frame.function
        )

    def _handle_trip(self, kind: Trip, owner: Frame) -> str:
        """Returns what to tell the user, if this ends the step."""
        task, followed = f"Task {self._task.label}", self._chain[0]
        if kind == Trip.RESUMED:
            self._watch(gdb.selected_thread())
        elif kind == Trip.ENDED:
            return f"{task} has ended: it returned, or was cancelled."
        elif kind == Trip.FINISHED and not self._has_finished:
            self._has_finished = True
            # An eager coroutine may have been awaited since the step began.
            now = followed.find_running()
            if now and now.parent_index is not None:
                self._follow(now)
            elif len(self._chain) == 1:
                return f"{task} has finished."
        elif kind == Trip.DESTROYED:
            is_whole = owner.parent_index is None
            if owner is not followed.frame or not self._has_finished:
                is_generator = owner is followed.frame and followed.kind_now() == Kind.YIELD
                how = "destroyed" if is_generator else "cancelled"
                return f"{task if is_whole else owner.function} was {how}."
        return ""

    def _arrive(self, frame: gdb.Frame, news: str) -> None:
        if news:
            gdb.write(f"{news}\n")
        frame.select()
        gdb.execute("frame")
        gdb.execute("display")


def _require_steppable() -> None:
    if inferior.require_connection().type == "core":
        raise gdb.GdbError("a core cannot run; stepping needs a live process")
    if gdb.parameter("non-stop"):
        raise gdb.GdbError("a task may resume on any thread, so stepping needs `set non-stop off`")


def _next_line() -> bool:
    frame = selection.current().frame
    is_plain = frame.kind == Kind.NATIVE and not frame.view.is_library and frame.line
    if not is_plain or frame.view.inline_depth:
        return _Step(selection.current_coroutine(), is_finish=False).run()
    native.select(frame)
    stop = _resume("next")
    return type(stop) is gdb.StopEvent


def next_(argument: str) -> Result:
    _require_steppable()
    for _ in range(int(gdb.parse_and_eval(argument or "1"))):
        if not _next_line():
            break
    return {}


def finish(argument: str) -> Result:
    if argument:
        raise gdb.GdbError("`async finish` takes no argument; select a frame with `async up`")
    _require_steppable()
    _Step(selection.current_coroutine(), is_finish=True).run()
    return {}
