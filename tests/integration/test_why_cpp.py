"""`why` explains each shape of incident in unmodified C++, and stays quiet on its twin."""

from collections import Counter
from pathlib import Path

import pytest

from awaitscope_cli import why
from incident_marks import lines_marked_in
from toolchains import CLANG_BUILD, CLANG_NEWEST, GCC_12, GCC_BUILD, GCC_NEWEST, LIBCXX_BUILD, Build

DEADLOCKS = "incidents/deadlocks.cpp"
WAKEUPS = "incidents/wakeups.cpp"
BUILDS = [
    GCC_BUILD,
    CLANG_BUILD,
    LIBCXX_BUILD,
    Build(GCC_12, "O0"),
    Build(GCC_NEWEST, "O2"),
    Build(CLANG_NEWEST, "O2"),
]

# The certainty, where the parties wait, where they took what they hold, and how many wait behind.
CYCLE = ("proven", {"wants-second": 2}, {"holds-first"}, 200)
CYCLES = {
    "deque": CYCLE,
    "vector": CYCLE,
    "intrusive": CYCLE,
    "globals": (
        "proven",
        {"wants-ledger": 1, "wants-stock": 1},
        {"holds-ledger", "holds-stock"},
        0,
    ),
    "read_twice": ("proven", {"reads-again": 1, "wants-write": 1}, {"holds-read"}, 0),
    "read_twice_among_others": ("proven", {"reads-again": 1, "wants-write": 1}, {"holds-read"}, 0),
    "pools": ("suspected", {"wants-permit": 4}, {"holds-permit"}, 0),
    "gate": ("proven", {"wants-state": 3, "wants-gate": 1}, {"holds-gate", "holds-state"}, 0),
    "thread_mutex": (
        "proven",
        {"wants-thread-mutex": 1, "keeps-thread-mutex": 1},
        {"holds-thread-mutex"},
        0,
    ),
}

# The kind, where the finding's stack waits, and a part of its summary.
SYMPTOMS = {
    "forgotten": ("lost-wakeup", "forgets-handle", "resume"),
    "overwritten": ("lost-wakeup", "is-overwritten", "resume"),
    "reply": ("lost-wakeup", "awaits-reply", "resume"),
    "thrown": ("hidden-exception", "outlives-sibling", "shop::OutOfStock"),
    "blocks": ("blocked-executor", "blocks-worker", "5 others are ready"),
    "destroyed": ("dangling-resume", None, "listen"),
    "destroyed_among_others": ("dangling-resume", None, "listen"),
    "destroyed_link": ("dangling-resume", None, "hang_on"),
    "finished": ("dangling-resume", None, "listen has finished"),
}

QUIET = [
    *((DEADLOCKS, f"{name}_twin") for name in ("deque", "vector", "intrusive", "read_twice")),
    *((DEADLOCKS, f"{name}_twin") for name in ("pools", "gate", "thread_mutex")),
    *((DEADLOCKS, f"{name}_guard") for name in ("moved", "released")),
    *((DEADLOCKS, name) for name in ("guard_out_of_scope", "closer", "signals")),
    *((DEADLOCKS, f"timed_{name}") for name in ("wait", "caller")),
    *((WAKEUPS, f"{name}_twin") for name in ("forgotten", "overwritten", "reply", "thrown")),
    *((WAKEUPS, f"{name}_twin") for name in ("blocks", "destroyed", "destroyed_link")),
    *((WAKEUPS, name) for name in ("at_rest", "history", "sleeping_loop")),
]


def innermost_marks(source, finding):
    marks = lines_marked_in(source)
    counts = Counter()
    for stack in finding["stacks"]:
        own = [
            f for f in stack["frames"] if f["file"] and Path(f["file"]).name == Path(source).name
        ]
        counts[marks.get(own[0]["line"]) if own else None] += stack["count"]
    return counts


def digest_cycle(target):
    (finding,) = why(target)
    assert finding["kind"] == "deadlock"
    marks = lines_marked_in(DEADLOCKS)
    held = {marks[hold["site"]["line"]] for party in finding["parties"] for hold in party["holds"]}
    return (
        finding["certainty"],
        innermost_marks(DEADLOCKS, finding),
        held,
        finding["tasks_behind"],
    )


def assert_symptom(target, name):
    kind, mark, words = SYMPTOMS[name]
    (finding,) = why(target)
    assert finding["kind"] == kind
    assert words in finding["summary"]
    assert mark is None or innermost_marks(WAKEUPS, finding)[mark] == 1


@pytest.mark.parametrize("name", CYCLES)
@pytest.mark.parametrize("build", BUILDS, ids=str)
def test_a_cycle_is_named_with_its_holders(start, build, name):
    expected = CYCLES[name]
    if (name, build.level) == ("gate", "O0"):
        # There those inside the gate are seen to point at its count, and are its closer's branches.
        expected = ("proven", {"wants-state": 3}, {"holds-state"}, 0)
    assert digest_cycle(start(build.compile(DEADLOCKS), name).pid) == expected


@pytest.mark.parametrize("name", CYCLES)
def test_a_cycle_shows_in_a_core(start, dialect_build, name):
    assert digest_cycle(start(dialect_build.compile(DEADLOCKS), name).kernel_core()) == CYCLES[name]


@pytest.mark.parametrize("name", SYMPTOMS)
def test_a_symptom_is_explained(start, dialect_build, name, capture):
    assert_symptom(capture(start(dialect_build.compile(WAKEUPS), name)), name)


@pytest.mark.parametrize(("source", "name"), QUIET)
def test_a_healthy_program_raises_nothing(start, dialect_build, source, name):
    assert why(start(dialect_build.compile(source), name).pid) == []


@pytest.mark.parametrize(("source", "name"), QUIET)
def test_a_healthy_core_raises_nothing(start, dialect_build, source, name):
    assert why(start(dialect_build.compile(source), name).kernel_core()) == []


def test_a_busy_server_raises_nothing(start, dialect_build):
    subject = start(dialect_build.compile("incidents/busy.cpp"))
    assert [finding for _ in range(5) for finding in why(subject.pid)] == []


def test_handles_that_only_the_kernel_has_are_not_lost(start, dialect_build):
    program = dialect_build.compile(WAKEUPS, "-DWITH_EPOLL")
    assert why(start(program, "connections").pid) == []
    assert_symptom(start(program, "forgotten").pid, "forgotten")


@pytest.mark.parametrize(
    ("name", "rule", "waits"),
    [
        ("owned", "{types: [Counter], owner: served}", {"wants-counter": 2}),
        ("pools", "{types: [Pool], kind: semaphore, guards: [Pass]}", {"wants-permit": 4}),
    ],
)
def test_a_profile_states_a_lock(start, dialect_build, tmp_path, name, rule, waits):
    profile = tmp_path / "locks.yaml"
    profile.write_text(f"version: 1\nlocks: [{rule}]\n")
    subject = start(dialect_build.compile(DEADLOCKS), name)
    assert "proven" not in [finding["certainty"] for finding in why(subject.pid)]

    (finding,) = why(subject.pid, "--profile", profile)
    assert (finding["kind"], finding["certainty"]) == ("deadlock", "proven")
    assert innermost_marks(DEADLOCKS, finding) == waits


def test_dead_frames_in_a_pool_hold_nothing(start, dialect_build):
    assert why(start(dialect_build.compile("lifetimes.cpp"), "pooled").pid) == []
