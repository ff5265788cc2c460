"""What the tests of save, diff, leaks and serve share."""

import re
import subprocess
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from async_c import ASYNC_SUBJECTS, marked_lines
from awaitscope_cli import AWAITSCOPE, text
from subject_process import PATIENCE_SECONDS

GROWING = ASYNC_SUBJECTS / "growing.c"
LINE = marked_lines(GROWING.read_text().splitlines())
BATCH = 20
LOCAL_SECRET, CONTEXT_SECRET = "local-hunter2", "context-swordfish"

# A proxy in the environment has no business with loopback.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def save(target: object, path: Path, *options: str) -> Path:
    text("save", target, "-o", path, *options)
    return path


def fetch(url: str) -> bytes:
    with OPENER.open(url, timeout=PATIENCE_SECONDS) as reply:
        body: bytes = reply.read()
    return body


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[str]
    address: str

    def get(self, path: str) -> bytes:
        return fetch(f"http://{self.address}{path}")

    def metrics(self) -> dict[str, float]:
        lines = self.get("/metrics").decode().splitlines()
        samples = (line.rpartition(" ") for line in lines if not line.startswith("#"))
        return {name.removeprefix("awaitscope_"): float(value) for name, _, value in samples}


@contextmanager
def serving(pid: int, address: str = "0", *options: str) -> Iterator[Server]:
    command = [str(AWAITSCOPE), "serve", str(pid), "--listen", address, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            first_line = process.stderr.readline()
            found = re.search(r"http://(\S+)", first_line)
            assert found, first_line
            yield Server(process, found[1])
        finally:
            process.terminate()
        assert process.wait(PATIENCE_SECONDS) == 0, process.stderr.read()
