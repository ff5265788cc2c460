"""The flight recorder and the USDT probes."""

import re
import subprocess
from pathlib import Path

import pytest

from awaitscope_cli import dump, run, text, why
from described_programs import described_subject
from schemas import validate
from subject_process import PATIENCE_SECONDS
from toolchains import require_program
from tracing_tools import require_bpf


@pytest.fixture
def program():
    return described_subject("recorded_events")


def history(target, task):
    report = dump(target, "--task", task, "--history")
    validate(report, "dump")
    return report["tasks"][0]["history"]


def test_a_history_has_each_event_its_thread_and_the_waker(start, program, capture):
    subject = start(program, "delivered")
    target, sleeper = capture(subject), subject.fact("sleeper")
    events = history(target, sleeper)
    own, other = subject.pid, int(subject.fact("waker-thread"))
    assert [(event["event"], event["thread"]) for event in events] == [
        ("spawn", own),
        ("run", own),
        ("park", own),
        ("wake", other),
        ("run", own),
        ("yield", own),
        ("run", own),
        ("finish", own),
    ]
    assert (events[2]["wait"], events[3]["waker"]) == ("event", subject.fact("waker"))

    clock = {name: int(values[0]) for name, values in subject.facts.items() if values}
    slack = 20_000
    assert (
        clock["before-wake"] - clock["after-run"] - slack
        < events[1]["age_ns"] - events[3]["age_ns"]
        < clock["after-wake"] - clock["before-run"] + slack
    )
    printed = text("dump", target, "--task", sleeper, "--history")
    assert f"ago  woken by task {subject.fact('waker')} on thread {other}\n" in printed


def test_a_full_ring_keeps_the_latest_events(start, program):
    subject = start(program, "lapped")
    assert history(subject.pid, subject.fact("early")) == []
    events = history(subject.pid, subject.fact("busy"))
    assert [event["event"] for event in events] == ["run", "park"] * 8


def test_threads_that_end_hand_their_rings_on(start, program):
    subject = start(program, "many_threads")
    assert len({event["thread"] for event in history(subject.pid, subject.fact("sleeper"))}) == 8
    status = Path(f"/proc/{subject.pid}/status").read_text()
    # A ring for each thread would take 250 MB.
    assert int(re.search(r"VmData:\s+(\d+) kB", status)[1]) < 64_000


def test_the_recorder_can_be_switched_off(start, program):
    subject = start(program, "delivered", env={"AWAITSCOPE_RECORDER": "0"})
    result = run("dump", subject.pid, "--history")
    assert result.returncode == 0
    assert "ago" not in result.stdout
    assert "AWAITSCOPE_RECORDER" in result.stderr


@pytest.mark.unsanitized
def test_bpftrace_reads_the_probes(start, program):
    require_bpf()
    subject = start(program, "starving")
    probe = f"usdt:{program}:awaitscope"
    script = f'{probe}:wake {{ printf("wake %d by %d\\n", arg0, arg1); exit(); }}'
    command = [require_program("bpftrace"), "-p", str(subject.pid)]
    printed = subprocess.check_output([*command, "-e", script], text=True, timeout=PATIENCE_SECONDS)
    assert f"wake {subject.fact('hog')} by {subject.fact('hog')}\n" in printed
    listed = subprocess.check_output([*command, "-l", f"{probe}:*"], text=True)
    names = {line.rpartition(":")[2] for line in listed.splitlines() if ":awaitscope:" in line}
    assert names == {"spawn", "run", "park", "yield", "wake", "finish"}


def functions_of(finding):
    return [frame["function"] for stack in finding["stacks"] for frame in stack["frames"]]


def test_why_names_the_waker_of_a_task_that_never_reached_a_queue(start, program, capture):
    subject = start(program, "undelivered")
    target = capture(subject)
    (finding,) = why(target)
    assert (finding["kind"], functions_of(finding)) == ("lost-wakeup", ["leaf"])
    assert finding["evidence"] == (
        f"task {subject.fact('sleeper')} was woken by task {subject.fact('waker')} (tale::middle) "
        f"on thread {subject.fact('waker-thread')}"
    )
    assert finding["stacks"][0]["history"][-1]["waker"] == subject.fact("waker")
    assert f"ago  woken by task {subject.fact('waker')}" in run("why", target).stdout


def test_why_finds_a_run_of_a_task_that_had_finished(start, program, capture):
    subject = start(program, "resumed_after_finish")
    (finding,) = why(capture(subject))
    assert (finding["kind"], finding["certainty"]) == ("dangling-resume", "proven")
    assert functions_of(finding) == ["leaf"]
    assert f"ran task {subject.fact('sleeper')} (leaf), woken by" in finding["evidence"]


def test_why_names_both_sides_of_starvation(start, program, capture):
    subject = start(program, "starving")
    (finding,) = why(capture(subject))
    assert (finding["kind"], functions_of(finding)) == ("starvation", ["leaf"])
    assert f"task {subject.fact('hog')} (tale::middle)" in finding["summary"]


@pytest.mark.parametrize("twin", ["delivered", "stale_wake", "taking_turns"])
def test_why_finds_nothing_in_the_healthy_twins(start, program, twin, capture):
    assert why(capture(start(program, twin))) == []
