"""Builds the models in examples/ and the subjects of profiles."""

import functools
import hashlib
from pathlib import Path

from described_programs import HOOKS_FLAGS, frames_object
from toolchains import BUILT_SUBJECTS, REPOSITORY, SUBJECTS, _compile_once, require_program

EXAMPLES = REPOSITORY / "examples"
PROFILED = SUBJECTS / "profiled"
COMPILERS = ["gcc-12", "clang-19"]


@functools.cache
def build(*arguments: Path | str, compiler: str = "gcc-12") -> Path:
    """An optimized program, which is cached until a file beside one of its sources changes."""
    sources = [argument for argument in arguments if isinstance(argument, Path)]
    if sources[0].suffix == ".cpp":
        compiler = compiler.replace("gcc", "g++").replace("clang", "clang++")
    command = [require_program(compiler), "-O2", "-g", "-pthread", *map(str, arguments)]
    key = hashlib.sha256(repr(command).encode())
    for file in sorted({file for source in sources for file in source.parent.glob("*.*")}):
        key.update(file.read_bytes())
    program = BUILT_SUBJECTS / f"{sources[0].stem}-{key.hexdigest()[:12]}" / sources[0].stem
    _compile_once(command, program)
    return program


def nova(*flags: str, compiler: str = "gcc-12") -> Path:
    return build(
        EXAMPLES / "nova/jobs.c", EXAMPLES / "nova/nova.c", "-g0", *flags, compiler=compiler
    )


def described_nova(compiler: str = "gcc-12") -> Path:
    return nova(frames_object(EXAMPLES / "nova/jobs.frames.yaml"), compiler=compiler)


def cpc(*flags: str, compiler: str = "gcc-12") -> Path:
    return build(EXAMPLES / "cpc/server.c", EXAMPLES / "cpc/cpc.c", *flags, compiler=compiler)


def rok(compiler: str = "gcc-12") -> Path:
    frames = frames_object(EXAMPLES / "rok/feed.frames.yaml")
    return build(*sorted(EXAMPLES.glob("rok/*.c")), frames, *HOOKS_FLAGS, compiler=compiler)
