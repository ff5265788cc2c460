"""Expected stacks, written in terms of the `// @name` marks in the subjects' sources.

A frame is written `function@mark`, or just `function` when the mark has the function's name.
A stack is its frames, innermost first, joined by ` < `.
"""

import functools
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from toolchains import SUBJECTS


class Place(NamedTuple):
    function: str
    file: str | None
    line: int | None

    def __repr__(self):
        return f"{self.function} {self.file}:{self.line}"


@functools.cache
def _marks():
    marks = {}
    for source in SUBJECTS.glob("*.*"):
        for number, line in enumerate(source.read_text().splitlines(), start=1):
            if found := re.search(r"// @(\S+)$", line):
                assert found[1] not in marks, f"the mark {found[1]} is used twice"
                marks[found[1]] = (source.name, number)
    return marks


def marked_place(frame):
    function, _, mark = frame.partition("@")
    return Place(function, *_marks()[mark or function])


def marked_stack(stack):
    return tuple(marked_place(frame) for frame in stack.split(" < "))


def marked_stacks(counts):
    return Counter({marked_stack(stack): count for stack, count in counts.items()})


def place(frame):
    """Where a frame of awaitscope's JSON says that it is."""
    return Place(frame["function"], frame["file"] and Path(frame["file"]).name, frame["line"])


def places(frames):
    return tuple(place(frame) for frame in frames)


def is_coroutine(frame):
    return frame["kind"] != "native"


def count_stacks(stacks, keep=lambda frame: True):
    """The `stacks` of a dump in the form of `marked_stacks`, with only the frames to `keep`."""
    counts = Counter()
    for stack in stacks:
        counts[places(filter(keep, stack["frames"]))] += stack["count"]
    return counts


def assert_stacks(report, expected, keep=lambda frame: True):
    """The dump lists the `expected` stacks and no others, and has no doubt about any."""
    assert count_stacks(report["stacks"], keep) == marked_stacks(expected)
    for stack in report["stacks"]:
        assert not stack["unverified"], stack
        assert not stack["incomplete"], stack
        assert stack["damage"] is None, stack
