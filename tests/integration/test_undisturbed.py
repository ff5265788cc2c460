"""By default a process cannot tell that it was read, and --stop never leaves it stopped."""

import itertools
import os
import re
import signal
from pathlib import Path

import pytest

from awaitscope_cli import dump, run
from marks import assert_stacks
from subject_process import thread_state, wait_until
from toolchains import GCC_BUILD

BYSTANDERS = {"bystander": 3}


@pytest.fixture
def program():
    return GCC_BUILD.compile("sensitive.cpp")


def proc_number(thread, file, field):
    content = Path(f"/proc/{thread}/{file}").read_text()
    return int(re.search(rf"^{field}:\s+(\d+)", content, re.MULTILINE)[1])


@pytest.mark.unsanitized
def test_no_system_call_fails_with_eintr_in_a_thousand_dumps(start, program):
    subject = start(program, "hates_eintr")
    for _ in range(1000):
        assert_stacks(dump(subject.pid), BYSTANDERS)
    assert subject.still_answers()


def test_sleeping_threads_are_not_woken(start, program):
    subject = start(program, "idle_threads")

    def context_switches():
        # Reading `syscall` waits until the thread is off its CPU, and so has been counted.
        for thread in subject.threads():
            Path(f"/proc/{thread}/syscall").read_text()
        return [proc_number(t, "status", "voluntary_ctxt_switches") for t in subject.threads()]

    before = context_switches()
    report = dump(subject.pid, "--full")
    assert context_switches() == before
    assert report["target"]["pause_ms"] == 0


def test_untouched_mappings_gain_no_memory_or_page_tables(start, program):
    subject = start(program, "untouched_mappings")

    def footprint():
        resident = proc_number(subject.pid, "smaps_rollup", "Rss")
        return resident, proc_number(subject.pid, "status", "VmPTE")

    resident, page_tables = footprint()
    assert_stacks(dump(subject.pid), BYSTANDERS)
    resident_after, page_tables_after = footprint()
    assert resident_after <= resident
    assert page_tables_after <= page_tables


def test_pages_shared_with_a_forked_child_stay_shared(start, program):
    subject = start(program, "forked")
    private = proc_number(subject.pid, "smaps_rollup", "Private_Dirty")
    assert_stacks(dump(subject.pid), BYSTANDERS)
    assert proc_number(subject.pid, "smaps_rollup", "Private_Dirty") <= private


def assert_runs_on(subject):
    def all_threads_sleep():
        return all(thread_state(thread) == "S" for thread in subject.threads())

    wait_until(all_threads_sleep, "no thread is stopped")
    assert subject.still_answers()


def test_stop_reports_its_pause_and_lets_go(start, program):
    subject = start(program, "idle_threads")
    report = dump(subject.pid, "--stop")
    assert_stacks(report, BYSTANDERS)
    assert report["target"]["pause_ms"] > 0
    assert_runs_on(subject)


# AddressSanitizer refuses to start behind another preloaded library.
@pytest.mark.unsanitized
def test_target_runs_on_whenever_a_stop_is_killed(start, program):
    subject = start(program, "idle_threads")
    killer = GCC_BUILD.compile("die_at_ptrace.cpp", "-shared", "-fPIC")
    for call in itertools.count(1):
        env = os.environ | {"LD_PRELOAD": str(killer), "DIE_AT_PTRACE": str(call)}
        result = run("dump", subject.pid, "--stop", env=env)
        assert_runs_on(subject)
        if result.returncode != -signal.SIGKILL:
            break
    assert result.returncode == 0, result.stderr
    assert call > 2 * len(subject.threads()), "each thread is at least seized and interrupted"
