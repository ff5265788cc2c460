"""The program's commands inside gdb, on every kind of target, and how the extension is loaded."""

import re
import shutil
import subprocess

import pytest

from awaitscope_cli import AWAITSCOPE, dump, run, text
from gdb_scenes import GCC_DEBUG, PARKED, assert_one_line, untimed
from gdb_session import gdb_program
from marks import assert_stacks
from toolchains import CLANG_BUILD, GCC_BUILD, require_program

pytest_plugins = ["gdb_fixtures"]
EXTENSION = AWAITSCOPE.parent / "gdb"


def task_count(gdb):
    return gdb.json("async dump")["totals"]["tasks"]


@pytest.mark.parametrize("way", ["started", "core", "gdbserver"])
def test_dump_finds_every_task(gdb, dialect_build, way):
    gdb.stop_at("all_parked", dialect_build.compile("debugged.cpp"), "run", "200", way=way)
    assert_stacks(gdb.json("async dump"), {PARKED: 200})


def test_attached(launch_gdb, start, dialect_build):
    subject = start(dialect_build.compile("debugged.cpp"), "hold", "50")
    gdb = launch_gdb()
    gdb(f"attach {subject.pid}")
    assert_stacks(gdb.json("async dump"), {PARKED: 50})
    assert "price" in gdb(f"async task {subject.fact('chosen')}")
    gdb("detach")
    assert subject.still_answers()


@pytest.mark.parametrize("way", ["started", "gdbserver"])
def test_running_tasks_are_on_their_threads_with_breakpoints_inserted(gdb, way):
    gdb("set breakpoint always-inserted on")
    gdb.stop_at("note", GCC_BUILD.compile("debugged.cpp"), way=way)
    gdb("break price", "break note")
    (running,) = [
        task for task in gdb.json("async dump --all")["tasks"] if task["state"] == "running"
    ]
    frames = running["branches"][0]["frames"]
    assert [frame["function"] for frame in frames] == ["note", "price", "Till::checkout", "serve"]
    assert re.search(rf"^\* {running['id']} +running", gdb("async list"), re.MULTILINE)


def test_reports_of_a_core_equal_the_programs(launch_gdb, start, dialect_build):
    program = dialect_build.compile("debugged.cpp")
    subject = start(program, "hold")
    core = subject.gcore()
    gdb = launch_gdb(program, core)
    for command in (
        "dump",
        "dump --full --locals",
        f"dump --task {subject.fact('chosen')}",
        "dump --with price --without pack",
        "tree --all",
        "list",
    ):
        expected = text(*command.split(), core)
        assert untimed(gdb(f"async {command}")) == untimed(expected)
    assert gdb.json("async dump --all")["tasks"] == dump(core, "--all")["tasks"]


def test_a_core_is_read_with_the_files_that_gdb_has(launch_gdb, start, tmp_path):
    home, sysroot = tmp_path / "home", tmp_path / "sys root"
    home.mkdir()
    program = shutil.copy(GCC_BUILD.compile("late_loader.cpp"), home)
    library = shutil.copy(
        GCC_BUILD.compile("debugged.cpp", "-shared", "-fPIC"), home / "library.so"
    )
    core = start(program, str(library), "hold").gcore()
    expected = dump(core)["stacks"]
    moved = sysroot / home.relative_to("/")
    moved.parent.mkdir(parents=True)
    home.rename(moved)
    for folder in ("lib", "lib64", "usr"):
        (sysroot / folder).symlink_to(f"/{folder}")
    gdb = launch_gdb("-iex", f"set sysroot {sysroot}", moved / "late_loader", core)
    assert expected
    assert gdb.json("async dump")["stacks"] == expected


def test_output_to_a_file(gdb, tmp_path):
    gdb.stop_at("all_parked", GCC_BUILD.compile("debugged.cpp"), way="core")
    assert gdb('async dump -o "a report"') == ""
    assert "10 tasks" in (tmp_path / "a report").read_text()
    assert_one_line(gdb("async dump -o stopped.core"), "-o names a file that is being read")
    assert task_count(gdb) == 10


def test_wrong_arguments_get_one_line_and_gdb_lives(gdb):
    assert_one_line(gdb("async dump"), "not being run")
    assert_one_line(gdb("async bt"), "not being run")
    gdb.stop_at("all_parked", GCC_BUILD.compile("debugged.cpp"))
    for arguments, complaint in {
        "dump --frobnicate": "is not an option",
        "dump -x": "is not an option",
        "dump --version": "is not an option",
        "dump 1234": "is not an option",
        "dump --task": "needs a value",
        "dump --task none": "is not a task's id",
        "dump --task 5": "there is no task",
        "dump --format xml": "there is no format",
        "dump --format pprof": "is not text",
        "dump --profile absent.yaml": "absent.yaml",
        "dump -o /nonexistent/report": "cannot write",
        "frobnicate": "Undefined async command",
        "bt": "this thread runs no task",
        "task 5": "names no live task",
        "task nonsense": 'No symbol "nonsense"',
    }.items():
        assert_one_line(gdb(f"async {arguments}"), complaint)
    assert task_count(gdb) == 10


def test_a_program_without_coroutines(gdb):
    gdb.stop_at("main", GCC_BUILD.compile("no_coroutines.cpp"))
    gdb("tbreak write", "continue")
    assert_one_line(gdb("async dump"), "has no coroutines")
    assert gdb("bt") == gdb("bt -no-filters")


def test_no_answer_outlives_a_change(gdb):
    program = GCC_DEBUG.compile("debugged.cpp")
    gdb.stop_at("all_parked", program, "cancel", "12")
    gdb("async task chosen")
    assert gdb.value("basket.apples", "async print") == "7"
    gdb('set var *(int *)&$async_local("basket") = 70')
    assert gdb.value("basket.apples", "async print") == "70"
    assert "apples = 70" in gdb("async dump --locals")

    gdb("tbreak pool::run", "continue")
    assert task_count(gdb) == 11
    assert_one_line(gdb("async bt"), "has ended")
    assert "no live coroutine" in gdb.value("chosen_leaf")

    gdb("tbreak all_parked", "run run 9 </dev/null")
    assert task_count(gdb) == 9
    assert_one_line(gdb("async bt"), "runs no task")
    assert "apples = 7," in gdb.value("chosen_leaf")

    gdb("add-inferior", "inferior 2")
    assert_one_line(gdb("async bt"), "not being run")
    gdb.stop_at("all_parked", CLANG_BUILD.compile("debugged.cpp"), "run", "20")
    assert task_count(gdb) == 20
    gdb("async task chosen", "async up", "inferior 1")
    assert task_count(gdb) == 9
    assert_one_line(gdb("async bt"), "runs no task")


def test_a_new_library_is_noticed(gdb):
    library = GCC_BUILD.compile("debugged.cpp", "-shared", "-fPIC")
    gdb("set breakpoint pending on")
    gdb.stop_at("main", GCC_BUILD.compile("late_loader.cpp"), str(library))
    assert_one_line(gdb("async task 1"), "has no coroutines")
    gdb("bt")
    assert "[async] serve" in gdb("tbreak note", "continue", "bt")
    assert "price" in gdb("async bt")


def test_ctrl_c_interrupts_a_long_report(gdb):
    tasks = 20_000
    gdb.stop_at("all_parked", GCC_BUILD.compile("debugged.cpp"), "run", str(tasks))
    # gdb cannot finish while its output is not read.
    gdb.send("async list")
    list(gdb.lines_until("suspended"))
    gdb.interrupt()
    assert len(list(gdb.lines_until("Quit"))) < tasks / 2
    assert task_count(gdb) == tasks


def test_ctrl_c_interrupts_reading_a_remote_process(gdb, tmp_path):
    gdb.stop_at("all_parked", GCC_BUILD.compile("debugged.cpp"), "run", "5000", way="gdbserver")
    script = tmp_path / "press_ctrl_c.py"
    script.write_text(
        "import os, signal\n"
        "from awaitscope_gdb import inferior\n"
        "read, sizes = inferior.read, []\n"
        "def count(address, size):\n"
        "    sizes.append(size)\n"
        "    if len(sizes) == 3:\n"
        "        os.kill(os.getpid(), signal.SIGINT)\n"
        "    return read(address, size)\n"
        "inferior.read = count\n"
    )
    assert "Quit" in gdb(f"source {script}", "async dump")
    assert int(gdb("python print(len(sizes))")) <= 4
    assert task_count(gdb) == 5000
    assert int(gdb("python print(len(sizes))")) > 10


def test_a_running_program_is_refused(gdb, start):
    subject = start(GCC_BUILD.compile("debugged.cpp"), "hold")
    gdb(f"attach {subject.pid}", "continue &")
    assert_one_line(gdb("async dump"), "is running")
    gdb.send("interrupt")
    list(gdb.lines_until("SIGINT"))
    assert task_count(gdb) == 10
    gdb("detach")


def test_help_and_completion(gdb):
    assert gdb("async dump --help").startswith("Usage: async dump [OPTION...]\n")
    commands = [line.split()[1] for line in gdb("complete async ").splitlines()]
    listed = re.findall(r"^  (\w+)  ", run("--help").stdout, re.MULTILINE)
    own = ["task", "bt", "frame", "up", "down", "locals", "print", "next", "finish", "break"]
    not_in_gdb = {"gdb", "trace", "save", "diff", "serve", "top", "doctor"}
    assert sorted(commands) == sorted({*listed, *own} - not_in_gdb)
    for command in commands:
        assert f"Usage: async {command}" in gdb(f"help async {command}")
    assert "--without=TEXT" in gdb("help async tree")

    gdb.stop_at("all_parked", GCC_DEBUG.compile("debugged.cpp"))
    gdb("async task chosen")
    for typed, completed in {
        "dump --all --pro": "dump --all --profile",
        "tree --format j": "tree --format json",
        "why --format d": "why --format dot",
        "bt chosen_l": "bt chosen_leaf",
        "print 1+bas": "print 1+basket",
        "break all_par": "break all_parked()",
    }.items():
        assert gdb(f"complete async {typed}") == f"async {completed}\n"
    assert gdb("complete async task 0x").count("\n") == 10


def batch(which, *arguments):
    command = [gdb_program(which), "-nx", "-batch", *arguments]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, text=True, check=False, **streams).stdout


@pytest.mark.unsanitized
@pytest.mark.parametrize("which", ["system", "newest"])
def test_a_missing_engine_gets_one_line(which, tmp_path):
    shutil.copytree(EXTENSION / "awaitscope_gdb", tmp_path / "awaitscope_gdb")
    script = shutil.copy(EXTENSION / "awaitscope.py", tmp_path)
    assert batch(which, "-x", script) == ""
    start = ["-x", script, require_program("true"), "-ex", "starti", "-ex", "bt"]
    for command in ("async dump", "async bt", "print $task()"):
        added = batch(which, *start, "-ex", command).removeprefix(batch(which, *start))
        assert_one_line(added, "cannot load", "engine")


@pytest.mark.unsanitized
def test_an_installation_can_be_moved_and_loaded_twice(tmp_path):
    subprocess.run(
        ["cmake", "--install", AWAITSCOPE.parent, "--prefix", tmp_path / "a"], check=True
    )
    moved = (tmp_path / "a").rename(tmp_path / "b c")
    (script,) = moved.glob("**/awaitscope.py")
    require_program("gdb")
    commands = [f"source {script}", "async tree --help", "shell cat /proc/$PPID/maps"]
    arguments = [word for command in commands for word in ("-ex", command)]
    result = run("gdb", "-nx", "-batch", *arguments, program=moved / "bin" / "awaitscope")
    assert result.stderr == ""
    assert "Usage: async tree" in result.stdout
    assert str(script.parents[1] / "libawaitscope.so") in result.stdout


@pytest.mark.unsanitized
def test_the_shared_engine_exports_only_its_api():
    command = ["nm", "--dynamic", "--defined-only", "-j", EXTENSION / "libawaitscope.so"]
    names = subprocess.check_output(command, text=True).split()
    assert "ascope_capture@@AWAITSCOPE_0.1" in names
    assert [name for name in names if not name.startswith("ascope_")] == ["AWAITSCOPE_0.1"]


@pytest.mark.parametrize("way", ["started", "core"])
@pytest.mark.parametrize("command", ["symbol-file {}", "set debug-file-directory {}"])
def test_debug_info_that_only_gdb_was_told_of(gdb, tmp_path, way, command):
    whole = GCC_BUILD.compile("debugged.cpp")
    notes = subprocess.check_output(["readelf", "-n", whole], text=True)
    build_id = re.search(r"Build ID: (\w+)", notes)[1]
    debug_file = tmp_path / "debug" / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    debug_file.parent.mkdir(parents=True)
    subprocess.run(["objcopy", "--only-keep-debug", whole, debug_file], check=True)
    subprocess.run(["objcopy", "--strip-all", whole, tmp_path / "stripped"], check=True)
    told = command.format(debug_file if "symbol" in command else tmp_path / "debug")
    gdb(told, "file stripped", told, "tbreak all_parked", "run </dev/null")
    if way == "core":
        gdb("gcore stopped.core", "kill", "core-file stopped.core")
    assert_stacks(gdb.json("async dump"), {PARKED: 10})
