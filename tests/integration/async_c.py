"""Builds async C with awaitscope-cc, and as plain C with `async` and `await` defined away."""

import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from awaitscope_cli import AWAITSCOPE, run
from subject_process import PATIENCE_SECONDS
from toolchains import CONDA_ENVIRONMENTS, SUBJECTS, require_program

DRIVER = AWAITSCOPE.with_name("awaitscope-cc")
ASYNC_SUBJECTS = SUBJECTS / "async_c"
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")
SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")


def drive(*arguments: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    return run(*arguments, program=DRIVER, cwd=cwd)


def must_drive(*arguments: object, cwd: Path | None = None) -> str:
    """The output of a command that must succeed and have nothing to complain of."""
    result = drive(*arguments, cwd=cwd)
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    return result.stdout


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.check_output(words, text=True, timeout=PATIENCE_SECONDS)


@dataclass(frozen=True)
class Configuration:
    name: str
    compiler: str
    flags: tuple[str, ...]

    def __str__(self) -> str:
        return self.name

    def options(self) -> list[str]:
        return [f"--cc={require_program(self.compiler)}", *self.flags, f"-I{ASYNC_SUBJECTS}"]

    def lower(self, source: Path, folder: Path, *flags: object) -> Path:
        program = folder / source.stem
        must_drive(*self.options(), source, *flags, "-o", program)
        return program

    def compile_plainly(self, source: Path, folder: Path, *flags: str) -> Path:
        program = folder / f"{source.stem}-plain"
        includes = [f"-I{ASYNC_SUBJECTS / 'plain'}", f"-I{ASYNC_SUBJECTS}"]
        compiler = require_program(self.compiler)
        output_of(compiler, "-w", *self.flags, *includes, source, *flags, "-o", program)
        return program


GCC_O0 = Configuration("gcc-O0", "gcc-12", ("-O0", "-g"))
GCC_O2 = Configuration("gcc-O2", "gcc-12", ("-O2", "-g"))
CLANG_O0 = Configuration("clang-O0", "clang-19", ("-O0", "-g"))
CLANG_O2 = Configuration("clang-O2", "clang-19", ("-O2", "-g"))
ORDINARY = [GCC_O0, GCC_O2, CLANG_O0, CLANG_O2]
SANITIZED = [
    Configuration(f"{base}-sanitized", base.compiler, (*base.flags, *SANITIZERS))
    for base in ORDINARY
]
OTHER_COMPILERS = [
    Configuration("gcc-O3-fortified", "gcc-12", ("-O3", "-D_FORTIFY_SOURCE=2", "-std=c11")),
    Configuration("clang14-O2", "clang-14", ("-O2",)),
    Configuration("gcc_newest-O2", str(CONDA_ENVIRONMENTS / "gcc/bin/gcc"), ("-O2",)),
    Configuration("clang_newest-O2", str(CONDA_ENVIRONMENTS / "clang/bin/clang"), ("-O2",)),
]


def marked_lines(lines: Iterable[str]) -> dict[str, int]:
    """The line of each `// @name`."""
    found = ((re.search(r"// @(\S+)$", line), number) for number, line in enumerate(lines, start=1))
    return {mark[1]: number for mark, number in found if mark}
