"""`tree` puts each task below the one that spawned it."""

import re

import pytest

from awaitscope_cli import text, tree
from described_programs import described_subject


@pytest.fixture
def families():
    return described_subject("families")


def roots(report, *members):
    return [tuple(node[name] for name in members) for node in report["nodes"] if not node["depth"]]


def test_tasks_merge_below_merged_spawners(start, families):
    found = roots(tree(start(families, "server").pid), "generation", "count", "spawn_site")
    assert [(generation, count, site["function"]) for generation, count, site in found] == [
        (0, 1, "spawn_audit"),  # its spawner has gone
        (0, 1, "spawn"),
        (1, 2, "spawn_session"),
        (2, 2, "spawn_audit"),
        (1, 1, "spawn_audit"),
    ]


def test_each_task_follows_its_spawner(start, families):
    found = roots(tree(start(families, "server").pid, "--all"), "task", "generation")
    assert found == [("1", 0), ("2", 1), ("3", 2), ("4", 1), ("5", 2), ("6", 1), ("8", 0)]


def test_text_indents_spawned_tasks_after_their_spawners_frames(start, families):
    pid = start(families, "server").pid

    def lines(*options):
        return re.sub(r"  story\.src.*", "", text("tree", pid, *options)).splitlines()[2:]

    assert lines() == [
        "1  leaf",
        "",
        "1  tale::middle",
        "`- 1  leaf",
        "+> 2  tale::middle",
        "   `- 2  leaf",
        "   +> 2  leaf",
        "+> 1  leaf",
    ]
    assert lines("--all")[:8] == [
        "task 1",
        "tale::middle",
        "`- leaf",
        "+> task 2",
        "   tale::middle",
        "   `- leaf",
        "   +> task 3",
        "      leaf",
    ]
    assert lines("--task", "3") == ["task 3", "leaf"]


def test_a_long_line_of_descent_starts_again_at_the_margin(start, families):
    found = roots(tree(start(families, "relay").pid), "generation", "count")
    assert found == [(generation, 10_000) for generation in range(16)]


def test_spawners_that_form_a_cycle_are_each_listed_once(start, families):
    found = roots(tree(start(families, "damaged").pid, "--all"), "task")
    assert sorted(found) == [("1",), ("2",), ("3",)]
