"""Every feature through every interface, on every kind of program, in one table.

Arguments narrow it to some programs, features, interfaces, sizes, or to `live` or `core`.
"""

import itertools
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from awaitscope_cli import dump
from measuring import FEW, MANY, MOST, ROUNDS, Goal, judge
from operations import DUMP, OPERATIONS, PROGRAMS, Cost, Operation
from workloads import (
    ASYNC_C,
    CLANG,
    FRAGMENTED,
    GCC,
    KINDS,
    KOTLIN,
    LARGE_PROGRAM,
    NATIVE_KINDS,
    SHAPES,
    TOKIO,
    Target,
    Workload,
)

# Room for several rounds even of a slow use: in a virtual machine the first ones can take three
# times as long, while the host backs the pages that they touch.
ENOUGH_SECONDS = 4
PLAINEST_INTERFACES = ("text", "file", "screen", "metrics")
MAX_RATIO_TO_PEER: dict[int, dict[Workload, float]] = {
    MANY: {ASYNC_C: 0.25, GCC: 0.5, CLANG: 0.5, TOKIO: 1, KOTLIN: 0.5},
    MOST: dict.fromkeys(NATIVE_KINDS, 0.25),
}
MAX_RATIO_TO_COPY = 2
MAX_SMALL_MS = 20
MAX_GROWTH = 12
MAX_DUMP_GROWTH: dict[Workload, int] = dict.fromkeys((GCC, CLANG, TOKIO), 10)
MAX_BYTES_A_FRAME: dict[Workload, int] = dict.fromkeys((GCC, CLANG), 200)
MAX_LARGE_PROGRAM_SECONDS = 1
MAX_RATIO_TO_GDB = 0.1


@dataclass
class Column:
    """All that was measured on one target."""

    frames: int
    peer_seconds: float | None
    copy_seconds: float
    costs: dict[Operation, Cost] = field(default_factory=dict)
    pausing: set[Operation] = field(default_factory=set)


def chosen(words: Iterable[str]) -> set[str]:
    """Those of `words` that the arguments name, or else all."""
    every = set(words)
    return every & set(sys.argv[1:]) or every


def best_cost(operation: Operation, target: Target) -> Cost:
    costs = [operation.run(target)]
    while len(costs) < ROUNDS and sum(cost.seconds for cost in costs) < ENOUGH_SECONDS:
        costs.append(operation.run(target))
    return min(costs, key=lambda cost: cost.seconds)


def times_slept(target: Target) -> int:
    """A thread that is paused, even if it was blocked, goes to sleep once more."""
    files = Path(f"/proc/{target.name}/task").glob("*/status") if target.is_live else []
    lines = (line for file in files for line in file.read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("voluntary_ctxt"))


def measure(workload: Workload, size: int, target: Target, operations: list[Operation]) -> Column:
    totals = dump(*target.arguments)["totals"]
    if totals["tasks"] != (workload.tasks or size):
        sys.exit(f"{workload.name}: found {totals['tasks']} of {workload.tasks or size} tasks")
    if workload.unit == "frames deep" and totals["frames"] < size * totals["tasks"]:
        sys.exit(f"{workload.name}: found only {totals['frames']} frames")
    copy = [str(PROGRAMS / "bulk_copy"), str(target.name)]
    copy_seconds = min(float(subprocess.check_output(copy)) for _ in range(3))
    column = Column(totals["frames"], workload.peer_seconds(size, target), copy_seconds)
    for operation in operations:
        if operation.applies_to(target):
            before = times_slept(target)
            column.costs[operation] = best_cost(operation, target)
            if times_slept(target) != before:
                column.pausing.add(operation)
    return column


def print_line(label: str, cells: Iterable[str]) -> None:
    print(f"{label:28}", *(f"{cell:>36} |" for cell in cells), flush=True)


def cell(*figures: str) -> str:
    return "".join(f"{x:>{width}}" for x, width in zip(figures, (9, 7, 7, 6, 7), strict=False))


def describe(column: Column, operation: Operation) -> str:
    cost = column.costs[operation]
    return cell(
        f"{cost.seconds * 1000:.1f}",
        f"{cost.peak_bytes >> 20}",
        "whole" if operation in column.pausing else "0",
        f"{cost.seconds / column.peer_seconds:.2f}" if column.peer_seconds else "",
        f"{cost.seconds / column.copy_seconds:.1f}",
    )


def print_block(title: str, workload: Workload, columns: dict[int, Column]) -> None:
    def print_times(label: str, times: Iterable[float | None]) -> None:
        print_line(label, (cell(f"{t * 1000:.1f}" if t else "", *[""] * 4) for t in times))

    print()
    print_line(title, (f"{size:,} {workload.unit}" for size in columns))
    print_line("", (cell("ms", "MiB", "pause", "/peer", "/copy") for _ in columns))
    last = columns[max(columns)]
    if last.peer_seconds:
        print_times(
            f"  peer: {workload.peer}", (column.peer_seconds for column in columns.values())
        )
    print_times("  bulk copy", (column.copy_seconds for column in columns.values()))
    for operation in last.costs:
        label = f"  {operation.feature:8}{operation.interface}"
        print_line(label, (describe(column, operation) for column in columns.values()))


def dump_goals(title: str, workload: Workload, size: int, column: Column) -> Iterator[Goal]:
    cost, label = column.costs[DUMP], f"{title}, dump at {size:,}"
    if column.peer_seconds and (limit := MAX_RATIO_TO_PEER.get(size, {}).get(workload)):
        yield Goal(f"{label}: against {workload.peer}", cost.seconds / column.peer_seconds, limit)
    if size == FEW and workload in NATIVE_KINDS:
        yield Goal(f"{label}: ms", cost.seconds * 1000, MAX_SMALL_MS)
    if size == MOST and (limit := MAX_BYTES_A_FRAME.get(workload)):
        yield Goal(f"{label}: bytes a frame", cost.peak_bytes / column.frames, limit)
    if workload is FRAGMENTED:
        yield Goal(
            f"{label}: against a copy", cost.seconds / column.copy_seconds, MAX_RATIO_TO_COPY
        )
    if workload is LARGE_PROGRAM and column.peer_seconds:
        yield Goal(f"{label}: seconds", cost.seconds, MAX_LARGE_PROGRAM_SECONDS)
        yield Goal(f"{label}: against gdb", cost.seconds / column.peer_seconds, MAX_RATIO_TO_GDB)


def block_goals(title: str, workload: Workload, columns: dict[int, Column]) -> Iterator[Goal]:
    for size, column in columns.items():
        if DUMP in column.costs:
            yield from dump_goals(title, workload, size, column)
    # gdb stops the process itself.
    pausing = {op for column in columns.values() for op in column.pausing if op.interface != "gdb"}
    if title.endswith("live"):
        yield Goal(f"{title}: uses that pause it", len(pausing), 0)
    for small, large in itertools.pairwise(columns):
        if large != 10 * small:
            continue
        growth = {
            operation: cost.seconds / columns[small].costs[operation].seconds
            for operation, cost in columns[large].costs.items()
        }
        worst = max(growth, key=growth.__getitem__)
        label = f"{title}: worst growth to {large:,}, of {worst.feature} {worst.interface}"
        yield Goal(label, growth[worst], MAX_GROWTH)
        if DUMP in growth and workload in MAX_DUMP_GROWTH:
            yield Goal(f"{title}: growth of dump", growth[DUMP], MAX_DUMP_GROWTH[workload])


def run_workload(workload: Workload, operations: list[Operation]) -> list[Goal]:
    blocks: dict[str, dict[int, Column]] = {}
    sizes, forms = chosen(map(str, workload.sizes)), chosen(["live", "core"])
    for size in (size for size in workload.sizes if str(size) in sizes):
        for target in workload.targets(size, forms):
            title = f"{workload.name}, {'live' if target.is_live else 'core'}"
            blocks.setdefault(title, {})[size] = measure(workload, size, target, operations)
    goals: list[Goal] = []
    for title, columns in blocks.items():
        print_block(title, workload, columns)
        goals += block_goals(title, workload, columns)
    return goals


def main() -> int:
    workloads = [*KINDS, *SHAPES]
    known = {"live", "core", *(word for op in OPERATIONS for word in (op.feature, op.interface))}
    known |= {str(word) for each in workloads for word in (each.name, *each.sizes)}
    if unknown := set(sys.argv[1:]) - known:
        sys.exit(f"unknown: {', '.join(unknown)}\n  choose from {', '.join(sorted(known))}")
    features = chosen(operation.feature for operation in OPERATIONS)
    interfaces = chosen(operation.interface for operation in OPERATIONS)
    operations = [op for op in OPERATIONS if op.feature in features and op.interface in interfaces]
    # A shape is there for the engine, so one interface of each feature will do.
    plainest = [op for op in operations if op.interface in PLAINEST_INTERFACES] or operations
    names = chosen(workload.name for workload in workloads)
    goals: list[Goal] = []
    for workload in workloads:
        if workload.name in names:
            goals += run_workload(workload, operations if workload in KINDS else plainest)
    return judge(goals)


if __name__ == "__main__":
    sys.exit(main())
