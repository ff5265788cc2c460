"""`top` on a pseudo-terminal of 160 by 50."""

import os
import pty
import re
import select
import subprocess
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager

from awaitscope_cli import AWAITSCOPE
from subject_process import PATIENCE_SECONDS


class Top:
    def __init__(self, terminal: int, pid: int) -> None:
        self.terminal = terminal
        self.pid = pid
        opening = self.read_until(rb"\d[\d,]* task.*Flame")
        self.tasks = int(opening.split()[0].replace(b",", b""))

    def read(self, seconds: float) -> bytes:
        is_ready = select.select([self.terminal], [], [], seconds)[0]
        return os.read(self.terminal, 1 << 16) if is_ready else b""

    def read_until(self, pattern: bytes) -> bytes:
        output = b""
        while not (found := re.search(pattern, output, re.DOTALL)):
            output += self.read(PATIENCE_SECONDS) or sys.exit(f"top never wrote {pattern!r}")
        return found[0]

    def press(self, keys: str) -> None:
        os.write(self.terminal, keys.encode())


@contextmanager
def opened_top(*arguments: str) -> Iterator[Top]:
    """Waits for the first screen that has the tasks."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (50, 160))
    environment = {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
    command = [str(AWAITSCOPE), "top", *arguments, "--interval", "3600"]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, env=environment)
    try:
        yield Top(ours, process.pid)
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
