"""Times the hooks against a build without them, and a dump of their tables against Go's profile."""

import subprocess
import sys

import hand_lowered
from described_programs import HOOKS_FLAGS
from measuring import (
    FEW,
    HERE,
    MANY,
    MOST,
    VARIANTS,
    Goal,
    core_of,
    judge,
    measure,
    print_heading,
    running,
)
from toolchains import BUILT_SUBJECTS

MAX_NANOSECONDS = 5
MAX_BYTES_A_TASK = 128
MAX_RATIO_TO_GO = 0.25


def hook_costs(*flags: str) -> dict[str, float]:
    program = BUILT_SUBJECTS / "hook_costs"
    subprocess.run(
        ["cc", "-O2", HERE / "hook_costs.c", *HOOKS_FLAGS, *flags, "-o", program], check=True
    )
    # bench_trace.py counts the recorder.
    environment = {"AWAITSCOPE_RECORDER": "0"}
    lines = subprocess.check_output([program], text=True, env=environment).splitlines()
    return {name: float(figure) for name, figure in map(str.split, lines)}


def cost_goals() -> list[Goal]:
    without, costs = hook_costs("-DASCOPE_HOOKS_OFF"), hook_costs()
    added = {name: costs[name] - without[name] for name in costs}
    print(f"\na run, which reads the clock, adds {added['run']:.1f} ns")
    return [
        Goal("ns that a park adds", added["park"], MAX_NANOSECONDS),
        Goal("ns that a wake and its enqueue add", added["wake"], MAX_NANOSECONDS),
        Goal("bytes of table a task", added["bytes"], MAX_BYTES_A_TASK),
    ]


def dump_goals() -> list[Goal]:
    program = hand_lowered.build("parked_tasks.c")
    goals = []
    for tasks in (FEW, MANY, MOST):
        with running(program, tasks) as subject:
            live = measure("tables", tasks, subject.pid)
            for arguments in VARIANTS if tasks == MANY else []:
                measure("tables", tasks, subject.pid, arguments)
            core = measure("tables", tasks, core_of(subject))
        for each in (live, core) if tasks == MANY else ():
            goals.append(
                Goal(f"{each.label}, time against Go's", each.ratio_to_go, MAX_RATIO_TO_GO)
            )
        goals.append(Goal(f"pause in ms at {tasks:,} tasks", live.pause_ms or 0, 0))
    return goals


if __name__ == "__main__":
    print_heading()
    sys.exit(judge(dump_goals() + cost_goals()))
