"""Builds a program with 10,000 coroutine types and 500 MB of DWARF, from copies of one unit."""

import subprocess
import tempfile
from pathlib import Path

from toolchains import Build, require_program

HERE = Path(__file__).resolve().parent
UNITS = 200
TYPES = 50 * UNITS


def build_large_program(build: Build) -> Path:
    part = build.compile(HERE / "large_program_part.cpp", "-c")
    main = build.compile(HERE / "large_program.cpp", "-c")
    program = part.with_name("large_program")
    if program.exists():
        return program
    with tempfile.TemporaryDirectory() as folder:
        copies = [Path(folder) / f"{unit}.o" for unit in range(UNITS)]
        for unit, copy in enumerate(copies):
            copy.write_bytes(part.read_bytes().replace(b"part000", b"part%03d" % unit))
        link = [require_program(build.toolchain.compiler), "-pthread", "-fuse-ld=mold"]
        subprocess.run([*link, main, *copies, "-o", program], check=True)
    return program
