"""Times a dump through a profile against one of as many tasks and frames from the tables."""

import sys
from pathlib import Path

import hand_lowered
from awaitscope_cli import AWAITSCOPE, dump
from measuring import (
    FEW,
    HERE,
    MANY,
    MOST,
    ROUNDS,
    Goal,
    core_of,
    elapsed_seconds,
    judge,
    print_row,
    running,
)
from models import build

MAX_RATIO = 1.5
PROFILE = ("--profile", str(HERE / "listed_tasks.yaml"))


def compare(label: str, tasks: int, recorded: int | Path, listed: int | Path) -> Goal:
    commands = [[str(recorded)], [str(listed), *PROFILE]]
    for command in commands:
        totals = dump(*command)["totals"]
        if (totals["tasks"], totals["frames"]) != (tasks, 3 * tasks):
            sys.exit(f"{command}: awaitscope found {totals} for {tasks} tasks")
    # In turns, so that both meet the same load.
    rounds = [
        [elapsed_seconds([str(AWAITSCOPE), "dump", *command]) for command in commands]
        for _ in range(ROUNDS)
    ]
    tables, profile = (min(times[i] for times in rounds) for i in range(2))
    print_row(label, f"{tasks:,}", f"{tables * 1000:.1f}", f"{profile * 1000:.1f}")
    return Goal(f"{label} of {tasks:,} tasks, against the tables", profile / tables, MAX_RATIO)


def goals() -> list[Goal]:
    programs = hand_lowered.build("parked_tasks.c"), build(HERE / "listed_tasks.c")
    print_row("", "tasks", "tables ms", "profile ms")
    found = []
    for tasks in (FEW, MANY, MOST):
        with running(programs[0], tasks) as recorded, running(programs[1], tasks) as listed:
            found.append(compare("dump PID", tasks, recorded.pid, listed.pid))
            found.append(compare("dump CORE", tasks, core_of(recorded), core_of(listed)))
    return found


if __name__ == "__main__":
    sys.exit(judge(goals()))
