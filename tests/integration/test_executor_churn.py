"""An executor at full speed on several threads is read without a pause, and nothing is made up."""

from collections import Counter

import pytest

from awaitscope_cli import dump
from hand_lowered import build
from hand_lowered_marks import stack
from marks import is_coroutine, place, places

DORMANT = stack("dormant")
TRUE_STACKS = [
    DORMANT,
    stack("long_lived@long-starts"),
    stack("long_lived@long-joins"),
    *(
        stack(f"{chain} < {root}_lived@{root}-{colour}")
        for root in ("short", "long")
        for colour, chain in [
            ("red", "red_leaf < red"),
            ("blue", "blue_leaf@blue-locks < blue"),
            ("blue", "blue_leaf@blue-yields < blue"),
        ]
    ),
]
WAITS_AT = {
    stack(leaf)[0]: kinds
    for leaf, kinds in {
        "dormant": ["timer"],
        "long_lived@long-starts": ["event"],
        "long_lived@long-joins": ["join"],
        "blue_leaf@blue-locks": ["mutex", "timer"],
    }.items()
}


def stands_at(frame, true_place):
    """For a stack that is in transit, where a line may be unknown."""
    if frame["kind"] == "await" and frame["line"] is not None:
        return place(frame) == true_place
    return frame["function"] == true_place.function


def is_possible(task):
    (branch,) = task["branches"]
    frames = list(filter(is_coroutine, branch["frames"]))
    is_whole = task["state"] in ("ready", "waiting") and not branch["incomplete"]
    if branch["damage"]:
        return False
    if is_whole and task["state"] == "waiting":
        kinds = [wait["kind"] for wait in task["waits"]]
        return places(frames) in TRUE_STACKS and kinds == WAITS_AT.get(place(frames[0]))
    if is_whole and frames[0]["kind"] == "await":
        return places(frames) in TRUE_STACKS
    return any(
        len(frames) <= len(truth) and all(map(stands_at, reversed(frames), reversed(truth)))
        for truth in TRUE_STACKS
    )


def check_dumps(subject, count, *options):
    """Gives the stacks that it saw."""
    seen = set()
    lasting = {task: name for name in ("long_lived", "dormant") for task in subject.facts[name]}
    for _ in range(count):
        report = dump(subject.pid, "--all", *options)

        assert [task for task in report["tasks"] if not is_possible(task)] == []
        assert set(Counter(task["id"] for task in report["tasks"]).values()) == {1}
        assert {task["id"]: task["name"] for task in report["tasks"] if task["name"]} == lasting
        (dormant,) = [group for group in report["stacks"] if places(group["frames"]) == DORMANT]
        assert (dormant["count"], dormant["incomplete"]) == (len(subject.facts["dormant"]), False)
        seen |= {places(group["frames"]) for group in report["stacks"]}
    return seen


@pytest.mark.unsanitized
def test_many_dumps_invent_no_stack_and_miss_no_long_lived_task(start):
    seen = check_dumps(start(build("churning.c")), 200)

    assert stack("blue_leaf@blue-locks < blue < long_lived@long-blue") in seen


@pytest.mark.parametrize("options", [[], ["--stop"]], ids=["running", "stopped"])
def test_a_few_dumps_with_and_without_a_stop(start, options):
    check_dumps(start(build("churning.c")), 20, *options)
