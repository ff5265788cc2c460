"""Expected stacks of the Rust subject, in terms of the marks in each of its modules."""

from collections import Counter

from marks import Place, count_stacks
from rust_builds import SOURCES


def marked_place(module, frame):
    """`f@mark` is in `module`, and `other::f@mark` is not. The mark of `f_g` defaults to `f-g`."""
    name, _, mark = frame.partition("@")
    if "::" in name and name[0].islower():
        module, name = name.split("::", 1)
    mark = mark or name.split("::")[-1].replace("_", "-")
    lines = (SOURCES / "src" / f"{module}.rs").read_text().splitlines()
    (line,) = [number for number, text in enumerate(lines, 1) if text.endswith(f"// @{mark}")]
    return Place(f"shop::{module}::{name}", f"{module}.rs", line)


def within(module, counts):
    return Counter(
        {
            tuple(marked_place(module, frame) for frame in stack.split(" < ")): count
            for stack, count in counts.items()
        }
    )


def is_own(frame):
    return not frame["library"]


def assert_stacks(report, expected):
    """The dump has the `expected` stacks of the program's own frames, no others, and no doubts."""
    found = count_stacks(report["stacks"], is_own)
    assert found == expected, f"not expected: {found - expected}; not found: {expected - found}"
    assert not [stack for stack in report["stacks"] if stack["incomplete"] or stack["damage"]]


def tasks_by_root(report):
    """The tasks under the last name of their outermost function that is the program's own."""
    tasks = {}
    for task in report["tasks"]:
        own = [frame for frame in task["branches"][0]["frames"] if is_own(frame)]
        tasks.setdefault(own[-1]["function"].split("::")[-1], []).append(task)
    return tasks
