"""Times dwarfgen on many coroutines, beside the other way to get DWARF: compiling C with -g.

Each coroutine has four states and seven fields.
"""

import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from awaitscope_cli import AWAITSCOPE
from measuring import ROUNDS, Goal, elapsed_seconds, judge, peak_rss_bytes, print_row
from toolchains import require_program

TOOL = AWAITSCOPE.parent / "awaitscope-dwarfgen"
LIBRARY_CALLER = AWAITSCOPE.parent / "tests/dwarfgen/describe_coroutines"
TARGET_COUNT = 10_000
COUNTS = (10, TARGET_COUNT, 4 * TARGET_COUNT)


def coroutine(index: int) -> dict[str, Any]:
    fields = [
        {"name": "attempt", "type": "int", "offset": 8},
        {"name": "path", "type": "char *", "offset": 16},
        {
            "name": "child",
            "type": f"step{max(index - 1, 0)}_frame *",
            "offset": 24,
            "role": "awaits",
        },
    ]
    return {
        "name": f"step{index}",
        "file": f"part{index // 10}.c",
        "line": 10,
        "size": 32,
        "resume": f"step{index}_resume",
        "state": {"offset": 0, "size": 4},
        "fields": [{"name": "key", "type": "int", "offset": 4}],
        "states": [
            {"name": "created", "value": 0, "kind": "start", "line": 10},
            {"name": "reading", "value": 1, "kind": "await", "line": 11, "fields": fields},
            {"name": "writing", "value": 2, "kind": "await", "line": 12, "fields": fields},
            {"name": "finished", "value": 3, "kind": "done", "line": 13},
        ],
    }


def nearest_c(index: int) -> str:
    """C has no variant parts, so this has a union, and no roles or positions of states."""
    fields = f"int attempt; char *path; struct step{max(index - 1, 0)}_frame *child;"
    states = ", ".join(f"{name}{index}" for name in ("created", "reading", "writing", "finished"))
    return (
        f"struct step{index}_frame {{ enum {{ {states} }} state; int key; union {{ struct {{}} "
        f"created; struct {{ {fields} }} reading; struct {{ {fields} }} writing; struct {{}} "
        f"finished; }}; }} *step{index}_key;\n"
    )


def measure(label: str, count: int, command: Sequence[object], peer: float | None = None) -> float:
    words = list(map(str, command))
    seconds = min(elapsed_seconds(words) for _ in range(ROUNDS))
    print_row(
        label,
        f"{count:,}",
        f"{seconds * 1000:.1f}",
        f"{seconds / peer:.2f}" if peer else "-",
        f"{peak_rss_bytes(words) / 2**20:.0f}",
    )
    return seconds


def measure_compilers(folder: Path, count: int) -> float:
    source = folder / "frames.c"
    source.write_text("".join(map(nearest_c, range(count))))
    arguments = ["-g", "-c", source, "-o", folder / "frames.o"]
    return min(
        measure(f"{name} -g", count, [require_program(name), *arguments])
        for name in ("gcc", "clang-19")
    )


def measure_ways(folder: Path, count: int) -> dict[str, float]:
    description, output = folder / "frames.json", folder / "frames.o"
    description.write_text(
        json.dumps({"version": 1, "coroutines": list(map(coroutine, range(count)))})
    )
    peer = measure_compilers(folder, count) if count <= TARGET_COUNT else None
    return {
        "the library": measure("the library", count, [LIBRARY_CALLER, count, output], peer),
        "the tool": measure("the tool", count, [TOOL, description, "-o", output], peer),
    }


def main() -> int:
    print_row("", "coroutines", "ms", "against C", "RSS MiB")
    with tempfile.TemporaryDirectory() as folder:
        seconds = {count: measure_ways(Path(folder), count) for count in COUNTS}
    goals = []
    for way, taken in seconds[TARGET_COUNT].items():
        goals.append(Goal(f"seconds for {TARGET_COUNT:,} coroutines through {way}", taken, 1))
        goals.append(Goal("growth for 4 times as many", seconds[COUNTS[-1]][way] / taken, 6))
    return judge(goals)


if __name__ == "__main__":
    sys.exit(main())
