"""Measures snapshot files, `diff` and `serve`."""

import ctypes
import http.client
import re
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from async_c import ASYNC_SUBJECTS, GCC_O2
from awaitscope_cli import AWAITSCOPE, BUILT, dump
from measuring import (
    HERE,
    MOST,
    ROUNDS,
    Goal,
    elapsed_seconds,
    go_seconds,
    judge,
    print_row,
    running,
)
from toolchains import GCC_BUILD
from travelling import Server, save, serving

MAX_MEGABYTES = 16
MAX_OPEN_SECONDS = 0.2
REQUESTS = 10_000
SERVED_TASKS = 1000
MAX_GROWTH_KILOBYTES = 256
MAX_BUDGET_PERCENT = 1


def best_seconds(*arguments: object) -> float:
    command = [str(AWAITSCOPE), *map(str, arguments)]
    return min(elapsed_seconds(command) for _ in range(ROUNDS))


def open_seconds(path: Path) -> float:
    """Through the library, since every command does more than open it."""
    engine = ctypes.CDLL(str(BUILT / "gdb/libawaitscope.so"))
    source, snapshot = ctypes.c_void_p(), ctypes.c_void_p()
    start = time.perf_counter()
    if engine.ascope_source_open(bytes(path), None, ctypes.byref(source)) or (
        engine.ascope_source_capture(source, None, ctypes.byref(snapshot))
    ):
        sys.exit(f"{path} does not open")
    seconds = time.perf_counter() - start
    engine.ascope_snapshot_destroy(snapshot)
    engine.ascope_source_destroy(source)
    return seconds


def measure_files(label: str, program: Path) -> list[Goal]:
    with running(program, MOST) as subject:
        before, after = (save(subject.pid, subject.directory / name) for name in ("a", "b"))
        if dump(before)["totals"] != dump(subject.pid)["totals"]:
            sys.exit(f"{label}: the file lacks tasks")
        megabytes = before.stat().st_size / 1e6
        saving = best_seconds("save", subject.pid, "-o", before)
        opening = min(open_seconds(before) for _ in range(ROUNDS))
        dumping = best_seconds("dump", before)
        diffing = best_seconds("diff", before, after)
    times = (f"{seconds * 1000:.0f}" for seconds in (saving, opening, dumping, diffing))
    print_row(label, f"{megabytes:.3f}", *times, f"{dumping / go_seconds(MOST):.2f}")
    return [
        Goal(f"{label}, MB", megabytes, MAX_MEGABYTES),
        Goal(f"{label}, seconds to open", opening, MAX_OPEN_SECONDS),
        Goal(f"{label}, diff against two opens and a dump", diffing / (2 * opening + dumping), 1),
    ]


def resident_kilobytes(server: Server) -> int:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(r"RssAnon:\s+(\d+)", status)[0])


def ask(server: Server, count: int, gap_seconds: float) -> float:
    """Returns the time that a request takes, with a connection of its own."""
    total = 0.0
    for index in range(count):
        start = time.perf_counter()
        with closing(http.client.HTTPConnection(server.address)) as client:
            client.request("GET", "/metrics" if index % 2 else "/debug/pprof/goroutine")
            reply = client.getresponse()
            if reply.status != http.HTTPStatus.OK or not reply.read():
                sys.exit(f"serve answered with {reply.status}")
        total += time.perf_counter() - start
        time.sleep(gap_seconds)
    return total / count


def measure_serving(program: Path) -> list[Goal]:
    """The requests are spread out, so that they span many captures."""
    gap_seconds = 0.002
    with running(program, SERVED_TASKS) as subject, serving(subject.pid) as server:
        ask(server, REQUESTS // 5, gap_seconds)
        first, size = server.metrics(), resident_kilobytes(server)
        seconds = ask(server, REQUESTS, gap_seconds)
        last, growth = server.metrics(), resident_kilobytes(server) - size
    captures, cost, span = (
        last[name] - first[name]
        for name in ("captures_total", "capture_cost_seconds_total", "capture_timestamp_seconds")
    )
    print(f"\nserve: {size} kB, {captures:.0f} captures, {seconds * 1000:.2f} ms a request")
    return [
        Goal(f"serve, kB gained over {REQUESTS:,} requests", growth, MAX_GROWTH_KILOBYTES),
        Goal("serve, percent of the time in captures", 100 * cost / span, MAX_BUDGET_PERCENT),
    ]


if __name__ == "__main__":
    go_seconds(MOST)
    print_row(f"{MOST:,} tasks", "MB", "save ms", "open ms", "dump ms", "diff ms", "dump to Go")
    with tempfile.TemporaryDirectory() as folder:
        deadlocked = GCC_O2.lower(ASYNC_SUBJECTS / "deadlocked_tasks.c", Path(folder))
        goals = [
            *measure_files("tables, behind a deadlock", deadlocked),
            *measure_files(str(GCC_BUILD), GCC_BUILD.compile(HERE / "parked_tasks.cpp")),
            *measure_serving(deadlocked),
        ]
    sys.exit(judge(goals))
