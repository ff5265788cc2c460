"""Servers on loopback for awaitscope to ask for debug info. It is told of no others."""

import contextlib
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from awaitscope_cli import AWAITSCOPE
from subject_process import PATIENCE_SECONDS
from toolchains import Unavailable, require_program


def client_environment(port: int, folder: Path, **more: str) -> dict[str, str]:
    own = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}", "no_proxy": "*"}
    return {**os.environ, **own, "DEBUGINFOD_CACHE_PATH": str(folder / "cache"), **more}


class HeldServer:
    """Answers only when it is told to."""

    def __init__(self, folder: Path, **environment: str) -> None:
        self._sockets = contextlib.ExitStack()
        self.listener = self._sockets.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.listener.settimeout(PATIENCE_SECONDS)
        self.environment = client_environment(self.listener.getsockname()[1], folder, **environment)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._sockets.close()

    def start(self, *arguments: object, stderr: int = subprocess.PIPE) -> subprocess.Popen[str]:
        command = [AWAITSCOPE, *map(str, arguments)]
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=self.environment
        )

    def wait_for_request(self) -> str:
        """Returns the path that is asked for."""
        self.client = self._sockets.enter_context(self.listener.accept()[0])
        return self.client.recv(4096).split()[1].decode()

    def deny(self) -> None:
        self.client.sendall(b"HTTP/1.0 404 Not Found\r\nContent-Length: 0\r\n\r\n")


# Debian 12's debuginfod listens on every interface, so it gets a network that has only loopback.
RAISE_LOOPBACK = """
import fcntl, os, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
os.execv(sys.argv[1], sys.argv[1:])
"""
PORT = 8002


@contextlib.contextmanager
def debuginfod(served: Path, folder: Path) -> Iterator[Path]:
    """Serves the files in a folder. Gives a program that runs awaitscope as its client."""
    is_root = os.geteuid() == 0
    isolate = [require_program("unshare"), "--net", *["--map-root-user"] * (not is_root)]
    if subprocess.run([*isolate, "true"], check=False).returncode:
        raise Unavailable("no network namespace may be made here")
    command = [*isolate, sys.executable, "-c", RAISE_LOOPBACK, require_program("debuginfod")]
    command += ["-vvv", "--port", str(PORT), "--database", ":memory:", "--scan-file-dir", served]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env={}) as server:
        try:
            assert server.stderr
            recorded = (line for line in server.stderr if "recorded buildid=" in line)
            for _ in served.iterdir():
                next(recorded)
            enter = f"nsenter --target {server.pid} --net"
            enter += "" if is_root else " --user --preserve-credentials"
            client = folder / "client"
            client.write_text(f'#!/bin/sh\nexec {enter} "{AWAITSCOPE}" "$@"\n')
            client.chmod(0o755)
            yield client
        finally:
            server.kill()
