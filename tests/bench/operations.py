"""Each feature through each interface, and what one use of it costs."""

import functools
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from awaitscope_cli import AWAITSCOPE
from toolchains import require_program
from top_terminal import opened_top
from travelling import save, serving
from workloads import Target

TRACED_SECONDS = 0.1
PROGRAMS = AWAITSCOPE.parent / "tests" / "bench"


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Operation:
    feature: str
    interface: str
    run: Callable[[Target], Cost]
    needs_process: bool = False

    def applies_to(self, target: Target) -> bool:
        return (target.is_live or not self.needs_process) and (
            target.program is not None or self.interface != "gdb"
        )


def _run(command: Sequence[object]) -> tuple[Cost, str]:
    """Discards the output, and returns what went to standard error."""
    # A child's peak starts at its parent's size, so the parent has to be smaller than Python.
    timed = [require_program("time"), "--format=%M", *map(str, command)]
    start = time.perf_counter()
    result = subprocess.run(
        timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False
    )
    seconds = time.perf_counter() - start
    if result.returncode:
        sys.exit(f"{timed} ended with status {result.returncode}: {result.stderr}")
    return Cost(seconds, int(result.stderr.split()[-1]) * 1024), result.stderr


def _cli(*words: str) -> Callable[[Target], Cost]:
    return lambda target: _run([AWAITSCOPE, *words, *target.arguments])[0]


def _api(
    feature: str, file: Callable[[Target], Path] = lambda _: _scratch("saved")
) -> Callable[[Target], Cost]:
    return lambda target: _run([PROGRAMS / "api_calls", feature, file(target), *target.arguments])[
        0
    ]


def _gdb(command: str) -> Callable[[Target], Cost]:
    """The time is that of the first command in a new gdb. The memory is all of gdb's."""

    def run(target: Target) -> Cost:
        statement = (
            "python import sys, time; start = time.perf_counter(); "
            f"gdb.execute({' '.join([command, *target.options])!r}); "
            "print('seconds', time.perf_counter() - start, file=sys.stderr)"
        )
        extension = str(AWAITSCOPE.parent / "gdb" / "awaitscope.py")
        cost, errors = _run([*target.gdb_command("-ix", extension), "-ex", statement])
        found = re.search(r"^seconds (\S+)", errors, re.MULTILINE)
        if not found:
            sys.exit(f"{command} failed in gdb: {errors}")
        return Cost(float(found[1]), cost.peak_bytes)

    return run


@functools.cache
def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def _scratch(name: str) -> Path:
    return Path(_scratch_folder().name) / name


def _save(target: Target) -> Cost:
    return _cli("save", "-o", str(_scratch("saved")))(target)


@functools.lru_cache(maxsize=1)
def _earlier(target: Target) -> Path:
    return save(target.name, _scratch("earlier"), *target.options)


def _diff(*options: str) -> Callable[[Target], Cost]:
    return lambda target: _cli("diff", *options, str(_earlier(target)))(target)


def _trace(*options: str) -> Callable[[Target], Cost]:
    """The time is what starting and reporting add to the duration."""

    def run(target: Target) -> Cost:
        cost = _cli("trace", "--duration", str(TRACED_SECONDS), *options)(target)
        return Cost(cost.seconds - TRACED_SECONDS, cost.peak_bytes)

    return run


def _cost_so_far(pid: int, start: float) -> Cost:
    seconds = time.perf_counter() - start
    (kilobytes,) = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return Cost(seconds, int(kilobytes) * 1024)


def _serve(path: str) -> Callable[[Target], Cost]:
    """From the start to the first answer."""

    def run(target: Target) -> Cost:
        start = time.perf_counter()
        with serving(int(str(target.name)), "0", *target.options) as server:
            server.get(path)
            return _cost_so_far(server.process.pid, start)

    return run


def _top(target: Target) -> Cost:
    """From the start to the first screen that has the tasks."""
    start = time.perf_counter()
    with opened_top(*target.arguments) as top:
        return _cost_so_far(top.pid, start)


def _report(feature: str, *words: str) -> list[Operation]:
    return [
        Operation(feature, "text", _cli(*words)),
        Operation(feature, "json", _cli(*words, "--format", "json")),
        Operation(feature, "gdb", _gdb(" ".join(["async", *words]))),
        Operation(feature, "api", _api(feature)),
    ]


OPERATIONS = [
    *_report("dump", "dump"),
    *_report("locals", "dump", "--locals"),
    *_report("tree", "tree"),
    *_report("why", "why"),
    Operation("save", "file", _save),
    Operation("save", "api", _api("save")),
    Operation("diff", "text", _diff()),
    Operation("diff", "json", _diff("--format", "json")),
    Operation("diff", "api", _api("diff", _earlier)),
    Operation("trace", "text", _trace(), needs_process=True),
    Operation("trace", "json", _trace("--format", "json"), needs_process=True),
    Operation("serve", "metrics", _serve("/metrics"), needs_process=True),
    Operation("serve", "pprof", _serve("/debug/pprof/goroutine"), needs_process=True),
    Operation("top", "screen", _top),
]
DUMP = OPERATIONS[0]
