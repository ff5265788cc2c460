"""Completing a task's id and a local's name."""

import itertools
import re

import gdb

from . import selection, session, variables

# gdb shows no more than 200 unless it is told to.
_MOST_TASKS = 1000


def task(text: str) -> list[str] | int:
    if not re.fullmatch(r"(\d\w*)?", text):
        return gdb.COMPLETE_EXPRESSION
    labels = (each.label for each in session.snapshot().tasks())
    return list(
        itertools.islice((label for label in labels if label.startswith(text)), _MOST_TASKS)
    )


def local(text: str) -> list[str] | int:
    typed = re.split(r"\W", text)[-1]
    names = (variable.name for variable in variables.variables(selection.current().frame))
    return [name for name in names if name.startswith(typed)] or gdb.COMPLETE_EXPRESSION
