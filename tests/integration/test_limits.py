"""What is past a stated limit costs only its own part of a report, and little memory and time."""

import json
import resource

import pytest

from awaitscope_cli import run
from marks import marked_place, places
from toolchains import GCC_BUILD

# The sanitizers reserve more address space than a cap allows.
pytestmark = pytest.mark.unsanitized


def dump_under_a_cap(megabytes, target, *options):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    return run("dump", target, "--format", "json", *options, preexec_fn=cap)


def report_under_a_cap(target, *options):
    result = dump_under_a_cap(400, target, *options)
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    stacks = [places(stack["frames"]) for stack in report["stacks"]]
    assert (marked_place("oversized::plain"),) in stacks
    return report


def test_coroutine_with_too_much_code_has_no_line(start):
    report = report_under_a_cap(start(GCC_BUILD.compile("oversized.cpp"), "code").pid)
    lines = {frame["function"]: frame["line"] for s in report["stacks"] for frame in s["frames"]}
    assert lines["oversized::bulky"] is None


def test_native_stack_that_is_too_deep_is_incomplete(start):
    subject = start(GCC_BUILD.compile("oversized.cpp"), "stack")
    threads = report_under_a_cap(subject.pid, "--full")["threads"]
    (deep,) = [thread for thread in threads if str(thread["id"]) == subject.fact("blocked")]
    assert deep["incomplete"]
    assert 200_000 < len(deep["frames"]) <= 262_144


def test_lack_of_memory_gives_an_error_or_the_whole_report(start):
    subject = start(GCC_BUILD.compile("pathological.cpp"), "deep")
    statuses = set()
    for megabytes in [*range(24, 64, 5), 400]:
        result = dump_under_a_cap(megabytes, subject.pid)
        statuses.add(result.returncode)
        if result.returncode:
            assert "memory" in result.stderr, megabytes
        else:
            (stack,) = json.loads(result.stdout)["stacks"]
            assert len(stack["frames"]) == 100_000
            assert stack["frames"][0]["line"] == marked_place("@bottom").line
    assert statuses == {0, 2}
