"""Debug info that is not in the program: in files of its own, or on a server."""

import lzma
import os
import pty
import select
import shutil
import socket

import pytest

from awaitscope_cli import dump, run
from debug_servers import PORT, HeldServer, client_environment, debuginfod
from deployed import (
    assert_functions_alone,
    assert_whole,
    build_id,
    id_path,
    link,
    link_another_build,
    refusal,
    split_off_debug_info,
    tool,
)
from subject_process import PATIENCE_SECONDS
from toolchains import GCC_BUILD, SUBJECTS


@pytest.fixture
def program(tmp_path):
    return link(tmp_path / "bin/depot")


@pytest.mark.parametrize("place", ["depot.debug", ".debug/depot.debug"])
@pytest.mark.parametrize("style", ["sha1", "none"], ids=["by_id", "by_checksum"])
def test_debuglink(start, tmp_path, dialect_build, place, style):
    program = link(tmp_path / "depot", f"-Wl,--build-id={style}", build=dialect_build)
    split_off_debug_info(program, tmp_path / place, with_link=True)
    subject = start(program)
    assert_whole(subject.pid)
    assert_whole(subject.kernel_core())


@pytest.mark.parametrize("layout", ["build_ids", "flat", "paths"])
def test_debug_dir(start, program, tmp_path, layout):
    places = {"build_ids": id_path(program), "flat": "depot.debug", "paths": f".{program}.dbg"}
    folder = tmp_path / "symbols"
    split_off_debug_info(program, folder / places[layout], with_link=layout == "paths")
    subject = start(program)
    assert "no symbols or debug info" in refusal("dump", subject.pid)
    assert_whole(subject.pid, "--debug-dir", tmp_path / "bin", "--debug-dir", folder)
    assert_whole(subject.kernel_core(), "--debug-dir", folder)


def test_build_id_under_a_sysroot(start, program, tmp_path):
    split_off_debug_info(program, tmp_path / "sysroot/usr/lib/debug" / id_path(program))
    assert_whole(start(program).kernel_core(), "--sysroot", tmp_path / "sysroot")


@pytest.mark.parametrize("option", ["--debug-dir", "--sysroot"])
def test_folder_that_is_missing_is_refused(start, program, tmp_path, option):
    assert f"{option} {tmp_path}/typo" in refusal(
        "dump", start(program).pid, option, tmp_path / "typo"
    )


def test_debug_file_of_another_build_is_refused_with_both_ids(start, program, tmp_path):
    debug_file = split_off_debug_info(program, tmp_path / "bin/depot.debug", with_link=True)
    split_off_debug_info(link_another_build(tmp_path / "other"), debug_file)
    message = refusal("dump", start(program).pid)
    assert build_id(program) in message
    assert build_id(debug_file) in message


def test_symbols_alone_give_functions_without_lines(start, tmp_path, dialect_build):
    program = link(tmp_path / "depot", "-Wl,--strip-debug", build=dialect_build)
    assert "no debug info" in assert_functions_alone(start(program).pid)


def test_symbols_alone_link_a_generator_only_to_who_awaits_it(start, tmp_path):
    program = tmp_path / "function_kinds"
    tool("objcopy", "--strip-debug", GCC_BUILD.compile("function_kinds.cpp"), program)
    stacks = dump(start(program, "async_generator").pid)["stacks"]
    assert {tuple(f["function"].partition("::")[2] for f in s["frames"]) for s in stacks} == {
        ("rows",),
        ("between_pulls",),
        ("read_row", "rows", "in_mid_pull"),
    }


def test_symbols_that_are_packed_in_a_stripped_program(start, program, tmp_path):
    tool("objcopy", "--strip-debug", program)
    symbols = split_off_debug_info(program, tmp_path / "symbols")
    (tmp_path / "packed").write_bytes(lzma.compress(symbols.read_bytes()))
    tool("objcopy", f"--add-section=.gnu_debugdata={tmp_path}/packed", program)
    assert_functions_alone(start(program).pid)


def test_debuginfod_gives_debug_info_and_a_missing_program(start, program, tmp_path):
    served = tmp_path / "served"
    split_off_debug_info(program, served / "depot.debug")
    core = start(program).kernel_core()
    shutil.move(program, served / "renamed")
    with debuginfod(served, tmp_path) as client:
        assert "cannot open" in refusal("dump", core, program=client)
        assert_whole(core, program=client, env=client_environment(PORT, tmp_path))


@pytest.fixture
def bare_pid(start, program):
    tool("objcopy", "--strip-debug", program)
    return start(program).pid


def test_no_server_is_asked_for_what_is_at_hand(start, program, tmp_path):
    with HeldServer(tmp_path) as server:
        assert_whole(start(program).pid, env=server.environment)
        assert select.select([server.listener], [], [], 0)[0] == []


@pytest.mark.unsanitized
def test_server_that_stalls_is_given_up(bare_pid, tmp_path):
    with HeldServer(tmp_path, DEBUGINFOD_TIMEOUT="1") as server:
        result = run("dump", bare_pid, env=server.environment)
    assert result.returncode == 0
    assert "debuginfod timed out after 1 s" in result.stderr
    assert "depot::shift" in result.stdout


def test_server_that_is_down_is_named(bare_pid, tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        result = run("dump", bare_pid, env=client_environment(unheard.getsockname()[1], tmp_path))
    assert "cannot ask debuginfod" in result.stderr
    assert "depot::shift" in result.stdout


def test_target_runs_while_a_server_is_asked(start, program, tmp_path):
    tool("objcopy", "--strip-debug", program)
    subject = start(program)
    with HeldServer(tmp_path) as server, server.start("dump", subject.pid, "--stop") as reader:
        assert server.wait_for_request() == f"/buildid/{build_id(program)}/debuginfo"
        assert subject.still_answers()
        assert reader.poll() is None
        server.deny()
        assert "depot::shift" in reader.communicate(timeout=PATIENCE_SECONDS)[0]


@pytest.mark.unsanitized
def test_a_terminal_shows_that_a_server_is_awaited(bare_pid, tmp_path):
    screen, terminal = pty.openpty()
    with (
        HeldServer(tmp_path, TERM="xterm") as server,
        server.start("dump", bare_pid, stderr=terminal) as reader,
    ):
        os.close(terminal)
        server.wait_for_request()
        shown = b""
        while b"asking debuginfod" not in shown:
            shown += os.read(screen, 4096)
        server.deny()
        assert reader.wait(PATIENCE_SECONDS) == 0
    os.close(screen)


def test_program_without_local_symbols_takes_its_debug_files(start, tmp_path):
    program = link(tmp_path / "depot")
    tool("objcopy", "--only-keep-debug", program, tmp_path / "kept")
    tool("strip", "-x", program)
    pid = start(program).pid
    assert "no local symbols" in refusal("dump", pid)
    (tmp_path / "kept").rename(tmp_path / "depot.debug")
    assert_whole(pid, "--debug-dir", tmp_path)


def test_stripped_library_is_named(start, tmp_path):
    library = link(tmp_path / "libdepot.so", "-shared")
    tool("strip", library)
    loader = GCC_BUILD.compile("late_loader.cpp")
    assert f"{library} is stripped" in refusal("dump", start(loader, library).pid)

    # Now the program has a coroutine of its own, which it never calls.
    source = tmp_path / "idle.cpp"
    source.write_text('#include "task_types.h"\nLazy<int> idle() { co_return 0; }\n')
    both = tmp_path / "loader"
    tool(
        "g++-12",
        "-std=c++20",
        "-g",
        f"-I{SUBJECTS}",
        SUBJECTS / "late_loader.cpp",
        source,
        "-o",
        both,
    )
    result = run("dump", start(both, library).pid)
    assert (result.returncode, f"{library} is stripped" in result.stderr) == (0, True)
