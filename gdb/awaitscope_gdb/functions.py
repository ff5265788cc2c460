"""The convenience functions."""

import gdb

from . import handles, selection, variables
from .snapshot import Task


def _task(named: gdb.Value | None) -> Task:
    if named is None:
        return selection.current().backtrace.task
    return handles.require_frame(named, str(named)).task


def task(named: gdb.Value | None = None) -> gdb.Value:
    root = _task(named).root
    if not root.address:
        raise gdb.GdbError("the task has no frame any more")
    return variables.frame_pointer(root)


def task_id(named: gdb.Value | None = None) -> gdb.Value:
    return gdb.Value(_task(named).id)


def async_local(name: gdb.Value | None = None) -> gdb.Value:
    if name is None or name.type.strip_typedefs().code not in (
        gdb.TYPE_CODE_ARRAY,
        gdb.TYPE_CODE_PTR,
    ):
        raise gdb.GdbError('give the name in quotes, as in $async_local("x")')
    frame = selection.current().frame
    for variable in reversed(variables.variables(frame)):
        if variable.name == name.string():
            return variable.require_value()
    raise gdb.GdbError(f'No local "{name.string()}" in {frame.function} at this await.')
