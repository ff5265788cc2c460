"""Times `top` from a key to the last byte of its answer on a terminal, and watches its memory."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from async_c import ASYNC_SUBJECTS, GCC_O2
from measuring import HERE, MOST, ROUNDS, Goal, judge, print_row, running
from toolchains import GCC_BUILD
from top_terminal import Top, opened_top

MAX_KEY_MS, MAX_QUERY_MS = 16, 100
REFRESHES, WARM_UP, MAX_GROWTH = 1000, 100, 1.05
QUIET_SECONDS = 0.03
DOWN, PAGE_DOWN, BACK, CLEAR, REDRAW = "\33OB", "\33[6~", "\x7f", "\x15", "\x0c"

# Each list leaves the screen as it found it. A key that changes nothing is not timed.
KEYS = ["2", DOWN, PAGE_DOWN, "G", "\n", "j", BACK, "g", *"34567", "1", "\n", BACK]
KEYS += ["w", "w", BACK, BACK, "4", "\n", "1", "?", BACK]
SORTS = [*"2rroror", *"oro", "1"]
FILTERS = [*"2/tak", CLEAR, *"!e", CLEAR, *"\nff1"]


@dataclass(frozen=True)
class Stopwatch:
    top: Top

    def answer_ms(self, key: str) -> float:
        start = end = time.perf_counter()
        self.top.press(key)
        patience = 5 * MAX_QUERY_MS / 1000
        while self.top.read(patience if end == start else QUIET_SECONDS):
            end = time.perf_counter()
        return (end - start) * 1000

    def slowest_ms(self, keys: list[str]) -> float:
        rounds = [[self.answer_ms(key) for key in keys] for _ in range(ROUNDS)]
        answers = ([ms for ms in times if ms] for times in zip(*rounds, strict=True))
        return float(max(min(times) for times in answers if times))

    def answer_in_capture_ms(self) -> float:
        self.answer_ms("v")
        return self.answer_ms("j")

    def refresh(self) -> None:
        """Asking for another task's locals takes a capture at once."""
        self.top.press("jv" + REDRAW)
        while b"reading the locals" in self.top.read_until(rb"\x1b\[2J.*quit"):
            self.top.read(QUIET_SECONDS)
            self.top.press(REDRAW)

    def resident_mb(self) -> float:
        pages = int(Path(f"/proc/{self.top.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGESIZE") / 1e6


@contextmanager
def browsing(program: Path, tasks: int) -> Iterator[Stopwatch]:
    with running(program, tasks) as subject, opened_top(str(subject.pid)) as top:
        if top.tasks < tasks:
            sys.exit(f"top shows {top.tasks} of {tasks} tasks")
        watch = Stopwatch(top)
        watch.answer_ms(REDRAW)
        yield watch


def time_keys(label: str, program: Path) -> list[Goal]:
    with browsing(program, MOST) as watch:
        key, sort, narrowing = map(watch.slowest_ms, (KEYS, SORTS, FILTERS))
        watch.answer_ms("2")
        meanwhile = min(watch.answer_in_capture_ms() for _ in range(ROUNDS))
    print_row(label, f"{MOST:,}", *(f"{ms:.1f}" for ms in (key, meanwhile, sort, narrowing)))
    return [
        Goal(f"{label}, the slowest key in ms", max(key, meanwhile), MAX_KEY_MS),
        Goal(f"{label}, the slowest sort or filter in ms", max(sort, narrowing), MAX_QUERY_MS),
    ]


def watch_memory(label: str, program: Path) -> Goal:
    sizes = []
    with browsing(program, 2 * REFRESHES) as watch:
        watch.answer_ms("2")
        for _ in range(WARM_UP + REFRESHES):
            watch.refresh()
            sizes.append(watch.resident_mb())
    early, late = max(sizes[:WARM_UP]), max(sizes[-WARM_UP:])
    print_row(label, f"{2 * REFRESHES:,}", f"{early:.1f}", f"{late:.1f}")
    return Goal(f"{label}, memory after {REFRESHES:,} refreshes", late / early, MAX_GROWTH)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        deadlocked, parked = (
            GCC_O2.lower(ASYNC_SUBJECTS / name, Path(folder))
            for name in ("deadlocked_tasks.c", "parked_tasks.c")
        )
        print_row("the slowest, in ms", "tasks", "key", "in capture", "sort", "filter")
        goals = time_keys("async C", deadlocked)
        goals += time_keys("C++", GCC_BUILD.compile(HERE / "deadlocked_tasks.cpp"))
        print_row("resident MB", "tasks", "at first", "at last")
        goals.append(watch_memory("async C", parked))
        goals.append(watch_memory("C++", GCC_BUILD.compile(HERE / "parked_tasks.cpp")))
    sys.exit(judge(goals))
