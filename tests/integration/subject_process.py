"""A running subject, which speaks the protocol of tests/subjects/stage.h, and its cores."""

import os
import resource
import signal
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

from toolchains import Unavailable, require_program

# Only there to turn a hang into a failure.
PATIENCE_SECONDS = 120


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        os.sched_yield()


def thread_state(thread: int) -> str:
    return Path(f"/proc/{thread}/stat").read_text().rpartition(") ")[2][0]


def wait_until_asleep(*threads: int) -> None:
    """A process that was just started may still be inside exec, and one that spoke, at work."""
    wait_until(lambda: all(thread_state(thread) == "S" for thread in threads), f"{threads} sleep")


def _allow_cores() -> None:
    _, ceiling = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (ceiling, ceiling))


def _require_kernel_cores() -> None:
    pattern = Path("/proc/sys/kernel/core_pattern").read_text().strip()
    if not pattern.startswith("core") or "/" in pattern:
        raise Unavailable(f"kernel.core_pattern is {pattern!r}, not a file called core")
    if resource.getrlimit(resource.RLIMIT_CORE)[1] == 0:
        raise Unavailable("the hard limit on the size of cores is 0")


class Subject:
    """Runs `program` in `directory`, where its cores go too, until the end of a `with` block."""

    def __init__(
        self, program: Path, *arguments: str, directory: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.directory = directory
        self.facts: defaultdict[str, list[str]] = defaultdict(list)
        self._process = subprocess.Popen(
            [program, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=directory,
            env={**os.environ, **(env or {})},
            preexec_fn=_allow_cores,
        )
        self.pid = self._process.pid
        self._cores: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()
        for core in self._cores:
            core.unlink()

    def fact(self, name: str) -> str:
        (value,) = self.facts[name]
        return value

    def threads(self) -> list[int]:
        return [int(entry.name) for entry in Path(f"/proc/{self.pid}/task").iterdir()]

    def wait_until_ready(self) -> Self:
        if not self._read_facts():
            raise RuntimeError(f"the subject ended with status {self._process.wait()}")
        wait_until_asleep(self.pid, *map(int, self.facts["blocked"]))
        return self

    def wait_for_greeting(self) -> str:
        """For a program that is no subject, and prints a line before it comes to rest."""
        assert self._process.stdout
        greeting = self._process.stdout.readline()
        wait_until_asleep(self.pid)
        return greeting

    def still_answers(self, question: bytes = b"?") -> bool:
        assert self._process.stdin
        if self._process.poll() is not None:
            return False
        os.write(self._process.stdin.fileno(), question)
        return self._read_facts()

    def end_with(self, number: int) -> int:
        """Sends a signal, reads the rest of the output, and returns the exit status."""
        self._process.send_signal(number)
        self._read_facts()
        return self._process.wait(PATIENCE_SECONDS)

    def gcore(self) -> Path:
        core = self.directory / f"gcore.{self.pid}"
        # What the gcore script runs, less the time that reading debug info would take.
        command = [require_program("gdb"), "-nx", "-batch", "-readnever", "-p", str(self.pid)]
        result = subprocess.run(
            [*command, "-ex", f"gcore {core}"], capture_output=True, text=True, check=False
        )
        if "Operation not permitted" in result.stderr:
            raise Unavailable("gdb may not attach to a process here")
        if not core.exists():
            raise RuntimeError(f"gdb wrote no core: {result.stderr}")
        self._cores.append(core)
        return core

    def kernel_core(self) -> Path:
        """Ends the subject."""
        self._process.send_signal(signal.SIGABRT)
        return self.crash_core()

    def crash_core(self) -> Path:
        """Waits for the subject to crash."""
        _require_kernel_cores()
        self._read_facts()
        self._process.wait(PATIENCE_SECONDS)
        (core,) = self.directory.glob("core*")
        self._cores.append(core)
        return core

    def _read_facts(self) -> bool:
        """Returns whether READY came before the end of the output."""
        assert self._process.stdout
        for line in self._process.stdout:
            name, _, value = line.rstrip("\n").partition(" ")
            if name == "READY":
                return True
            self.facts[name].append(value)
        return False
