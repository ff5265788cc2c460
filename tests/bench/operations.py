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
from gdb_session import gdb_program
from toolchains import require_program
from workloads import Target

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


def _api(feature: str) -> Callable[[Target], Cost]:
    return lambda target: _run([PROGRAMS / "api_calls", feature, target.name, _scratch()])[0]


def gdb_command(target: Target, *first: str) -> list[str]:
    gdb = [str(gdb_program("system")), "-nx", "-batch", *first, str(target.program)]
    return [*gdb, "-p" if target.is_live else "-c", str(target.name)]


def _gdb(command: str) -> Callable[[Target], Cost]:
    """The time is that of the first command in a new gdb. The memory is all of gdb's."""

    def run(target: Target) -> Cost:
        statement = (
            "python import sys, time; start = time.perf_counter(); "
            f"gdb.execute({' '.join([command, *target.options])!r}); "
            "print('seconds', time.perf_counter() - start, file=sys.stderr)"
        )
        extension = str(AWAITSCOPE.parent / "gdb" / "awaitscope.py")
        cost, errors = _run([*gdb_command(target, "-ix", extension), "-ex", statement])
        found = re.search(r"^seconds (\S+)", errors, re.MULTILINE)
        if not found:
            sys.exit(f"{command} failed in gdb: {errors}")
        return Cost(float(found[1]), cost.peak_bytes)

    return run


@functools.cache
def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def _scratch() -> Path:
    return Path(_scratch_folder().name) / "saved"


def _save(target: Target) -> Cost:
    return _cli("save", "-o", str(_scratch()))(target)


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
]
DUMP = OPERATIONS[0]
