"""A chain that is very deep, cyclic or corrupt gives a bounded result that says so."""

import re

import pytest

from awaitscope_cli import dump, text, tree
from marks import count_stacks, marked_place, marked_stack, places

DEPTH = 100_000
HEALTHY = "healthy::leaf < healthy::root"


@pytest.fixture
def program(dialect_build):
    return dialect_build.compile("pathological.cpp")


def damaged_stacks(report):
    return [stack for stack in report["stacks"] if stack["damage"]]


def assert_healthy_tasks_are_unharmed(report):
    intact = [stack for stack in report["stacks"] if not stack["damage"]]
    assert count_stacks(intact)[marked_stack(HEALTHY)] == 5


def test_deep_chain_is_one_whole_stack(start, program, capture):
    report = dump(capture(start(program, "deep")))
    (stack,) = report["stacks"]
    innermost, *callers = places(stack["frames"])
    assert innermost == marked_place("deep::descend@bottom")
    assert set(callers) == {marked_place("deep::descend@descends")}
    assert len(stack["frames"]) == report["totals"]["frames"] == DEPTH


@pytest.mark.parametrize("command", [["dump"], ["dump", "--all"], ["tree"]], ids=" ".join)
def test_deep_recursion_folds_in_text(start, program, command):
    output = text(*command, start(program, "deep").pid)
    assert len(output) < 10_000
    assert re.search(r"99,99\d", output), "the fold says how many frames it stands for"
    assert f"pathological.cpp:{marked_place('@bottom').line}" in output


def test_cycle_is_marked_and_walked_once(start, program, capture):
    report = dump(capture(start(program, "cyclic", "healthy")))
    (stack,) = damaged_stacks(report)
    assert (stack["damage"], stack["count"]) == ("cycle", 1)
    assert places(stack["frames"]) == (marked_place("cyclic::member"),) * 3
    assert_healthy_tasks_are_unharmed(report)


def test_wild_pointer_spoils_only_its_own_stack(start, program, capture):
    report = dump(capture(start(program, "healthy", "wild")))
    (stack,) = damaged_stacks(report)
    assert (stack["damage"], stack["count"]) == ("wild-pointer", 1)
    assert places(stack["frames"])[0] == marked_place("healthy::leaf")
    assert_healthy_tasks_are_unharmed(report)


def test_text_and_tree_survive_damage(start, program):
    subject = start(program, "cyclic", "healthy", "wild")
    output = text("dump", subject.pid)
    assert "cycle" in output
    assert "wild" in output
    assert 3 <= len(tree(subject.pid)["nodes"]) < 10
