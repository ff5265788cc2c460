"""A real gdb, started by `awaitscope gdb` and driven through its standard input."""

import contextlib
import json
import os
import re
import signal
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from awaitscope_cli import AWAITSCOPE
from subject_process import PATIENCE_SECONDS
from toolchains import CONDA_ENVIRONMENTS, Unavailable, require_file, require_program

GDBS = ("system", "newest")
_END = "@end of answer"
# Reading the C library's debug info would take most of each test's time.
_SETTINGS = ("confirm off", "prompt", "height 0", "width 0", "debug-file-directory /nonexistent")


def gdb_program(which: str) -> Path:
    if which == "newest":
        return require_file(CONDA_ENVIRONMENTS / "gdb/bin/gdb")
    return Path(require_program("gdb"))


class Gdb:
    def __init__(self, which: str, *arguments: object, directory: Path) -> None:
        settings = [word for setting in _SETTINGS for word in ("-iex", f"set {setting}")]
        self.process = subprocess.Popen(
            [str(AWAITSCOPE), "gdb", "-nx", "-q", *settings, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            cwd=directory,
            env={**os.environ, "PATH": f"{gdb_program(which).parent}:{os.environ['PATH']}"},
        )
        self._helpers = contextlib.ExitStack()
        self._watchdog = threading.Timer(PATIENCE_SECONDS, self.process.kill)
        self._watchdog.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # At the end of its input gdb kills what it has started, and detaches from the rest.
        self.process.communicate()
        self._watchdog.cancel()
        self._helpers.close()

    def send(self, line: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(f"{line}\n")
        self.process.stdin.flush()

    def lines_until(self, pattern: str) -> Iterator[str]:
        """The last is the one that matches."""
        assert self.process.stdout
        seen = []
        for line in self.process.stdout:
            seen.append(line)
            assert not re.search("Traceback|Python Exception|awaitscope failed", line), seen
            yield line
            if re.search(pattern, line):
                return
        raise RuntimeError(f"gdb ended with status {self.process.wait()} after: {''.join(seen)}")

    def answer(self) -> str:
        self.send(rf"echo {_END}\n")
        return "".join(self.lines_until(f"{_END}$")).removesuffix(f"{_END}\n")

    def __call__(self, *commands: str) -> str:
        """Runs the commands, and returns what the last one printed."""
        self.answer()
        for command in commands:
            self.send(command)
            printed = self.answer()
            if "ptrace: Operation not permitted" in printed:
                raise Unavailable("gdb may not attach to a process here")
        return printed

    def value(self, expression: str, command: str = "print") -> str:
        printed = self(f"{command} {expression}")
        found = re.fullmatch(r"\$\d+ = (.*)\n", printed, re.DOTALL)
        assert found, printed
        return found[1]

    def json(self, command: str) -> Any:
        return json.loads(self(f"{command} --format json"))

    def interrupt(self) -> None:
        self.process.send_signal(signal.SIGINT)

    def serve(self, program: Path, *arguments: str) -> None:
        """Starts the program under gdbserver on loopback, and connects to that."""
        server = subprocess.Popen(
            [require_program("gdbserver"), "--once", "127.0.0.1:0", program, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._helpers.enter_context(server)
        self._helpers.callback(server.kill)
        assert server.stderr
        ports = (re.match(r"Listening on port (\d+)", line) for line in server.stderr)
        self(f"target remote 127.0.0.1:{next(filter(None, ports))[1]}")

    def stop_at(self, location: str, program: Path, *arguments: str, way: str = "started") -> Self:
        """Runs the program to a place, where it stays as a process or becomes a core."""
        self(f"file {program}", f"tbreak {location}")
        if way == "gdbserver":
            self.serve(program, *arguments)
        stopped = self(
            "continue" if way == "gdbserver" else f"run {' '.join(arguments)} </dev/null"
        )
        assert "emporary breakpoint" in stopped, stopped
        if way == "core":
            self("gcore stopped.core", "kill", "core-file stopped.core")
        return self

    def place(self) -> tuple[str, int]:
        """The file and line of the selected frame, by gdb's own account."""
        sal = "gdb.selected_frame().find_sal()"
        file, line = self(f"python print({sal}.symtab.filename, {sal}.line)").split()
        return Path(file).name, int(line)

    def breakpoints_at_addresses(self) -> list[str]:
        """The internal ones that are not gdb's own."""
        return re.findall(r"^-\d+ +breakpoint.*", self("maint info breakpoints"), re.MULTILINE)
