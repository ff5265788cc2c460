"""Makes `bt` in a running coroutine go on through its async callers, in place of the scheduler."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import gdb
from gdb.FrameDecorator import FrameDecorator

from . import inferior, native, session, variables, wording
from .snapshot import Frame


@dataclass(frozen=True)
class _Local:
    variable: variables.Variable

    def symbol(self) -> str:
        return self.variable.name

    def value(self) -> gdb.Value | str:
        return str(self.variable) if self.variable.value is None else self.variable.value


class _Invented(FrameDecorator):
    """A line that is no frame of the thread. gdb leaves out a number that it has just printed."""

    def __init__(self, beside: gdb.Frame, name: str, frame: Frame | None = None) -> None:
        super().__init__(beside)
        self._name, self._async_frame = name, frame

    def function(self) -> str:
        return self._name

    def address(self) -> None:
        return None

    def filename(self) -> str | None:
        frame = self._async_frame
        return wording.file_name(frame) if frame and frame.line else None

    def line(self) -> int | None:
        return (self._async_frame and self._async_frame.line) or None

    def frame_args(self) -> None:
        return None

    def frame_locals(self) -> list[_Local]:
        try:
            found = variables.variables(self._async_frame) if self._async_frame else []
        except (gdb.error, gdb.GdbError):
            return []
        return [_Local(variable) for variable in found]


@dataclass
class _Splice:
    """One task on the thread's stack, by gdb's levels."""

    first: int
    last: int
    callers: dict[int, list[Frame]]  # the suspended frames that come after each level
    is_scheduled: bool


def _find_splices() -> list[_Splice]:
    snapshot, stack = session.snapshot(), native.Stack()
    thread = inferior.thread_id(gdb.selected_thread())
    splices = []
    top = snapshot.running_frame(thread)
    while top and (own := stack.find(top)):
        splice, outermost = _Splice(own.level(), own.level(), {}, True), top
        for frame in top.chain():
            found = stack.find(frame) if frame.thread == thread else None
            if found:
                splice.last, outermost = found.level(), frame
            else:
                splice.callers.setdefault(splice.last, []).append(frame)
        splice.is_scheduled = outermost.parent_index is not None or not outermost.view.is_called
        splices.append(splice)
        top = snapshot.running_frame(thread, outermost)
    return splices


def has_work() -> bool:
    if not session.may_run_task():
        return False
    return any(splice.callers or splice.is_scheduled for splice in _find_splices())


def _is_scheduler(frame: gdb.Frame, splices: list[_Splice]) -> bool:
    inner = [splice for splice in splices if splice.first <= frame.level()]
    is_beyond = bool(inner) and inner[-1].last < frame.level() and inner[-1].is_scheduled
    # gdb may take a coroutine for a call that is inlined in main().
    is_main = frame.name() == "main" and (frame.newer() or frame).type() != gdb.INLINE_FRAME
    return is_beyond and not is_main


def apply(frames: Iterator[FrameDecorator]) -> Iterator[FrameDecorator]:
    splices = _find_splices()
    callers = {level: found for splice in splices for level, found in splice.callers.items()}
    last: gdb.Frame | None = None

    # An IDE asks for one frame's variables by starting the list at that frame.
    def folds(decorator: FrameDecorator) -> bool:
        return last is not None and _is_scheduler(decorator.inferior_frame(), splices)

    for is_folded, run in itertools.groupby(frames, folds):
        if is_folded and last:
            count = sum(1 for _ in run)
            noun = "frame" if count == 1 else "frames"
            yield _Invented(last, f"[{count} scheduler {noun} folded; see bt -no-filters]")
            continue
        for decorator in run:
            last = decorator.inferior_frame()
            yield decorator
            for caller in callers.get(last.level(), ()):
                yield _Invented(last, f"[async] {caller.function}", caller)
