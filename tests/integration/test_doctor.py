"""doctor says what works and what does not, and gives a remedy for each lack."""

import json
import os
from pathlib import Path

import pytest

from async_c import ASYNC_SUBJECTS, GCC_O2
from awaitscope_cli import run
from deployed import link, split_off_debug_info, tool
from ordinary_user import as_user
from rust_builds import RELEASE
from toolchains import GCC_BUILD


def examine(*arguments, **options):
    """The checks by their subjects. The exit status must bear them out."""
    result = run("doctor", "--format", "json", *arguments, **options)
    checks = json.loads(result.stdout)["checks"]
    assert result.returncode == 2 * any(check["verdict"] == "failed" for check in checks)
    for check in checks:
        assert bool(check["remedy"]) == (check["verdict"] != "ok"), check
    return {check["subject"]: check for check in checks}


@pytest.fixture
def without_gdb(tmp_path):
    """Starting gdb takes most of the time of a check-up."""
    return {"env": {**os.environ, "PATH": str(tmp_path / "no programs")}}


# gdb cannot load a sanitized engine: the runtime of AddressSanitizer must be the first library.
@pytest.mark.unsanitized
def test_machine_alone():
    checks = examine()
    assert {"permissions", "reading memory", "busy threads", "trace", "gdb"} <= checks.keys()
    version = tool("gdb", "-nx", "-batch", "-ex", "python print(gdb.VERSION)").strip()
    assert checks["gdb"]["verdict"] == "ok"
    assert checks["gdb"]["result"].startswith(f"{version} has Python 3")


def test_text_has_every_check_and_remedy(without_gdb):
    text = run("doctor", **without_gdb).stdout
    for check in examine(**without_gdb).values():
        assert f"{check['subject']}: {check['result']}\n" in text
        assert (check["remedy"] or "") in text


def test_gdb_that_is_missing_or_has_no_python(tmp_path, without_gdb):
    assert "install gdb" in examine(**without_gdb)["gdb"]["remedy"]
    gdb = Path(without_gdb["env"]["PATH"], "gdb")
    gdb.parent.mkdir()
    gdb.write_text("#!/bin/sh\necho 'Python scripting is not supported in this copy of GDB.' >&2\n")
    gdb.chmod(0o755)
    assert "no working Python" in examine(**without_gdb)["gdb"]["result"]


# LeakSanitizer cannot work in a process that has changed its user.
@pytest.mark.unsanitized
def test_ordinary_user_is_told_what_to_grant(start, without_gdb):
    subject = start(GCC_BUILD.compile("sensitive.cpp"), "undumpable")
    checks = examine(subject.pid, **as_user(), **without_gdb)
    assert (checks["permissions"]["verdict"], checks["trace"]["verdict"]) == ("limited", "limited")
    assert checks["access"]["verdict"] == "failed"
    assert "CAP_SYS_PTRACE" in checks["access"]["remedy"]


def test_each_module_has_its_debug_info_and_runtimes(start, tmp_path, capture, without_gdb):
    library = link(tmp_path / "libdepot.so", "-shared")
    debug_file = split_off_debug_info(library, tmp_path / "libdepot.debug", with_link=True)
    loader = GCC_BUILD.compile("late_loader.cpp")
    checks = examine(capture(start(loader, library)), **without_gdb)
    assert checks[str(loader)]["result"] == "debug info"
    assert checks[str(library)]["result"] == (
        f"debug info in {debug_file}; 3 C++ coroutines from GCC"
    )
    assert checks["tasks"]["result"] == "3 were read"


@pytest.mark.parametrize(
    ("strip", "result", "verdict"),
    [
        ("--strip-debug", "symbols, but no debug info", "ok"),
        ("--strip-all", "no symbols", "failed"),
    ],
)
def test_stripped_program(start, tmp_path, without_gdb, strip, result, verdict):
    program = link(tmp_path / "de\x1b[2Jpot", f"-Wl,{strip}")
    pid = start(program).pid
    checks = examine(pid, **without_gdb)
    assert checks[str(program)]["verdict"] == "limited"
    assert checks[str(program)]["result"].startswith(result)
    assert checks["tasks"]["verdict"] == verdict
    assert "\x1b" not in run("doctor", pid, **without_gdb).stdout


@pytest.mark.unsanitized
def test_other_runtimes_are_recognized(start, tmp_path, without_gdb):
    shop, parked = RELEASE.compile(), GCC_O2.lower(ASYNC_SUBJECTS / "parked.c", tmp_path)
    for command, expected in [((shop, "sessions"), "Rust, tokio"), ((parked,), "hooks")]:
        assert expected in examine(start(*command).pid, **without_gdb)[str(command[0])]["result"]


def test_file_that_is_no_target(tmp_path, without_gdb):
    (tmp_path / "notes").write_text("not a core\n" * 10)
    assert examine(tmp_path / "notes", **without_gdb)["access"]["verdict"] == "failed"
