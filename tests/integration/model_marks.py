"""The marks of the models, and of the subjects of profiles."""

import re

from marks import Place, count_stacks


def marked_stack(source, stack):
    """As in marks.py, with the marks of one file."""
    lines = source.read_text().splitlines()
    marks = {m[1]: n for n, line in enumerate(lines, 1) if (m := re.search(r"// @(\S+)$", line))}
    frames = [frame.partition("@") for frame in stack.split(" < ")]
    return tuple(
        Place(function, source.name, marks[mark or function]) for function, _, mark in frames
    )


def own_stacks(report):
    return count_stacks(report["stacks"], lambda frame: not frame["library"])
