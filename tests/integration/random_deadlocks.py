"""Checks `why` on random lock and channel programs: `random_deadlocks.py FIRST_SEED LAST_SEED`.

The truth is what the program does. A task that goes on once the gate opens was not stuck, and with
the gate open, every task that has not finished is.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from async_c import ASYNC_SUBJECTS, GCC_O2
from awaitscope_cli import why
from subject_process import Subject


def unfinished(subject):
    return dict(task.split(":") for task in subject.facts["rest"][-1].split())


def blamed(findings):
    return {party["task"] for finding in findings for party in finding["parties"]}


def check_program(program, seed):
    """Returns what there was to find."""
    with Subject(program, str(seed), directory=program.parent) as subject:
        before = unfinished(subject.wait_until_ready())
        early = why(subject.pid)
        assert subject.still_answers()
        after = unfinished(subject)
        findings = why(subject.pid)
    for task in blamed(early):
        assert after.get(task) == before[task], f"seed {seed}: task {task} was blamed, and went on"
    assert blamed(findings) <= after.keys(), f"seed {seed}"
    counted = sum(
        finding["instances"] * sum(party["count"] for party in finding["parties"])
        + finding["tasks_behind"]
        for finding in findings
    )
    assert counted >= len(after), f"seed {seed}: {len(after)} tasks are stuck, {counted} explained"
    return [finding["certainty"] for finding in findings] or ["nothing"]


def check_programs(seeds, folder):
    program = GCC_O2.lower(ASYNC_SUBJECTS / "random_locking.c", folder)
    return Counter(outcome for seed in seeds for outcome in check_program(program, seed))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(dict(check_programs(range(int(sys.argv[1]), int(sys.argv[2]) + 1), Path(scratch))))
