"""Times `async dump` against the program and against a gdb.Value walk, and the cost of loading."""

import re
import subprocess
import sys
from pathlib import Path

from awaitscope_cli import AWAITSCOPE
from gdb_session import GDBS, gdb_program
from measuring import HERE, MANY, ROUNDS, Goal, core_of, elapsed_seconds, judge, print_row, running
from toolchains import GCC_BUILD, Unavailable

MAX_RATIO_TO_PROGRAM = 2
MIN_GAIN_ON_VALUE_WALK = 20
MAX_LOADING_MS = 50
EXTENSION = AWAITSCOPE.parent / "gdb" / "awaitscope.py"


def seconds_in_gdb(gdb: list[str], statement: str, expected: str) -> float:
    """Times the first use in a new gdb, which pays for all that is imported late."""
    timed = (
        f"python import time; start = time.perf_counter(); {statement}; "
        "print('seconds', time.perf_counter() - start)"
    )
    output = subprocess.check_output([*gdb, "-ex", timed], text=True, stderr=subprocess.STDOUT)
    found = re.search(r"^seconds (\S+)", output, re.MULTILINE)
    if not found or expected not in output:
        sys.exit(f"gdb did not find the tasks:\n{output}")
    return float(found[1])


def measure_target(which: str, program: Path, target: int | Path) -> list[Goal]:
    is_core = isinstance(target, Path)
    label = f"{which} gdb, {'core' if is_core else 'attached'}"
    gdb = [str(gdb_program(which)), "-nx", "-batch", "-ix", str(EXTENSION), str(program)]
    gdb += ["-c" if is_core else "-p", str(target)]
    dump = "gdb.execute('async dump')", f"{MANY:,} tasks in 1 group"
    ours = min(seconds_in_gdb(gdb, *dump) for _ in range(ROUNDS))
    own = min(elapsed_seconds([str(AWAITSCOPE), "dump", str(target)]) for _ in range(ROUNDS))
    peer = [*gdb, "-x", str(HERE / "gdb_value_walk.py")]
    walk = seconds_in_gdb(peer, "print(walk())", f": {MANY}}}")
    print_row(label, *(f"{seconds * 1000:.1f}" for seconds in (ours, own, walk)))
    return [
        Goal(f"{label}: time against the program's", ours / own, MAX_RATIO_TO_PROGRAM),
        Goal(f"{label}: time against the walk's", ours / walk, 1 / MIN_GAIN_ON_VALUE_WALK),
    ]


def measure_loading(which: str) -> Goal:
    bare = [str(gdb_program(which)), "-nx", "-batch"]
    loaded = [*bare, "-ix", str(EXTENSION)]
    times = [min(elapsed_seconds(command) for _ in range(4 * ROUNDS)) for command in (loaded, bare)]
    return Goal(f"{which} gdb: ms that loading adds", (times[0] - times[1]) * 1000, MAX_LOADING_MS)


def main() -> int:
    program = GCC_BUILD.compile(HERE / "parked_tasks.cpp")
    goals = []
    print_row(f"{MANY:,} tasks, in ms", "async dump", "the program", "gdb.Value")
    with running(program, MANY) as subject:
        core = core_of(subject)
        for which in GDBS:
            try:
                goals += measure_target(which, program, subject.pid)
                goals += [*measure_target(which, program, core), measure_loading(which)]
            except Unavailable as reason:
                print(f"{which} gdb is left out: {reason}")
    return judge(goals)


if __name__ == "__main__":
    sys.exit(main())
