"""The compilers that subjects are built with, and a cache of what they have built."""

import fcntl
import functools
import hashlib
import os
import re
import shutil
import subprocess
import unittest
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
SUBJECTS = REPOSITORY / "tests" / "subjects"
BUILT_SUBJECTS = REPOSITORY / "build" / "subjects"
CONDA_ENVIRONMENTS = (
    Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "awaitscope" / "toolchains"
)


class Unavailable(unittest.SkipTest):
    """This machine lacks a tool or a privilege. pytest reports that as a skip."""


def require_program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise Unavailable(f"{name} is not installed")
    return path


def require_file(path: Path) -> Path:
    if not path.exists():
        raise Unavailable(f"{path} is not installed")
    return path


@dataclass(frozen=True)
class Toolchain:
    name: str
    compiler: str
    flags: tuple[str, ...] = ()

    @property
    def is_gcc(self) -> bool:
        return self.name.startswith("gcc")


GCC_12 = Toolchain("gcc12", "g++-12")
CLANG_14 = Toolchain("clang14", "clang++-14")
CLANG_19 = Toolchain("clang19", "clang++-19")
CLANG_19_LIBCXX = Toolchain("clang19_libcxx", "clang++-19", ("-stdlib=libc++",))
GCC_NEWEST = Toolchain("gcc_newest", str(CONDA_ENVIRONMENTS / "gcc/bin/g++"))
CLANG_NEWEST = Toolchain("clang_newest", str(CONDA_ENVIRONMENTS / "clang/bin/clang++"))


@dataclass(frozen=True)
class Build:
    toolchain: Toolchain
    level: str

    def __str__(self) -> str:
        return f"{self.toolchain.name}-{self.level}"

    def compile(self, source: str | Path, *extra_flags: str) -> Path:
        """Builds `source`, a file in tests/subjects or an absolute path, unless it is cached."""
        path = SUBJECTS / source
        compiler = require_program(self.toolchain.compiler)
        command = [compiler, "-std=c++20", f"-{self.level}", "-g", "-pthread", f"-I{SUBJECTS}"]
        command += [*self.toolchain.flags, str(path), *extra_flags]

        key = hashlib.sha256(repr((command, _version(compiler))).encode())
        for file in source_files(path):
            key.update(file.read_bytes())
        for flag in extra_flags:
            if flag.endswith((".a", ".o", ".c")):
                key.update(Path(flag).read_bytes())
        program = BUILT_SUBJECTS / f"{path.stem}-{self}-{key.hexdigest()[:12]}" / path.stem
        _compile_once(command, program)
        return program


MATRIX = [
    Build(toolchain, level)
    for toolchain in (GCC_12, CLANG_14, CLANG_19, GCC_NEWEST, CLANG_NEWEST)
    for level in ("O0", "O2")
]
LIBCXX_BUILD = Build(CLANG_19_LIBCXX, "O2")
GCC_BUILD = Build(GCC_12, "O2")
CLANG_BUILD = Build(CLANG_19, "O2")


def source_files(source: Path) -> Iterator[Path]:
    """`source` and the subject headers that it includes."""
    yield source
    for header in re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE):
        yield from source_files(SUBJECTS / header)


@functools.cache
def _version(compiler: str) -> str:
    return subprocess.check_output([compiler, "--version"], text=True)


def _compile_once(command: list[str], program: Path) -> None:
    program.parent.mkdir(parents=True, exist_ok=True)
    # The lock keeps parallel workers from building the same thing; the rename keeps an interrupted
    # build out of the cache.
    with program.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            partial = program.with_suffix(".partial")
            subprocess.run([*command, "-o", partial], check=True)
            partial.rename(program)
        # awaitscope does not trust a source that is newer than its program, as after a checkout.
        program.touch()
