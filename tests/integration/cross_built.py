"""`./dev cross` runs these on what it has built: the programs for aarch64, under qemu-user."""

import json
from pathlib import Path

import pytest

from aarch64_programs import CROSS_BUILDS, SYSROOT, EmulatedSubject, emulator
from async_c import output_of
from awaitscope_cli import run
from marks import assert_stacks
from test_backtraces import TASK_DESIGNS
from test_why_cpp import CYCLES, DEADLOCKS, innermost_marks
from toolchains import GCC_BUILD, REPOSITORY

BUILT = REPOSITORY / "build/aarch64"
EXPECTED = {stack: count for stacks in TASK_DESIGNS.values() for stack, count in stacks.items()}


def emulated(program, *arguments):
    qemu, *options = emulator(REPOSITORY / "build/aarch64-sysroot")
    return run(*options, BUILT / program, *arguments, program=Path(qemu))


def report_of(*arguments):
    result = emulated("awaitscope", *arguments, "--format", "json")
    assert result.stderr == ""
    return json.loads(result.stdout)


@pytest.mark.parametrize("build", CROSS_BUILDS, ids=str)
def test_it_dumps_an_aarch64_core(build, tmp_path):
    program = build.compile("task_designs.cpp")
    with EmulatedSubject(program, *TASK_DESIGNS, directory=tmp_path) as subject:
        core = subject.wait_until_ready().kernel_core()
        assert_stacks(report_of("dump", core, *SYSROOT), EXPECTED)


def test_it_dumps_an_x86_64_core(start):
    core = start(GCC_BUILD.compile("task_designs.cpp"), *TASK_DESIGNS).kernel_core()
    assert_stacks(report_of("dump", core), EXPECTED)


def test_it_explains_a_deadlock(tmp_path):
    with EmulatedSubject(
        CROSS_BUILDS[0].compile(DEADLOCKS), "deque", directory=tmp_path
    ) as subject:
        core = subject.wait_until_ready().kernel_core()
        (finding,) = report_of("why", core, *SYSROOT)["findings"]
    assert (finding["certainty"], innermost_marks(DEADLOCKS, finding)) == CYCLES["deque"][:2]


def test_its_dwarfgen_writes_objects_for_aarch64(tmp_path):
    (description, *_) = sorted((REPOSITORY / "examples/dwarfgen").glob("*.yaml"))
    assert emulated("awaitscope-dwarfgen", description, "-o", tmp_path / "frames.o").stderr == ""
    assert "AArch64" in output_of("readelf", "--file-header", tmp_path / "frames.o")
