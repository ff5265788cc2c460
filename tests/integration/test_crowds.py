"""So many tasks that they are walked, grouped and written in batches, by several threads."""

import re
from collections import Counter

import pytest

import models
from async_c import ASYNC_SUBJECTS, GCC_O2, marked_lines
from awaitscope_cli import dump, run, text

SOURCE = ASYNC_SUBJECTS / "crowd.c"
LINES = marked_lines(SOURCE.read_text().splitlines())
COUNT = 33_000


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    return GCC_O2.lower(SOURCE, tmp_path_factory.mktemp("crowd"))


def lines_of(number):
    return (LINES["bottom"], *[LINES["deeper"]] * (number % 3), LINES["member"])


def wait_of(number):
    return 'event "odds"' if number % 2 else 'event "evens"'


@pytest.mark.parametrize("stride", [1, 7919], ids=["in_order", "scattered"])
def test_each_task_has_its_own_frames_in_its_place_and_in_its_group(crowd, start, stride):
    report = dump(start(crowd, str(COUNT), str(stride)).pid, "--locals")
    assert len(report["tasks"]) == COUNT
    for number, task in enumerate(report["tasks"]):
        (branch,) = task["branches"]
        assert tuple(frame["line"] for frame in branch["frames"]) == lines_of(number)
        assert branch["wait"] == wait_of(number)
        assert {"name": "number", "value": str(number)} in branch["frames"][0]["locals"]
    groups = {
        (tuple(frame["line"] for frame in stack["frames"]), cohort["wait"]): cohort["count"]
        for stack in report["stacks"]
        for cohort in stack["cohorts"]
    }
    assert groups == Counter((lines_of(number), wait_of(number)) for number in range(COUNT))


def test_text_lists_every_task_once_and_in_order(crowd, start):
    listing = text("dump", start(crowd, str(COUNT), "1").pid, "--locals")
    firsts = re.findall(r"^task .*\n  descend .*\n(?: {6}.*\n)*? {6}number = (\d+)$", listing, re.M)
    assert firsts == [str(number) for number in range(COUNT)]


def test_a_profile_gives_each_task_its_frames_its_wait_and_its_hold(start):
    source = models.PROFILED / "crowd.c"
    lines = marked_lines(source.read_text().splitlines())
    arguments = (
        start(models.build(source), str(COUNT)).pid,
        "--profile",
        source.with_suffix(".yaml"),
    )
    report = dump(*arguments, "--all")
    holders = {lock["address"]: lock["holders"] for lock in report["resources"]}
    assert [int(task["id"]) for task in report["tasks"]] == list(range(1, COUNT + 1))
    for number, task in enumerate(report["tasks"], 1):
        (branch,) = task["branches"]
        own = lines["odd" if number % 2 else "even"]
        assert [frame["line"] for frame in branch["frames"]] == [lines["acquire"], own]
        awaited = [int(hold["task"]) for wait in task["waits"] for hold in holders[wait["address"]]]
        assert awaited == ([number - 1] if number > 1 else [])
    matched = dict(re.findall(r"(\w+) {.*matched (\d+)", run("doctor", *arguments).stdout))
    counts = {"roots": COUNT, "frames": 2 * COUNT, "awaits": COUNT, "wait": COUNT - 1}
    assert {rule: int(count) for rule, count in matched.items()} == {**counts, "holds": COUNT}
