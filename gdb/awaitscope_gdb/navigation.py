"""Picking a task and a frame, and looking at them. Each function's result is for gdb/MI."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import gdb

from . import choice, expressions, handles, inferior, selection, variables, wording
from .command import say
from .library import text
from .selection import Backtrace, Selection
from .snapshot import Frame, Task

Result = dict[str, object]


def evaluate(expression: str) -> gdb.Value:
    """In gdb's frame, or failing that over the selected async frame's locals."""
    try:
        return gdb.parse_and_eval(expression)
    except gdb.error as error:
        try:
            with expressions.in_frame(selection.current().frame, expression) as rewritten:
                return gdb.parse_and_eval(rewritten)
        except (gdb.error, gdb.GdbError):
            raise error from None


def _task_fields(task: Task) -> Result:
    fields = {"id": task.label, "name": task.name, "state": task.state, "thread": task.thread}
    return {key: value for key, value in fields.items() if value}


def _frame_fields(frame: Frame, number: int) -> Result:
    fields = {
        "func": frame.function,
        "addr": frame.address and hex(frame.address),
        "file": Path(frame.file).name,
        "fullname": frame.file,
        "line": frame.line,
        "state": wording.state(frame),
        "state-name": frame.state_name,
        "awaits": text(frame.view.awaits),
        "marks": wording.marks(frame),
    }
    return {"level": number, **{key: value for key, value in fields.items() if value}}


def selection_fields(chosen: Selection) -> Result:
    frame = _frame_fields(chosen.frame, chosen.number)
    return {"task": _task_fields(chosen.backtrace.task), "frame": frame}


def _frame_line(frame: Frame, number: int) -> str:
    return f"#{number:<2} {wording.frame_summary(frame)}\n"


def _show(chosen: Selection) -> Result:
    frame = chosen.frame
    say(_frame_line(frame, chosen.number))
    if frame.line:
        place = f"-source '{frame.file}' -line {frame.line}"
        try:
            say(inferior.output_of(f"list {place}, {place}"))
        except gdb.error as error:
            say(f"{frame.line}\t{error}\n")
    return selection_fields(chosen)


def task(argument: str) -> Result:
    if not argument:
        chosen = selection.current()
        say(f"[Current {wording.task_summary(chosen.backtrace.task)}]\n")
        return selection_fields(chosen)
    named = handles.require_frame(evaluate(argument), argument)
    backtrace = Backtrace(named.task)
    number = 0 if named.parent_index is None else backtrace.numbers[named.index]
    chosen = selection.choose(backtrace, number)
    say(f"[Switching to {wording.task_summary(backtrace.task)}]\n")
    return _show(chosen)


def _numbers_from(backtrace: Backtrace, number: int | None) -> Iterator[int]:
    while number is not None:
        yield number
        number = backtrace.caller(number)


def bt(argument: str) -> Result:
    full = re.match(r"(-{0,2}full|--locals)(\s+|$)", argument)
    argument = argument[full.end() :] if full else argument
    named = handles.require_frame(evaluate(argument), argument) if argument else None
    backtrace = Backtrace(named.task) if named else selection.current().backtrace
    branches: Sequence[Sequence[int]] = backtrace.branches
    if named and named.parent_index is not None:
        branches = [list(_numbers_from(backtrace, backtrace.numbers[named.index]))]

    if not named and backtrace.task.thread != (here := choice.hint()[0]) and here:
        say(f"[This thread runs no task. The selected one is {backtrace.task.label}.]\n")
    frames = []
    for branch in branches:
        if (joint := backtrace.caller(branch[-1])) is not None:
            say(f"Another branch of #{joint}:\n")
        for number in branch:
            frame, caller = backtrace.frames[number], backtrace.caller(number)
            frames.append(_frame_fields(frame, number))
            frames[-1].update({} if caller is None else {"parent": caller})
            say(_frame_line(frame, number))
            for variable in variables.variables(frame) if full else ():
                say(f"        {variable.name} = {variable}\n")
    return {"task": _task_fields(backtrace.task), "stack": frames}


def frame(argument: str) -> Result:
    chosen = selection.current()
    number = int(gdb.parse_and_eval(argument)) if argument else chosen.number
    count = len(chosen.backtrace.frames)
    if not 0 <= number < count:
        raise gdb.GdbError(f"No async frame at level {number}; the task's are 0 to {count - 1}.")
    return _show(selection.choose(chosen.backtrace, number))


def _move(steps: int) -> Result:
    chosen = selection.current()
    backtrace, number = chosen.backtrace, chosen.number
    for _ in range(abs(steps)):
        following = backtrace.caller(number) if steps > 0 else backtrace.callee(number)
        if following is None:
            break
        number = following
    if steps and number == chosen.number:
        end, way = ("Outermost", "up") if steps > 0 else ("Innermost", "down")
        raise gdb.GdbError(f"{end} async frame selected; you can't go {way}.")
    return _show(selection.choose(backtrace, number))


def up(argument: str) -> Result:
    return _move(int(gdb.parse_and_eval(argument or "1")))


def down(argument: str) -> Result:
    return _move(-int(gdb.parse_and_eval(argument or "1")))


def locals_(argument: str) -> Result:
    if argument:
        raise gdb.GdbError("`async locals` takes no argument; `async print` shows one variable")
    listed = []
    for variable in variables.variables(selection.current().frame):
        listed.append({"name": variable.name, "value": str(variable)})
        listed[-1].update({} if variable.value is None else {"type": str(variable.value.type)})
        say("{name} = {value}\n".format_map(listed[-1]))
    if not listed:
        say("No locals.\n")
    return {"variables": listed}


def print_(argument: str) -> Result:
    parts = re.fullmatch(r"((?:-\w.*?\s--\s|--\s)?\s*(?:/\w+)?)\s*(.*)", argument, re.DOTALL)
    if not parts or not parts[2]:
        raise gdb.GdbError("`async print` needs an expression")
    chosen = selection.current().frame
    for variable in reversed(variables.variables(chosen)):
        if variable.name == parts[2] and variable.value is None:
            say(f"{variable}\n")
            return {"value": str(variable)}
    with expressions.in_frame(chosen, parts[2]) as rewritten:
        shown = inferior.output_of(f"print {parts[1]} {rewritten}")
    say(shown)
    return {"value": shown.partition(" = ")[2].rstrip("\n")}
