"""Times the executor's common steps, with the hooks on, against the same steps in Go."""

import subprocess
import sys
from pathlib import Path

from hand_lowered import compile_with_executor
from measuring import HERE, ROUNDS, Goal, go_program, judge, print_row
from toolchains import BUILT_SUBJECTS

# A lock is timed too. It also records its holder and the place, which Go's does not.
JUDGED_STEPS = ("yield", "spawn", "message")


def best_nanoseconds(program: Path, threads: int) -> dict[str, float]:
    best: dict[str, float] = {}
    for _ in range(ROUNDS):
        for line in subprocess.check_output([program, str(threads)], text=True).splitlines():
            step, nanoseconds = line.split()
            best[step] = min(float(nanoseconds), best.get(step, float("inf")))
    return best


def main() -> int:
    ours, peer = BUILT_SUBJECTS / "executor_costs", go_program("executor_costs.go")
    compile_with_executor("gcc", HERE / "executor_costs.c", "-o", ours)

    goals = []
    print_row("", "ns", "Go's ns", "against Go")
    for label, threads in [("the caller's thread", 0), ("two workers", 2)]:
        theirs = best_nanoseconds(peer, max(threads, 1))
        for step, nanoseconds in best_nanoseconds(ours, threads).items():
            ratio = nanoseconds / theirs[step]
            row = f"{step}, {label}"
            print_row(row, f"{nanoseconds:.1f}", f"{theirs[step]:.1f}", f"{ratio:.2f}")
            if step in JUDGED_STEPS:
                goals.append(Goal(f"{row}, time against Go's", ratio, 1))
    return judge(goals)


if __name__ == "__main__":
    sys.exit(main())
