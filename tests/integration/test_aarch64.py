"""Cores of aarch64 programs give what the same programs give on x86-64.

Compiling is what takes the time, so most subjects meet one of the two compilers.
"""

import contextlib
import functools
import json
import re
import shlex
from collections import Counter
from pathlib import Path

import pytest

import test_lifetimes
import test_locals
import test_lowering_tasks
import test_why
import test_why_cpp
from aarch64_programs import (
    CROSS_BUILDS,
    CROSS_CLANG_BUILD,
    CROSS_GCC_BUILD,
    SYSROOT,
    EmulatedSubject,
    emulator,
)
from async_c import ASYNC_SUBJECTS, Configuration, drive, output_of
from awaitscope_cli import BUILT, dump, run, why
from line_accuracy import score_build
from marks import assert_stacks, count_stacks, is_coroutine, marked_stack, marked_stacks, places
from test_backtraces import SUBJECTS
from test_generated_programs import assert_accurate, assert_nothing_is_wrong
from test_running_tasks import kinds, own_frames, running_stack
from toolchains import REPOSITORY, require_program

CROSS_C = "aarch64-linux-gnu-gcc-12"
ASYNC_GCC = Configuration("gcc", CROSS_C, ("-O2", "-g"))
ASYNC_CLANG = Configuration("clang", "clang-19", ("--target=aarch64-linux-gnu", "-O2", "-g"))
# Of the libraries' headers, only those that are the same everywhere are taken from here.
HOST_HEADERS = ("-idirafter", "/usr/include/x86_64-linux-gnu")

each_compiler = pytest.mark.parametrize("build", CROSS_BUILDS, ids=str)


@pytest.fixture
def stopped(tmp_path):
    """Runs a subject until it is ready, and gives it with the arguments that name its core."""
    with contextlib.ExitStack() as subjects:

        def run_and_stop(*command):
            subject = subjects.enter_context(EmulatedSubject(*command, directory=tmp_path))
            return subject, (subject.wait_until_ready().kernel_core(), *SYSROOT)

        yield run_and_stop


@pytest.mark.parametrize(
    ("build", "source"),
    [
        (CROSS_GCC_BUILD, "task_designs"),
        (CROSS_GCC_BUILD, "relatives"),
        (CROSS_CLANG_BUILD, "function_kinds"),
        (CROSS_CLANG_BUILD, "optimizer_tricks"),
    ],
    ids=str,
)
def test_lines_and_links_are_those_of_the_marks(stopped, build, source):
    scenarios = SUBJECTS[source]
    _, core = stopped(build.compile(f"{source}.cpp"), *scenarios)
    expected = {stack: count for stacks in scenarios.values() for stack, count in stacks.items()}
    assert_stacks(dump(*core), expected)


@each_compiler
def test_a_generated_program_has_true_lines(build):
    assert_accurate(score_build(build, [2]))
    assert_nothing_is_wrong(score_build(build, [2], with_source=False))


def test_destroyed_frames_are_not_listed(stopped):
    subject, core = stopped(CROSS_CLANG_BUILD.compile("lifetimes.cpp"), "destroyed")
    report = dump(*core, "--all")
    test_lifetimes.assert_survivors_are_listed(report, subject)
    test_lifetimes.assert_only_survivors_are_listed(report, subject)


def test_locals_are_true_or_dropped(stopped):
    _, core = stopped(CROSS_CLANG_BUILD.compile("locals.cpp"))
    frames = [task["branches"][0]["frames"][0] for task in dump(*core, "--locals")["tasks"]]
    shown = {f["function"]: {own["name"]: own["value"] for own in f["locals"]} for f in frames}
    assert shown["scalars"].items() >= test_locals.VALUES["scalars"].items()
    assert (shown["parameters"]["fixed"], shown["parameters"]["plain"]) == ("7", "8")
    assert shown["parameters"]["bumped"] in ("21", test_locals.DROPPED)


@each_compiler
def test_a_running_task_has_its_native_frames_and_its_callers(stopped, build):
    subject, core = stopped(build.compile("running.cpp"), "blocked")
    report = dump(*core, "--all")
    frames = own_frames(running_stack(report)["frames"])
    assert places(frames) == marked_stack("block < blocked::leaf < blocked::middle < blocked::root")
    assert kinds(frames) == ["native", "running", "await", "await"]
    assert [task["thread"] for task in report["tasks"]] == [int(subject.fact("runner"))]


@each_compiler
def test_the_running_task_is_told_from_its_parked_twins(stopped, build):
    subject, core = stopped(build.compile("running.cpp"), "one_of_many")
    report = dump(*core, "--all")
    assert count_stacks(report["stacks"], keep=is_coroutine) == marked_stacks(
        {
            "one_of_many::leaf@twin-waits < one_of_many::root": 49,
            "one_of_many::leaf@twin-runs < one_of_many::root": 1,
        }
    )
    running = [task["id"] for task in report["tasks"] if task["state"] == "running"]
    assert running == [subject.fact("chosen")]


@each_compiler
@pytest.mark.parametrize("name", ["intrusive", "read_twice", "thread_mutex"])
def test_a_cycle_is_named_with_its_holders_and_its_twin_is_not(stopped, build, name):
    program = build.compile(test_why_cpp.DEADLOCKS)
    (finding,) = why(*stopped(program, name)[1])
    marks = test_why_cpp.lines_marked_in(test_why_cpp.DEADLOCKS)
    assert (
        finding["certainty"],
        test_why_cpp.innermost_marks(test_why_cpp.DEADLOCKS, finding),
        {marks[hold["site"]["line"]] for party in finding["parties"] for hold in party["holds"]},
        finding["tasks_behind"],
    ) == test_why_cpp.CYCLES[name]
    assert why(*stopped(program, f"{name}_twin")[1]) == []


def test_missing_libraries_are_named_and_lines_are_still_true(stopped):
    _, (core, *_) = stopped(CROSS_GCC_BUILD.compile("task_designs.cpp"), "lazy")
    result = run("dump", core, "--format", "json")
    assert "libc.so.6" in result.stderr
    assert "--sysroot" in result.stderr
    stacks = json.loads(result.stdout)["stacks"]
    assert count_stacks(stacks) == marked_stacks(SUBJECTS["task_designs"]["lazy"])


def test_another_program_is_refused(stopped):
    _, core = stopped(CROSS_GCC_BUILD.compile("task_designs.cpp"), "lazy")
    result = run("dump", *core, "--exe", CROSS_GCC_BUILD.compile("relatives.cpp"))
    assert result.returncode == 2
    assert "another build" in result.stderr


@pytest.fixture(scope="module")
def lower(tmp_path_factory):
    """Builds async C, with an executor for aarch64."""
    folder = tmp_path_factory.mktemp("aarch64")
    options = ["-O1", "-g", "-D_GNU_SOURCE", *HOST_HEADERS]
    objects = []
    for library in (REPOSITORY / "runtime-hooks", REPOSITORY / "runtime-hooks/executor"):
        whole = folder / f"{library.name}.c"
        whole.write_text("".join(f'#include "{file}"\n' for file in sorted(library.glob("*.c"))))
        options.append(f"-I{library}/include")
        objects.append(whole.with_suffix(".o"))
        output_of(require_program(CROSS_C), *options, "-c", whole, "-o", objects[-1])
    return functools.cache(
        lambda configuration, name: configuration.lower(ASYNC_SUBJECTS / name, folder, *objects)
    )


@pytest.mark.unsanitized
@pytest.mark.xdist_group("aarch64_executor")
class TestAsyncC:
    def test_tasks_generators_and_operations_work(self, lower):
        assert output_of(*emulator(), lower(ASYNC_GCC, "tasks.c")) == "passed\n"

    def test_a_dump_has_the_marked_lines_and_the_locals(self, lower, stopped):
        report = dump(*stopped(lower(ASYNC_GCC, "parked.c"))[1], "--locals")
        branches = [branch["frames"] for task in report["tasks"] for branch in task["branches"]]
        stacks = [tuple((f["function"], f["line"]) for f in frames) for frames in branches]
        for stack in ("in_macro < recursive@recursion-ends < chooses", "stream < consumes"):
            assert Counter(stacks)[test_lowering_tasks.marked(stack)] == 1
        _, frame = branches[stacks.index(test_lowering_tasks.marked("in_macro < with_locals"))]
        shown = {local["name"]: local["value"] for local in frame["locals"]}
        assert (shown["sku"], shown["order"]) == ("1207", '{sku = 1207, note = "rush"}')

    @pytest.mark.parametrize("shape", ["lock_cycle", "thread_mutex", "futurelock", "blocks"])
    def test_an_incident_is_explained(self, lower, stopped, shape):
        findings = why(*stopped(lower(ASYNC_CLANG, "incidents.c"), shape, "faulty")[1])
        assert [test_why.digest(finding) for finding in findings] == [test_why.SHAPES[shape]]

    def test_a_link_without_the_targets_executor_gets_the_remedy(self, tmp_path):
        source = REPOSITORY / "examples/async_c/hello.c"
        result = drive(*ASYNC_GCC.options(), source, "-o", tmp_path / "hello")
        assert result.returncode == 1
        assert "name the target's libawaitscope-executor.a" in result.stderr


@pytest.mark.unsanitized
def test_what_depends_on_the_processor_compiles_for_aarch64():
    """`./dev cross` builds it all, but must first fetch the libraries."""
    signs = re.compile(
        r"__x86_64__|__aarch64__|target_clones|VECTORIZED|\bSYS_\w+|\basm\b"
        r"|<(asm/.*|.*intrin|sys/user|sys/procfs|sys/ptrace)\.h>"
    )
    checked = 0
    for entry in json.loads((BUILT / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        is_product = source.is_relative_to(REPOSITORY) and not any(
            source.is_relative_to(REPOSITORY / folder) for folder in ("tests", "probes", "build")
        )
        if is_product and signs.search(source.read_text()):
            words = shlex.split(entry["command"])
            options = words[1 : words.index("-o")]
            command = [require_program(CROSS_C), *options, *HOST_HEADERS, "-O0", "-g0", "-fno-lto"]
            output_of(*command, "-c", source, "-o", "/dev/null")
            checked += 1
    assert checked > 5
