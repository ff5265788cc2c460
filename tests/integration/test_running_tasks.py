"""A task on a thread has one backtrace: its native frames, itself, then its async callers."""

import signal

import pytest

from awaitscope_cli import dump, text
from marks import count_stacks, is_coroutine, marked_place, marked_stack, marked_stacks, places
from toolchains import SUBJECTS


def is_in_subject(frame):
    return frame["file"] == str(SUBJECTS / "running.cpp")


def running_stack(report):
    (stack,) = [stack for stack in report["stacks"] if stack["state"] == "running"]
    assert stack["count"] == 1
    return stack


def own_frames(frames):
    """Leaves out the C library and the task types' plumbing."""
    return [frame for frame in frames if is_coroutine(frame) or is_in_subject(frame)]


def kinds(frames):
    return [frame["kind"] for frame in frames]


@pytest.fixture
def program(build):
    return build.compile("running.cpp")


def test_task_blocked_in_a_system_call(start, program, capture):
    subject = start(program, "blocked")
    report = dump(capture(subject), "--all")

    frames = own_frames(running_stack(report)["frames"])
    assert places(frames) == marked_stack("block < blocked::leaf < blocked::middle < blocked::root")
    assert kinds(frames) == ["native", "running", "await", "await"]
    (task,) = report["tasks"]
    assert (task["state"], task["thread"]) == ("running", int(subject.fact("runner")))


def test_inlined_native_frames_are_listed(start, program, capture):
    frames = own_frames(running_stack(dump(capture(start(program, "inlined"))))["frames"])
    assert places(frames) == marked_stack(
        "block < inlined::inner < inlined::outer < inlined::leaf < inlined::root"
    )
    assert [frame["inlined"] for frame in frames[:3]] == [False, True, True]


def test_task_on_a_cpu(start, program, capture):
    spin, *callers = own_frames(running_stack(dump(capture(start(program, "spinning"))))["frames"])
    assert (spin["function"], spin["kind"]) == ("spinning::spin", "native")
    assert places(callers) == marked_stack("spinning::leaf < spinning::root")


def test_the_running_task_is_told_from_its_parked_twins(start, program, capture):
    subject = start(program, "one_of_many")
    report = dump(capture(subject), "--all")

    assert count_stacks(report["stacks"], keep=is_coroutine) == marked_stacks(
        {
            "one_of_many::leaf@twin-waits < one_of_many::root": 49,
            "one_of_many::leaf@twin-runs < one_of_many::root": 1,
        }
    )
    running = [task["id"] for task in report["tasks"] if task["state"] == "running"]
    assert running == [subject.fact("chosen")]


def test_generator_in_mid_pull_is_part_of_its_consumers_stack(start, program, capture):
    report = dump(capture(start(program, "pulling")))
    (stack,) = report["stacks"]
    frames = own_frames(stack["frames"])
    assert places(frames) == marked_stack(
        "block < pulling::numbers < pulling::consumer < pulling::root"
    )
    assert kinds(frames) == ["native", "running", "running", "await"]


@pytest.mark.parametrize(("scenario", "count"), [("started_inline", 2), ("in_operand", 1)])
def test_child_that_has_never_suspended(start, program, capture, scenario, count):
    report = dump(capture(start(program, scenario)))
    assert count_stacks(report["stacks"], keep=is_in_subject) == marked_stacks(
        {f"block < {scenario}::leaf < {scenario}::root": count}
    )
    assert [stack["state"] for stack in report["stacks"]] == ["running"]
    assert report["finished"] == []


def test_full_lists_every_thread(start, program, capture):
    subject = start(program, "blocked")
    report = dump(capture(subject), "--full", "--all")

    threads = {thread["id"]: thread for thread in report["threads"]}
    runner = int(subject.fact("runner"))
    assert threads.keys() == {subject.pid, runner}
    assert threads[runner]["task"] == report["tasks"][0]["id"]
    assert threads[subject.pid]["task"] is None
    assert "main" in [frame["function"] for frame in threads[subject.pid]["frames"]]


CRASHES = [("segfault", signal.SIGSEGV), ("aborting", signal.SIGABRT)]


@pytest.mark.parametrize(("scenario", "cause"), CRASHES)
def test_crash_core_names_the_signal_and_the_faulting_task(spawn, program, scenario, cause):
    subject = spawn(program, scenario)
    report = dump(subject.crash_core())

    crash = report["crash"]
    assert crash["signal"] == cause.name
    assert crash["address"] == ("0x1230" if cause == signal.SIGSEGV else None)
    assert (crash["thread"], crash["task"]) == (int(subject.fact("runner")), subject.fact("victim"))
    assert places(own_frames(crash["frames"])) == marked_stack(
        f"{scenario}::fail < crashing::leaf@victim-fails < crashing::root"
    )
    bystanders = marked_stack("crashing::leaf@victim-waits < crashing::root")
    assert count_stacks(report["stacks"])[bystanders] == 2


def test_text_of_a_crash_opens_with_the_crash(spawn, dialect_build):
    output = text("dump", spawn(dialect_build.compile("running.cpp"), "segfault").crash_core())
    fault, bystander = (
        f"running.cpp:{marked_place(frame).line}" for frame in ("segfault::fail", "@victim-waits")
    )
    assert output.index("SIGSEGV") < output.index(fault) < output.index(bystander)


@pytest.mark.parametrize("capture", ["live", "gcore"], indirect=True)
def test_healthy_process_has_no_crash(start, dialect_build, capture):
    assert dump(capture(start(dialect_build.compile("running.cpp"), "blocked")))["crash"] is None
