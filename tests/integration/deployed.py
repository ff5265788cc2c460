"""tests/subjects/deployed.cpp, and ways to take a program apart as packagers do."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from awaitscope_cli import dump, run
from marks import assert_stacks, count_stacks, marked_stacks
from toolchains import CONDA_ENVIRONMENTS, GCC_BUILD, Build, require_file, require_program

CALLERS = "depot::Dock::unload@unloads < depot::shift@works-shift"
STACKS = {
    f"depot::weigh<depot::Crate>@weighs-once < {CALLERS}": 2,
    f"depot::weigh<depot::Crate>@weighs-again < {CALLERS}": 1,
}


def tool(name: str, *arguments: object, cwd: Path | None = None) -> str:
    command = [require_program(name), *map(str, arguments)]
    return subprocess.check_output(command, text=True, cwd=cwd)


def compile_object(build: Build, *flags: str) -> Path:
    """It can be linked in any way, which is far quicker than compiling it again."""
    return build.compile("deployed.cpp", "-c", "-fPIC", *flags)


def link(program: Path, *flags: object, build: Build = GCC_BUILD) -> Path:
    program.parent.mkdir(parents=True, exist_ok=True)
    tool(build.toolchain.compiler, compile_object(build), "-pthread", *flags, "-o", program)
    return program


def link_another_build(program: Path) -> Path:
    return link(program, "-Wl,--build-id=0x" + "ab" * 20)


def build_id(file: Path) -> str:
    return re.search(r"Build ID: (\w+)", tool("readelf", "--notes", "--wide", file))[1]


def id_path(file: Path) -> str:
    """Where a debug folder has the debug info of a file."""
    digits = build_id(file)
    return f".build-id/{digits[:2]}/{digits[2:]}.debug"


def split_off_debug_info(program: Path, debug_file: Path, *, with_link: bool = False) -> Path:
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", program, debug_file)
    tool("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug_file}"] * with_link, program)
    return debug_file


def copy_under(root: Path, file: Path) -> Path:
    copy = root / file.relative_to("/")
    copy.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(file, copy))


def dump_without_warning(target: object, *options: object, **how: object) -> Any:
    result = run("dump", target, "--format", "json", *options, **how)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


def assert_whole(target: object, *options: object, **how: object) -> None:
    """Functions, lines and locals are all there, and nothing is warned of."""
    report = dump_without_warning(target, "--locals", *options, **how)
    assert_stacks(report, STACKS)
    numbers = [
        local["value"]
        for task in report["tasks"]
        for local in task["branches"][0]["frames"][-1]["locals"]
        if local["name"] == "badge"
    ]
    assert sorted(numbers) == ["11", "12", "13"]


def assert_functions_alone(target: object, *options: object) -> str:
    """The right functions are there, with no lines. Returns the warnings."""
    frames = [frame for stack in count_stacks(dump(target, *options)["stacks"]) for frame in stack]
    assert {(frame.function, frame.line) for frame in frames} == {
        (frame.function, None) for stack in marked_stacks(STACKS) for frame in stack
    }
    return run("dump", target, *options).stderr


def refusal(*arguments: object, **options: object) -> str:
    """The cause and the remedy that a command ends with."""
    result = run(*arguments, **options)
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    assert re.match(r"awaitscope: .+\n  \S", result.stderr), result.stderr
    return result.stderr


def newer_libdw(folder: Path) -> Path:
    """A folder with that library and what it needs, and none of the environment's others."""
    libraries = folder / "libraries"
    libraries.mkdir()
    source = require_file(CONDA_ENVIRONMENTS / "elfutils/lib")
    for name in ("libdw.so.1", "libelf.so.1", "libbz2.so.1.0"):
        (libraries / name).symlink_to(source / name)
    return libraries
