"""Processes as servers really run: confined, upgraded underneath, crowded, stopped and dying."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from awaitscope_cli import AWAITSCOPE, dump
from debug_servers import HeldServer
from deployed import (
    STACKS,
    assert_whole,
    id_path,
    link,
    link_another_build,
    refusal,
    split_off_debug_info,
    tool,
)
from marks import assert_stacks
from ordinary_user import IS_ROOT, NOBODY, as_user
from subject_process import PATIENCE_SECONDS, thread_state, wait_until, wait_until_asleep
from toolchains import GCC_BUILD, Unavailable, require_program

both_ways = pytest.mark.parametrize("options", [(), ("--stop",)], ids=["live", "stopped"])


@pytest.fixture
def program(tmp_path):
    return link(tmp_path / "bin/depot")


@pytest.fixture
def confine(start):
    """Starts a command in namespaces of its own, and returns its id in ours."""

    def confined(*command):
        unshare = [Path(require_program("unshare")), "--mount", "--pid", "--kill-child"]
        unshare += ["--map-root-user"] * (not IS_ROOT)
        if subprocess.run([*unshare, "true"], check=False).returncode:
            raise Unavailable("no namespace may be made here")
        outer = start(*unshare, *command).pid
        pid = int(Path(f"/proc/{outer}/task/{outer}/children").read_text())
        wait_until_asleep(pid)
        return pid

    return confined


@both_ways
def test_container_has_its_own_program_and_debug_file(confine, tmp_path, options):
    """At the same path, we have another build."""
    image, home = tmp_path / "image", tmp_path / "home"
    split_off_debug_info(link(image / "depot"), image / ".debug/depot.debug", with_link=True)
    link_another_build(home / "depot")
    pid = confine("sh", "-ec", 'mount --bind "$0" "$1"; exec "$1/depot"', image, home)
    assert_whole(pid, *options)


def test_changed_root_has_its_own_debug_packages(confine, tmp_path):
    root = tmp_path / "root"
    program = link(root / "bin/depot", "-static")
    split_off_debug_info(program, root / "usr/lib/debug" / id_path(program))
    assert_whole(confine("unshare", f"--root={root}", "/bin/depot"))


def upgrade(file, change):
    file.unlink()
    if change == "replaced":
        link(file, "-shared", "-Wl,--build-id=md5")


@pytest.mark.parametrize("change", ["deleted", "replaced"])
def test_program_that_has_changed_since_the_start(start, program, change):
    pid = start(program).pid
    upgrade(program, change)
    assert_whole(pid)


@pytest.mark.parametrize("change", ["deleted", "replaced"])
def test_library_that_has_changed_since_the_start(start, tmp_path, change):
    if not IS_ROOT:
        raise Unavailable("only root can open a library that has been deleted")
    library = link(tmp_path / "libdepot.so", "-shared")
    pid = start(GCC_BUILD.compile("late_loader.cpp"), library).pid
    upgrade(library, change)
    assert_whole(pid)


@pytest.fixture
def public_folder():
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture
def start_as_user(start):
    become = [Path(require_program("setpriv")), f"--reuid={NOBODY}", f"--regid={NOBODY}"]
    return lambda *command: start(*[*become, "--clear-groups"] * IS_ROOT, *command)


# LeakSanitizer cannot work in a process that has changed its user.
@pytest.mark.unsanitized
@both_ways
def test_ordinary_user_reads_their_own_process(start_as_user, public_folder, options):
    program = link(public_folder / "depot")
    pid = start_as_user(program).pid
    assert_whole(pid, *options, **as_user())
    program.unlink()
    assert_whole(pid, *options, **as_user())


@pytest.mark.unsanitized
def test_ordinary_user_is_told_of_a_replaced_library(start_as_user, public_folder):
    loader = Path(shutil.copy(GCC_BUILD.compile("late_loader.cpp"), public_folder))
    library = link(public_folder / "libdepot.so", "-shared")
    pid = start_as_user(loader, library).pid
    kept = public_folder / "kept"
    kept.mkdir()
    shutil.copy(library, kept)
    upgrade(library, "replaced")
    message = refusal("dump", pid, **as_user())
    assert f"another build of {library}" in message
    assert "--debug-dir" in message
    assert_whole(pid, "--debug-dir", kept, **as_user())


@pytest.mark.unsanitized
def test_another_users_process_is_refused_with_its_owner(start, program):
    if not IS_ROOT:
        raise Unavailable("only root can be two users")
    assert "belongs to user 0" in refusal("dump", start(program).pid, **as_user())


@both_ways
def test_a_thousand_threads(start, program, options):
    subject = start(program, "many_threads")
    report = dump(subject.pid, "--full", *options)
    assert_stacks(report, STACKS)
    assert sorted(thread["id"] for thread in report["threads"]) == sorted(subject.threads())
    assert len(report["threads"]) == 1001
    assert subject.still_answers()


def test_thread_id_stands_for_its_process(start, program):
    subject = start(program, "many_threads")
    report = dump(next(thread for thread in subject.threads() if thread != subject.pid))
    assert report["target"]["pid"] == subject.pid
    assert_stacks(report, STACKS)


@both_ways
def test_stopped_process_stays_stopped(start, program, options):
    subject = start(program)
    os.kill(subject.pid, signal.SIGSTOP)
    wait_until(lambda: thread_state(subject.pid) == "T", "the subject stops")
    assert_whole(subject.pid, *options)
    wait_until(lambda: thread_state(subject.pid) == "T", "the subject is stopped again")
    os.kill(subject.pid, signal.SIGCONT)
    assert subject.still_answers()


def test_process_that_a_debugger_holds(start, program):
    subject = start(program)
    command = [require_program("gdb"), "-nx", "-q", "-readnever", "-p", str(subject.pid)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as gdb:
        wait_until(lambda: thread_state(subject.pid) == "t", "gdb has attached")
        assert_whole(subject.pid)
        assert f"process {gdb.pid} traces it" in refusal("dump", subject.pid, "--stop")
    assert subject.still_answers()


@pytest.mark.parametrize("event", [signal.SIGKILL, signal.SIGUSR1], ids=["exit", "exec"])
def test_process_that_ends_during_the_capture(start, program, event):
    """The capture waits halfway, for a server's answer about the debug info."""
    tool("objcopy", "--strip-debug", program)
    pid = start(program, "replaceable").pid

    def is_gone():
        return thread_state(pid) == "Z" or "(cat)" in Path(f"/proc/{pid}/stat").read_text()

    with HeldServer(program.parent) as server, server.start("dump", pid) as reader:
        server.wait_for_request()
        os.kill(pid, event)
        wait_until(is_gone, "the subject is gone")
        server.deny()
        output, message = reader.communicate(timeout=PATIENCE_SECONDS)
    assert (reader.returncode, output) == (2, "")
    assert "exited" in message


def test_process_that_has_exited_and_is_not_reaped(start, program):
    pid = start(program).pid
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: thread_state(pid) == "Z", "the subject has exited")
    assert "exited" in refusal("dump", pid)


@both_ways
def test_a_hundred_untouched_gigabytes(start, program, options):
    pid = start(program, "100GB").pid

    def page_tables():
        return Path(f"/proc/{pid}/status").read_text().partition("VmPTE:")[2].split()[0]

    before = page_tables()
    assert_whole(pid, *options)
    assert page_tables() == before


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("limit", "usage"),
    [
        ("memory.max", "memory.current"),
        ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes"),
    ],
    ids=["version_2", "version_1"],
)
def test_stop_takes_no_more_than_the_control_group_has_left(start, program, limit, usage):
    if not IS_ROOT:
        raise Unavailable("only root may both mount and read another namespace's process")
    script = (
        "mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir memory; "
        f'echo {1 << 30} >{limit}; echo $2 >{usage}; exec "$0" dump "$1" --stop'
    )
    command = [require_program("unshare"), "--mount", "sh", "-ec", script, AWAITSCOPE]
    command.append(str(start(program).pid))
    roomy, full = (
        subprocess.run([*command, str(used)], capture_output=True, text=True, check=False)
        for used in (1 << 29, (1 << 30) - 4096)
    )
    assert (roomy.returncode, full.returncode) == (0, 2)
    assert "more than can be spared" in full.stderr
