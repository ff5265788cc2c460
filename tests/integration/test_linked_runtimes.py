"""A runtime is read the same however it is linked, and in whichever pid namespace it runs."""

import subprocess
from pathlib import Path

import pytest

from awaitscope_cli import dump
from described_programs import HOOKS_FLAGS, frames_object, outline
from subject_process import wait_until_asleep
from toolchains import SUBJECTS, Unavailable, require_program

SOURCES = SUBJECTS / "linked"
LINKERS = {"bfd": (), "lld": ("-Wl,--icf=all",), "mold": ("-Wl,--icf=all",)}
# Flags for the program, and whether the runtime is a shared library.
FORMS = {
    "pie": ((), False),
    "static": (("-static",), False),
    "library": ((), True),
    "library_without_pie": (("-fno-pie", "-no-pie"), True),
}


def link(folder, linker="bfd", form="pie"):
    require_program(f"ld.{linker}")
    include, hooks = HOOKS_FLAGS
    flags, is_shared = FORMS[form]
    command = [require_program("gcc-12"), "-O2", "-g", "-ffunction-sections", include]
    command += [f"-fuse-ld={linker}", "-Wl,--gc-sections", *LINKERS[linker]]
    runtime = [SOURCES / "coroutines.c", frames_object(SOURCES / "coroutines.frames.yaml"), hooks]
    if is_shared:
        subprocess.run(
            [*command, "-shared", "-fPIC", *runtime, "-o", folder / "lib.so"], check=True
        )
        runtime = [folder / "lib.so"]
    subprocess.run(
        [*command, *flags, SOURCES / "main.c", *runtime, "-o", folder / "main"], check=True
    )
    return folder / "main"


def own_frames(task):
    """Those from the call of hold_still() outwards."""
    (branch,) = task["branches"]
    assert not branch["incomplete"]
    return outline(branch).rpartition("hold_still:")[2].partition(" < ")[2] or outline(branch)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("linker", LINKERS)
def test_every_way_of_linking_gives_the_same_stacks(start, tmp_path, linker, form):
    subject = start(link(tmp_path, linker, form))
    for target in (lambda: subject.pid, subject.kernel_core):
        stacks = [own_frames(task) for task in dump(target(), "--all")["tasks"]]
        # The running task's resume function only jumps to its body.
        assert stacks == ["wrapped:110", "split:210", "wrapped:102"]


def test_a_function_that_gcc_has_split_is_one_frame(start, tmp_path):
    subject = start(link(tmp_path), "split")
    report = dump(subject.pid, "--task", "3", "--full")
    assert own_frames(report["tasks"][0]) == "split:204"
    assert outline(report["threads"][0]).count("split") == 1


@pytest.mark.parametrize("options", [(), ("--stop",)], ids=["live", "stopped"])
def test_threads_of_another_pid_namespace_go_by_our_ids(start, tmp_path, options):
    unshare = [Path(require_program("unshare")), "--map-root-user", "--pid", "--kill-child"]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        raise Unavailable("no pid namespace may be made here")
    outer = start(*unshare, link(tmp_path)).pid
    pid = int(Path(f"/proc/{outer}/task/{outer}/children").read_text())
    wait_until_asleep(pid)
    report = dump(pid, "--all", *options)
    task = report["tasks"][-1]
    assert (task["state"], task["thread"], own_frames(task)) == ("running", pid, "wrapped:102")
    assert report["resources"][0]["holders"][0]["thread"] == pid
