"""Sets lowered C against C++20 coroutines, and awaitscope-cc against the plain compiler."""

import sys
import tempfile
from pathlib import Path

from async_c import ASYNC_SUBJECTS, DRIVER, output_of
from measuring import HERE, ROUNDS, Goal, elapsed_seconds, judge, print_row
from toolchains import require_program

SOURCES = HERE / "lowering"
COMPILERS = {"gcc": ("gcc-12", "g++-12"), "clang": ("clang-19", "clang++-19")}
LIMITS = {
    "ready_chain": 0.5,
    "yielding_chain": 0.5,
    "recursive_chain": 0.5,
    "generator_step": 1.0,
    "task_bytes": 1.0,
}
MAX_COMPILE_RATIO = 2.0
LINES = 5000

FUNCTION = """\
{qualifier} int step_{number}(struct request *request, int budget)
{{
    int total = request->size * {number};
    for (int i = 0; i < budget; i++) {{
        if (request->data[i] % 7 == {number} % 7)
            continue;
        total += {first};
    }}
    if (total > request->limit) {{
        log_event("over the limit", total, {number});
        return -1;
    }}
    request->data[total & 63] ^= budget;
    int reply = {second};
    return reply < 0 ? reply : total + reply;
}}

"""
PRELUDE = """\
#include <awaitscope/async.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
struct request { int size, limit, data[64]; };
void log_event(const char *what, int value, int place);
int compute(int value);
async int transfer(int value);
"""


def build_workloads(folder: Path) -> dict[str, Path]:
    programs: dict[str, Path] = {}
    measure = folder / "measure.o"
    output_of(require_program("gcc-12"), "-O2", "-c", SOURCES / "measure.c", "-o", measure)
    for name, (c, cpp) in COMPILERS.items():
        # How a tight loop lies across cache lines would otherwise decide the generator's race.
        flags = ["-O2", "-g", "-falign-loops=64", measure, "-o"]
        ours, peer = folder / f"ours-{name}", folder / f"peer-{name}"
        output_of(DRIVER, f"--cc={require_program(c)}", SOURCES / "workloads.c", *flags, ours)
        output_of(require_program(cpp), "-std=c++20", SOURCES / "workloads.cpp", *flags, peer)
        programs |= {f"ours {name}": ours, f"C++ {name}": peer}
    return programs


def run_time_goals(folder: Path) -> list[Goal]:
    programs = build_workloads(folder)
    best = {workload: dict.fromkeys(programs, float("inf")) for workload in LIMITS}
    checksums: dict[str, str] = {}
    for _ in range(ROUNDS):
        for name, program in programs.items():
            for workload, cost, checksum in map(str.split, output_of(program).splitlines()):
                best[workload][name] = min(best[workload][name], float(cost))
                if checksums.setdefault(workload, checksum) != checksum:
                    sys.exit(f"{name} computes another result for {workload}")

    print_row("ns a round, or bytes", *programs)
    goals = []
    for workload, costs in best.items():
        print_row(workload, *(f"{cost:.2f}" for cost in costs.values()))
        peer = min(costs[f"C++ {name}"] for name in COMPILERS)
        for name in COMPILERS:
            description = f"{workload} under {name}, against the better C++"
            goals.append(Goal(description, costs[f"ours {name}"] / peer, LIMITS[workload]))
    return goals


def write_large_source(path: Path, async_every: int) -> None:
    """One function in `async_every` is async, and awaits twice."""
    text = PRELUDE
    for number in range(LINES // FUNCTION.count("\n")):
        is_async = number % async_every == 0
        call = "await(transfer({}))" if is_async else "compute({})"
        text += FUNCTION.format(
            qualifier="async" if is_async else "extern",
            number=number,
            first=call.format("request->data[i] + total"),
            second=call.format("total"),
        )
    path.write_text(text)


def compile_time_goals(folder: Path) -> list[Goal]:
    print_row(f"\ncompiling {LINES:,} lines, ms", "plain", "ours")
    goals = []
    source = folder / "large.c"
    for shape, async_every in (("all async", 1), ("a quarter async", 4)):
        write_large_source(source, async_every)
        for name, (compiler, _) in COMPILERS.items():
            for level in ("-O0", "-O2"):
                flags = [level, "-g", "-c", str(source), "-o", str(folder / "large.o")]
                commands = (
                    [compiler, f"-I{ASYNC_SUBJECTS / 'plain'}", *flags],
                    [str(DRIVER), f"--cc={compiler}", *flags],
                )
                plain, ours = (min(elapsed_seconds(c) for _ in range(3)) for c in commands)
                label = f"{shape}, {name} {level}"
                print_row(label, f"{plain * 1000:.0f}", f"{ours * 1000:.0f}")
                goals.append(Goal(f"compile time, {label}", ours / plain, MAX_COMPILE_RATIO))
    return goals


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        sys.exit(judge([*run_time_goals(Path(directory)), *compile_time_goals(Path(directory))]))
