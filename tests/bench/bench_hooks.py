"""Times the hooks against a build without them."""

import subprocess
import sys

from described_programs import HOOKS_FLAGS
from measuring import (
    HERE,
    Goal,
    judge,
)
from toolchains import BUILT_SUBJECTS

MAX_NANOSECONDS = 5
MAX_BYTES_A_TASK = 128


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
    print(f"a run, which reads the clock, adds {added['run']:.1f} ns")
    return [
        Goal("ns that a park adds", added["park"], MAX_NANOSECONDS),
        Goal("ns that a wake and its enqueue add", added["wake"], MAX_NANOSECONDS),
        Goal("bytes of table a task", added["bytes"], MAX_BYTES_A_TASK),
    ]


if __name__ == "__main__":
    sys.exit(judge(cost_goals()))
