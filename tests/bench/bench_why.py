"""Times `why` against `dump` of the same process."""

import sys
import tempfile
from pathlib import Path

import hand_lowered
from async_c import ASYNC_SUBJECTS, GCC_O2
from awaitscope_cli import AWAITSCOPE, why
from measuring import HERE, MOST, ROUNDS, Goal, elapsed_seconds, judge, print_row, running
from toolchains import CLANG_BUILD, GCC_BUILD

MAX_RATIO_TO_DUMP = 1.5


def compare(label: str, program: Path, kinds: list[str]) -> Goal:
    with running(program, MOST) as subject:
        if (found := [finding["kind"] for finding in why(subject.pid)]) != kinds:
            sys.exit(f"{label}: found {found}")
        dump_seconds, why_seconds = (
            min(
                elapsed_seconds([str(AWAITSCOPE), command, str(subject.pid)], status)
                for _ in range(ROUNDS)
            )
            for command, status in [("dump", 0), ("why", int(bool(kinds)))]
        )
    print_row(label, f"{MOST:,}", f"{dump_seconds * 1000:.0f}", f"{why_seconds * 1000:.0f}")
    return Goal(f"{label}, why against dump", why_seconds / dump_seconds, MAX_RATIO_TO_DUMP)


if __name__ == "__main__":
    print_row("", "tasks", "dump ms", "why ms")
    with tempfile.TemporaryDirectory() as folder:
        deadlocked = GCC_O2.lower(ASYNC_SUBJECTS / "deadlocked_tasks.c", Path(folder))
        goals = [
            compare("tables, idle", hand_lowered.build("parked_tasks.c"), []),
            compare("tables, behind a deadlock", deadlocked, ["deadlock"]),
            *(
                compare(f"{build}, idle", build.compile(HERE / "parked_tasks.cpp"), [])
                for build in (GCC_BUILD, CLANG_BUILD)
            ),
            compare(
                f"{GCC_BUILD}, behind a deadlock",
                GCC_BUILD.compile(HERE / "deadlocked_tasks.cpp"),
                ["deadlock"],
            ),
        ]
    sys.exit(judge(goals))
