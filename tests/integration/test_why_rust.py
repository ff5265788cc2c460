"""`why` explains each shape of incident in a tokio program, and stays quiet on its twin."""

import re

import pytest

from awaitscope_cli import run, why
from rust_builds import DEBUG, RELEASE, SOURCES

SOURCE = SOURCES / "src/bin/incidents.rs"
MARKS = {
    number: found[1]
    for number, line in enumerate(SOURCE.read_text().splitlines(), start=1)
    if (found := re.search(r"// @(\S+)$", line))
}

# The kind, the certainty, the stacks by their marks, and how many tasks wait behind.
SHAPES = {
    "lock_cycle": ("deadlock", "proven", {"wants-ledger": 1, "wants-stock": 1}, 100),
    "repeated_read": ("deadlock", "proven", {"second-read": 1, "writer": 1}, 0),
    "semaphores": ("deadlock", "suspected", {"takes-both": 2}, 0),
    "gate_and_lock": ("deadlock", "proven", {"inside-gate": 1, "closes-gate": 1}, 0),
    "thread_mutex": ("deadlock", "suspected", {"across-await": 1, "blocks-on-mutex": 1}, 0),
    "futurelock": ("futurelock", "proven", {"update < gives-up": 2}, 0),
    "buffered_permits": ("futurelock", "suspected", {"consumes": 1, "fetch < consumes": 2}, 0),
    "no_waker": ("lost-wakeup", "proven", {"keeps-no-waker": 1}, 0),
    "no_reply": ("lost-wakeup", "proven", {"answers": 1}, 1),
    "own_mailbox": ("deadlock", "proven", {"asks-itself": 1}, 0),
    "full_channel": ("deadlock", "proven", {"needs-room": 1, "makes-room": 1}, 0),
    "blocks": ("blocked-executor", "suspected", {"resolves": 1}, 0),
}


def digest(finding):
    stacks = {}
    for stack in finding["stacks"]:
        own = [frame for frame in stack["frames"] if (frame["file"] or "").endswith(SOURCE.name)]
        marks = " < ".join(MARKS[frame["line"]] for frame in own if frame["line"] in MARKS)
        stacks[marks] = stacks.get(marks, 0) + stack["count"]
    return (finding["kind"], finding["certainty"], stacks, finding["tasks_behind"])


@pytest.fixture(params=[RELEASE, DEBUG], ids=str)
def incidents(request):
    return request.param.compile("incidents")


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_is_explained_live_and_from_a_core(start, incidents, shape):
    subject = start(incidents, shape, "faulty")
    assert [digest(finding) for finding in why(subject.pid)] == [SHAPES[shape]]
    assert [digest(finding) for finding in why(subject.gcore())] == [SHAPES[shape]]


@pytest.mark.parametrize("shape", [*SHAPES, "quiet"])
def test_no_healthy_twin_raises_a_finding(start, incidents, shape):
    assert why(start(incidents, shape, "healthy").pid) == []


def test_a_cycle_says_where_each_lock_was_taken(start, incidents):
    report = run("why", start(incidents, "lock_cycle", "faulty").pid).stdout
    lines = {MARKS.get(int(line)) for line in re.findall(r"incidents.rs:(\d+)", report)}
    assert lines >= {"holds-stock", "holds-ledger", "wants-stock", "wants-ledger"}


def test_a_futurelock_says_where_the_abandoned_future_is_kept(start, incidents):
    report = run("why", start(incidents, "futurelock", "faulty").pid).stdout
    granted = re.search(r"was granted .* in incidents::gives_up +incidents.rs:(\d+)", report)
    assert MARKS[int(granted[1])] == "abandoned"


def test_a_holder_of_a_channel_is_said_to_have_one_end(start, incidents):
    report = run("why", start(incidents, "full_channel", "faulty").pid).stdout
    assert re.search(r"holds a receiver of channel \S+ +in incidents::takes_in", report)
