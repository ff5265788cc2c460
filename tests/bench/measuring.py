"""What the benchmarks share: timing commands, Go as the peer, and judging goals."""

import functools
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from subject_process import Subject
from toolchains import BUILT_SUBJECTS, CONDA_ENVIRONMENTS, Unavailable, require_program

HERE = Path(__file__).resolve().parent
ROUNDS = 5
FEW, MANY, MOST = 10, 100_000, 1_000_000


@dataclass(frozen=True)
class Goal:
    description: str
    measured: float
    limit: float

    @property
    def is_met(self) -> bool:
        return self.measured <= self.limit


@functools.cache
def go_program(source: str) -> Path:
    newest = CONDA_ENVIRONMENTS / "go" / "bin" / "go"
    go = str(newest) if newest.exists() else require_program("go")
    peer = BUILT_SUBJECTS / Path(source).stem
    subprocess.run([go, "build", "-o", peer, HERE / source], check=True)
    print("peer:", subprocess.check_output([go, "version"], text=True))
    return peer


@functools.cache
def go_seconds(tasks: int) -> float:
    return float(subprocess.check_output([str(go_program("goroutine_profile.go")), str(tasks)]))


def elapsed_seconds(command: Sequence[str], status: int = 0) -> float:
    start = time.perf_counter()
    if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode != status:
        sys.exit(f"{command} did not end with status {status}")
    return time.perf_counter() - start


def peak_rss_bytes(command: Sequence[str]) -> int:
    # A child's peak starts at its parent's size, so the parent has to be smaller than Python.
    timed = [require_program("time"), "--format=%M", *command]
    result = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return int(result.stderr.split()[-1]) * 1024


def print_row(*cells: str) -> None:
    print(f"{cells[0]:40}", *(f"{cell:>11}" for cell in cells[1:]), flush=True)


@contextmanager
def running(program: Path, tasks: int, *arguments: str) -> Iterator[Subject]:
    with (
        tempfile.TemporaryDirectory() as directory,
        Subject(program, str(tasks), *arguments, directory=Path(directory)) as subject,
    ):
        yield subject.wait_until_ready()


def core_of(subject: Subject) -> Path:
    try:
        return subject.gcore()
    except Unavailable:
        return subject.kernel_core()


def judge(goals: Sequence[Goal]) -> int:
    """Prints each goal's verdict, and returns the exit status: 1 if any is missed."""
    print()
    for goal in goals:
        verdict = "met" if goal.is_met else "MISSED"
        print(f"{verdict:7}{goal.description}: {goal.measured:.2f} (at most {goal.limit:g})")
    return 0 if all(goal.is_met for goal in goals) else 1
