"""So many tasks that they are walked, grouped and written in batches, by several threads."""

import re
from collections import Counter

import pytest

from async_c import ASYNC_SUBJECTS, GCC_O2, marked_lines
from awaitscope_cli import dump, text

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
