"""Each reason why a dump cannot be made has its own message, with a remedy."""

import shutil
from pathlib import Path

import pytest

from awaitscope_cli import dump, run
from ordinary_user import as_user
from toolchains import GCC_BUILD


def assert_refused(result, cause):
    assert (result.returncode, result.stdout) == (2, "")
    message, remedy, *_ = result.stderr.splitlines()
    assert message.startswith("awaitscope: ")
    assert cause in message
    assert remedy.startswith("  ")
    assert remedy.strip()


def test_no_such_process():
    # Process ids stay below this limit.
    pid = int(Path("/proc/sys/kernel/pid_max").read_text())
    assert_refused(run("dump", pid), "no process")


# LeakSanitizer cannot work in a process that has changed its user.
@pytest.mark.unsanitized
def test_no_permission(start):
    # Only root can read an undumpable process, so root has to become someone else.
    subject = start(GCC_BUILD.compile("sensitive.cpp"), "undumpable")
    assert_refused(run("dump", subject.pid, **as_user()), "cannot read process")


@pytest.mark.parametrize("content", [b"", b"just some text\n" * 20, b"\x7fELF"], ids=len)
def test_file_that_is_not_a_core(tmp_path, content):
    file = tmp_path / "core"
    file.write_bytes(content)
    assert_refused(run("dump", file), "not a core")


def test_program_is_not_a_core():
    assert_refused(run("dump", GCC_BUILD.compile("no_coroutines.cpp")), "not a core")


def test_missing_file_is_named(tmp_path):
    assert_refused(run("dump", tmp_path / "absent"), "absent")


def test_core_whose_program_is_gone_asks_for_exe(start, tmp_path):
    program = tmp_path / "vanishing"
    shutil.copy(GCC_BUILD.compile("task_designs.cpp"), program)
    core = start(program, "lazy").kernel_core()
    program.unlink()
    result = run("dump", core)
    assert_refused(result, "vanishing")
    assert "--exe" in result.stderr


def test_exe_from_another_build_is_refused(start):
    core = start(GCC_BUILD.compile("task_designs.cpp"), "lazy").kernel_core()
    assert_refused(run("dump", core, "--exe", GCC_BUILD.compile("relatives.cpp")), "another build")


def test_stripped_program(start, dialect_build, capture):
    subject = start(dialect_build.compile("task_designs.cpp", "-g0", "-s"), "eager")
    assert_refused(run("dump", capture(subject)), "no symbols or debug info")


def test_symbols_without_debug_info_give_functions_and_a_warning(start, dialect_build):
    subject = start(dialect_build.compile("task_designs.cpp", "-g0"), "detached")
    frames = [frame for stack in dump(subject.pid)["stacks"] for frame in stack["frames"]]
    assert {(frame["function"], frame["line"]) for frame in frames} == {
        ("detached::alone", None),
        ("detached::spawner", None),
    }
    warning = run("dump", subject.pid).stderr
    assert "no debug info" in warning
    assert "-g" in warning


def test_program_without_coroutines(start, capture):
    subject = start(GCC_BUILD.compile("no_coroutines.cpp"))
    assert_refused(run("dump", capture(subject)), "no coroutines")


def test_program_whose_coroutines_are_not_alive_is_no_error(start, dialect_build, capture):
    report = dump(capture(start(dialect_build.compile("task_designs.cpp"))))
    assert (report["totals"]["tasks"], report["stacks"]) == (0, [])


@pytest.mark.parametrize(
    "arguments",
    [[], ["dump"], ["frobnicate"], ["dump", "--frobnicate"], ["dump", "absent", "--format", "xml"]],
    ids=" ".join,
)
def test_bad_usage(arguments):
    result = run(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert "awaitscope" in result.stderr
