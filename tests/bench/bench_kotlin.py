"""Reading Kotlin coroutines from a heap dump, beside DebugProbes' dump of the same program.

DebugProbes is timed inside its JVM, warm. The heap dump is of a JVM with no agent.
"""

import sys
import tempfile
import time
from pathlib import Path

from awaitscope_cli import AWAITSCOPE, dump, text
from kotlin_programs import heap_dump, probe_options, running_scene
from measuring import FEW, MANY, MOST, ROUNDS, Goal, elapsed_seconds, judge, print_row

DEPTH = 1_000_000
JVM_OPTIONS = ("-Xmx6g",)


def probes_seconds(directory: Path, tasks: int) -> float:
    options = (*JVM_OPTIONS, *probe_options(Path("/dev/null")))
    with running_scene(directory, "crowd", str(tasks), options=options) as jvm:
        for _ in range(ROUNDS):
            jvm.still_answers()
        return min(map(float, jvm.facts["seconds"]))


def take_dump(directory: Path, scene: str, size: int, *options: str) -> Path:
    with running_scene(directory, scene, str(size), options=JVM_OPTIONS) as jvm:
        start = time.perf_counter()
        heap = heap_dump(jvm, f"{scene}{size}{len(options)}.hprof", *options)
    label = " ".join(["jcmd GC.heap_dump", *options, f"({heap.stat().st_size >> 20} MB)"])
    print_row(label, f"{size:,}", f"{(time.perf_counter() - start) * 1000:.0f}")
    return heap


def measure(heap: Path, size: int, peer: float | None, *arguments: str) -> float:
    command = [str(AWAITSCOPE), *arguments, str(heap)]
    seconds = min(elapsed_seconds(command) for _ in range(ROUNDS))
    ratio = f"{seconds / peer:.2f}" if peer else "-"
    print_row(f"awaitscope {' '.join(arguments)}", f"{size:,}", f"{seconds * 1000:.1f}", ratio)
    return seconds


def measure_crowd(directory: Path, tasks: int) -> float:
    """Returns the ratio of a dump's time to that of DebugProbes."""
    peer = probes_seconds(directory, tasks)
    print_row("DebugProbes", f"{tasks:,}", f"{peer * 1000:.1f}")
    heap = take_dump(directory, "crowd", tasks)
    if (found := dump(heap)["totals"]["tasks"]) != tasks:
        sys.exit(f"awaitscope found {found} of {tasks} coroutines")
    seconds = measure(heap, tasks, peer, "dump")
    if tasks == MANY:
        for arguments in (("dump", "--all"), ("dump", "--locals"), ("tree",), ("why",)):
            measure(heap, tasks, peer, *arguments)
        measure(take_dump(directory, "crowd", tasks, "-gz=1"), tasks, peer, "dump")
    heap.unlink()
    return seconds / peer


def main() -> int:
    print_row("", "coroutines", "ms", "against it")
    with tempfile.TemporaryDirectory() as name:
        ratios = {tasks: measure_crowd(Path(name), tasks) for tasks in (FEW, MANY, MOST)}
        heap = take_dump(Path(name), "deep", DEPTH)
        if f"{DEPTH - 1:,}" not in (report := text("dump", heap)):
            sys.exit(f"the chain is not {DEPTH:,} deep:\n{report}")
        measure(heap, DEPTH, None, "dump")
    return judge([Goal(f"{MANY:,} coroutines against DebugProbes", ratios[MANY], 0.5)])


if __name__ == "__main__":
    sys.exit(main())
