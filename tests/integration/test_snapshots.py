"""A saved snapshot gives the answers of its target, keeps no secret, and is whole or refused."""

import re
import resource
import shutil
import signal
import stat
import struct
import subprocess
import zlib
from pathlib import Path

import pytest

from async_c import ASYNC_SUBJECTS, GCC_O2
from awaitscope_cli import AWAITSCOPE, dump, run, text, why
from rust_builds import RELEASE
from snapshot_files import join_blocks, seal, split_blocks
from toolchains import GCC_BUILD, REPOSITORY, require_program
from tracing_tools import pprof
from travelling import CONTEXT_SECRET, LINE, LOCAL_SECRET, save

pytestmark = pytest.mark.xdist_group("travelling")

QUESTIONS = [
    *([command] for command in ("dump", "tree", "why", "list", "queues", "parked")),
    *([command, "--format=json", "--full"] for command in ("dump", "tree", "why")),
    ["dump", "--all", "--format=json"],
    ["dump", "--all", "--full"],
    ["tree", "--all"],
    ["dump", "--locals"],
    ["dump", "--history"],
    ["dump", "--with=stock"],
    ["dump", "--without=stock", "--format=json"],
    ["dump", "--format=folded"],
    ["dump", "--format=svg"],
    ["why", "--format=dot"],
]

SUBJECTS = {
    "async_c": lambda folder: (
        GCC_O2.lower(ASYNC_SUBJECTS / "incidents.c", folder),
        "thread_mutex",
        "faulty",
    ),
    "cpp": lambda folder: (GCC_BUILD.compile("incidents/deadlocks.cpp"), "deque"),
    "rust": lambda folder: (RELEASE.compile("incidents"), "lock_cycle", "faulty"),
}


def answer(target, question):
    """All but how the snapshot was got."""
    result = run(*question, target)
    assert result.returncode in (0, 1), result.stderr
    own = r'read in [\d,]+ .s|"read_ms": [\d.]+|"saved": \w+'
    return result.returncode, re.sub(own, "", result.stdout)


@pytest.mark.parametrize("language", SUBJECTS)
def test_the_file_alone_gives_the_answers_of_the_core(start, tmp_path, language):
    built, *arguments = SUBJECTS[language](tmp_path)
    program = shutil.copy2(built, tmp_path / "program")
    core = start(program, *arguments).kernel_core()
    questions = [*QUESTIONS, ["dump", "--task", dump(core, "--all")["tasks"][-1]["id"]]]
    expected = [answer(core, question) for question in questions]
    assert why(core)
    saved = save(core, tmp_path / "saved", "--locals")
    again = save(saved, tmp_path / "again", "--locals")
    Path(program).unlink()
    for question, truth in zip(questions, expected, strict=True):
        assert answer(saved, question) == truth, question
    assert again.read_bytes() == saved.read_bytes()


def test_branches_of_one_task_are_not_called_tasks(start, tmp_path):
    subject = start(RELEASE.compile("incidents"), "buffered_permits", "faulty")
    for target in (subject.pid, save(subject.pid, tmp_path / "saved")):
        headings = re.findall(r"^2 (\w+)", run("why", target).stdout, re.MULTILINE)
        assert headings == ["branches"]


@pytest.fixture
def subject(start, growing):
    return start(growing, "leak")


@pytest.fixture
def saved(subject, tmp_path):
    return save(subject.pid, tmp_path / "saved")


def test_go_reads_the_profile_of_a_file(saved, tmp_path):
    text("dump", saved, "--format", "pprof", "-o", tmp_path / "profile")
    traces = pprof(tmp_path / "profile", "-traces", "-lines")
    assert re.search(rf"20 +left_behind \S*growing.c:{LINE['left-behind']}\n", traces)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ([], set()),
        (["--context"], {CONTEXT_SECRET}),
        (["--locals"], {LOCAL_SECRET, CONTEXT_SECRET}),
    ],
    ids=["default", "context", "locals"],
)
def test_secrets_are_in_the_file_only_on_request(subject, tmp_path, options, kept):
    first = save(subject.pid, tmp_path / "first", "--locals")
    for target in (subject.pid, first):
        path = save(target, tmp_path / "saved", *options)
        content = b"".join(split_blocks(path.read_bytes()))
        assert {s for s in (LOCAL_SECRET, CONTEXT_SECRET) if s.encode() in content} == kept


def test_asking_for_locals_that_were_not_saved_says_so(saved):
    assert "was saved without locals" in run("dump", saved, "--locals").stderr


def test_the_file_is_for_its_owner_alone_whatever_it_replaces(subject, tmp_path):
    path = tmp_path / "saved"
    path.touch(0o666)
    assert run("save", subject.pid, "-o", path, umask=0).returncode == 0
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(subject, saved):
    old, names = saved.read_bytes(), set(saved.parent.iterdir())

    def leave_no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    result = run("save", subject.pid, "-o", saved, preexec_fn=leave_no_room)
    assert (result.returncode, saved.read_bytes(), set(saved.parent.iterdir())) == (2, old, names)
    assert f"cannot write {saved}" in result.stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("call", ["write", "fsync"])
def test_a_kill_while_it_writes_leaves_the_old_file(saved, tmp_path, call):
    old = tmp_path / "old"
    old.write_bytes(b"the old file")
    steps = [f"catch syscall {call}", "run", "continue", "signal SIGKILL"]
    gdb = [require_program("gdb"), "-nx", "-batch", "-readnever", *(f"-ex={s}" for s in steps)]
    command = [*gdb, "--args", AWAITSCOPE, "save", saved, "-o", old]
    assert signal.SIGKILL.name in subprocess.check_output(command, text=True)
    assert old.read_bytes() == b"the old file"
    (draft,) = tmp_path.glob("old.*")
    assert draft.read_bytes() == saved.read_bytes()


def test_it_does_not_replace_its_own_input(saved):
    assert "a name of its own" in run("save", saved, "-o", saved).stderr


def test_no_output_replaces_a_program(start, growing, tmp_path):
    program = Path(shutil.copy(growing, tmp_path))
    pid = start(program, "leak").pid
    for command in [("save", pid), ("dump", pid), ("diff", pid, pid)]:
        result = run(*command, "-o", program)
        assert (result.returncode, "is a program" in result.stderr) == (2, True)
        assert program.read_bytes() == growing.read_bytes()


def test_a_pipe_is_not_called_a_bad_file():
    assert "is a pipe" in run("dump", "/dev/stdin", input="").stderr


def refusal(path, content):
    path.write_bytes(content)
    result = run("dump", path)
    assert (result.returncode, result.stdout) == (2, "")
    return result.stderr


def test_a_file_that_is_not_whole_is_refused_with_the_reason(saved):
    whole = saved.read_bytes()
    for size in (1, 8, 23, 24, len(whole) // 2, len(whole) - 1):
        assert "truncated" in refusal(saved, whole[:size])
    for place in (8, 24, 30, len(whole) // 2, len(whole) - 1):
        flipped = whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]
        assert "its checksum does not match" in refusal(saved, flipped)
    assert "longer than its header says" in refusal(saved, whole + b"\n")
    assert "line ends" in refusal(saved, whole.replace(b"\n", b"\r\n"))
    assert "version 2, newer than version 1" in refusal(saved, seal(whole[24:], version=2))


def test_the_header_is_as_documented(saved):
    whole = saved.read_bytes()
    expected = (b"\x89ASCOPE\n", zlib.crc32(whole[12:]), 1, len(whole))
    assert struct.unpack_from("<8sIIQ", whole) == expected


def test_what_a_later_release_adds_is_passed_over_and_what_an_earlier_lacked_is_unknown(saved):
    expected = dump(saved, "--all")
    directory, root, *rest = split_blocks(saved.read_bytes())
    # To a reader, a column under another name is one that it lacks and one that it does not know.
    directory = directory.replace(b"\0taken_at_ms\0", b"\0a_later_member\0")
    directory += b"a_later_table\0" + struct.pack("<I", 1) + b"column\0\0"
    saved.write_bytes(join_blocks([directory, root, *rest, bytes(9)]))
    assert expected["target"]["taken_at_ms"]
    expected["target"]["taken_at_ms"] = None
    assert dump(saved, "--all") == expected


def test_every_member_of_a_snapshot_has_a_column():
    headers = REPOSITORY / "engine/include/awaitscope"
    source = "".join((headers / name).read_text() for name in ("snapshot.h", "finding.h"))
    bodies = dict(
        re.findall(r"^struct (\w+) \{(.*?)^\};", re.sub("///.*", "", source), re.M | re.S)
    )
    schema = (REPOSITORY / "engine/saved/schema.c").read_text()
    tables = dict(re.findall(r"#define ROW struct (\w+)(.*?)#undef ROW", schema, re.S))
    inner = {"ascope_span", "ascope_frame_tree", "ascope_crash", "ascope_capture_options"}
    assert set(bodies) - inner <= set(tables)
    for name in set(bodies) - inner:
        members = set(re.findall(r"(\w+);", bodies[name]))
        assert members <= set(re.findall(r"\w+", tables[name])), name
