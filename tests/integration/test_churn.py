"""A process that never holds still is read without a pause, and no stack is made up."""

import os
import subprocess
from collections import Counter

import pytest

from awaitscope_cli import dump
from mallocs import MALLOCS, preloading
from marks import is_coroutine, marked_stack, place, places
from toolchains import CLANG_BUILD, GCC_BUILD

SLEEPER = marked_stack("churn::sleeper_leaf < churn::sleeper")
TRUE_STACKS = [
    SLEEPER,
    marked_stack("churn::red_leaf < churn::red < churn::short_lived@short-lived-red"),
    marked_stack("churn::red_leaf < churn::red < churn::long_lived@long-lived-red"),
    marked_stack("churn::blue_leaf < churn::blue < churn::short_lived@short-lived-blue"),
    marked_stack("churn::blue_leaf < churn::blue < churn::long_lived@long-lived-blue"),
]


def stands_at(frame, true_place, may_lack_line):
    # A running frame is on no await's line, nor is one that has yet to start or has just ended.
    if frame["kind"] != "await" or (may_lack_line and frame["line"] is None):
        return frame["function"] == true_place.function
    return place(frame) == true_place


def is_outer_part(frames, truth, may_lack_line):
    return len(frames) <= len(truth) and all(
        stands_at(frame, true_place, may_lack_line)
        for frame, true_place in zip(reversed(frames), reversed(truth), strict=False)
    )


def is_possible(stack, options=()):
    frames = [frame for frame in stack["frames"] if is_coroutine(frame)]
    # A lazy task is created a moment before it is awaited, and is a root until then.
    if [frame["kind"] for frame in frames] == ["start"]:
        return True
    in_transit = stack["incomplete"] or stack["state"] == "running" or frames[0]["kind"] != "await"
    # A stop can land after a child has ended and before its parent runs; there is one thread.
    in_transit |= "--stop" in options and stack["count"] == 1
    return any(
        is_outer_part(frames, truth, may_lack_line=stack["incomplete"])
        for truth in TRUE_STACKS
        if in_transit or len(frames) == len(truth)
    )


def check_dumps(subject, count, *options):
    long_lived = subject.facts["long_lived"] + subject.facts["sleeper"]
    for _ in range(count):
        report = dump(subject.pid, "--all", *options)

        assert [stack for stack in report["stacks"] if not is_possible(stack, options)] == []
        listings = Counter(task["id"] for task in report["tasks"])
        assert {task: listings[task] for task in long_lived} == dict.fromkeys(long_lived, 1)
        (sleepers,) = [stack for stack in report["stacks"] if places(stack["frames"]) == SLEEPER]
        assert (sleepers["count"], sleepers["incomplete"]) == (len(subject.facts["sleeper"]), False)


@pytest.mark.unsanitized
def test_a_thousand_dumps_invent_no_stack_and_miss_no_long_lived_task(start, dialect_build):
    check_dumps(start(dialect_build.compile("churn.cpp")), 1000)


@pytest.mark.unsanitized
def test_a_thread_that_is_starved_in_mid_step_makes_up_no_stack(start):
    subject = start(GCC_BUILD.compile("churn.cpp"))
    processor = {max(os.sched_getaffinity(0))}
    for thread in subject.threads():
        os.sched_setaffinity(thread, processor)
        os.sched_setscheduler(thread, os.SCHED_IDLE, os.sched_param(0))
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as rival:
        try:
            os.sched_setaffinity(rival.pid, processor)
            check_dumps(subject, 4)
        finally:
            rival.kill()


@pytest.mark.parametrize("options", [[], ["--stop"]], ids=["running", "stopped"])
def test_a_few_dumps_with_and_without_a_stop(start, dialect_build, options):
    check_dumps(start(dialect_build.compile("churn.cpp")), 20, *options)


@pytest.mark.parametrize("allocator", MALLOCS)
def test_a_few_dumps_with_another_malloc(start, allocator):
    check_dumps(start(CLANG_BUILD.compile("churn.cpp"), env=preloading(allocator)), 20)
