"""Asio and Boost.Asio need no configuration, in Debian's release and in the newest."""

from collections import Counter

import pytest

from asio_flavours import BOOST, NEWEST_BOOST, NEWEST_STANDALONE, STANDALONE
from awaitscope_cli import dump, text, why
from incident_marks import lines_marked_in
from marks import assert_stacks, marked_stack, places
from toolchains import CLANG_14, CLANG_19, CLANG_NEWEST, GCC_12, GCC_NEWEST, Build

READING = "server::read_request@reads < server::session@awaits-request"
NAPPING = "server::nap < server::session@awaits-nap"

# Asio is slow to compile, so each compiler meets some flavour rather than every one.
CASES = [
    (STANDALONE, Build(GCC_12, "O0")),
    (STANDALONE, Build(GCC_12, "O2")),
    (STANDALONE, Build(CLANG_14, "O2")),
    (STANDALONE, Build(CLANG_19, "O2")),
    (BOOST, Build(GCC_12, "O2")),
    (BOOST, Build(CLANG_19, "O0")),
    (NEWEST_STANDALONE, Build(GCC_NEWEST, "O2")),
    (NEWEST_STANDALONE, Build(CLANG_19, "O2")),
    (NEWEST_BOOST, Build(CLANG_NEWEST, "O2")),
]


def is_users(frame):
    return not frame["library"]


@pytest.mark.parametrize(("flavour", "build"), CASES, ids=str)
def test_stuck_connections_are_listed_and_recycled_frames_are_not(start, flavour, build, capture):
    report = dump(capture(start(build.compile("asio_server.cpp", *flavour.flags()))))

    assert_stacks(report, {READING: 5, NAPPING: 3, "server::listen": 1}, keep=is_users)
    assert report["totals"]["tasks"] == 9
    assert report["totals"]["unverified"] == 0
    assert report["finished"] == []
    waits = {places(filter(is_users, stack["frames"])): stack["wait"] for stack in report["stacks"]}
    assert waits[marked_stack(READING)] == "socket read"
    assert waits[marked_stack(NAPPING)] == "timer"


@pytest.fixture
def server(start, dialect_build):
    return start(dialect_build.compile("asio_server.cpp", *STANDALONE.flags()))


def test_text_folds_library_frames_unless_full(server):
    assert "co_spawn_entry_point" not in text("dump", server.pid)
    assert "co_spawn_entry_point" in text("dump", server.pid, "--full")


def test_filter_matches_the_wait(server):
    assert_stacks(dump(server.pid, "--with", "socket read"), {READING: 5}, keep=is_users)


BRANCHES = "incidents/asio_branches.cpp"
BRANCH_CASES = [
    (STANDALONE, Build(GCC_12, "O2")),
    (BOOST, Build(CLANG_19, "O2")),
    (NEWEST_STANDALONE, Build(CLANG_19, "O2")),
]


def count_marked(stacks):
    marks = lines_marked_in(BRANCHES)
    counts = Counter()
    for stack in stacks:
        lines = [frame["line"] for frame in filter(is_users, stack["frames"])]
        counts[" < ".join(marks[line] for line in lines)] += stack["count"]
    return counts


@pytest.mark.parametrize(("flavour", "build"), BRANCH_CASES, ids=str)
def test_branches_hang_under_the_coroutine_that_awaits_them(start, flavour, build, capture):
    target = capture(start(build.compile(BRANCHES, *flavour.flags())))
    report = dump(target)

    assert count_marked(report["stacks"]) == {
        "dozes < parses < awaits-either": 3,
        "dozes < awaits-either": 3,
        "dozes < awaits-both < awaits-spawn": 2,
    }
    assert report["totals"]["tasks"] == 4
    assert why(target) == []


@pytest.mark.parametrize(("flavour", "build"), BRANCH_CASES, ids=str)
def test_an_exception_that_waits_for_another_branch_is_shown(start, flavour, build, capture):
    target = capture(start(build.compile(BRANCHES, *flavour.flags()), "fails"))

    (finding,) = why(target)
    assert finding["kind"] == "hidden-exception"
    assert "BadRequest" in finding["summary"]
    assert count_marked(finding["stacks"]) == {"dozes < awaits-either": 3}
    assert "timer; another branch threw BadRequest" in text("dump", target)
