"""The tables are whole at every instruction, and the hooks are safe wherever a runtime is."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from awaitscope_cli import dump, run
from described_programs import HOOKS, SHARED_HOOKS, described_subject, outline
from schemas import validate

BOTH, INNER = "leaf:110 < tale::middle:220", "leaf:None < tale::middle:220"
RUNNING = {"1.state": "running", "1.stack": "tale::middle:None", "1.queue": None, "1.waits": []}
WAITING = {"1.state": "waiting", "1.stack": BOTH}
ANY = {"1.waits": [("read", 3), ("event", "gate")], "1.waits_for": "any"}


def new_task(number, stack, context, spawner):
    members = {"state": "suspended", "stack": stack, "context": context, "spawner": spawner}
    members |= {"name": None, "queue": None, "waits": [], "waits_for": "any", "woken": False}
    return {f"{number}.{name}": value for name, value in members.items()}


# What each step of stepped_hooks.cpp changes. An ellipsis removes a member.
STEPS = {
    "start": {"queues": set(), "holders": []},
    "spawn": new_task(1, BOTH, {}, None),
    "name": {"1.name": "first"},
    "rename": {"1.name": "second"},
    "context": {"1.context": {"user": "ann"}},
    "more-context": {"1.context": {"user": "ann", "request": "7"}},
    "queue": {"queues": {"global"}},
    "other-queue": {"queues": {"global", "local"}},
    "enqueue": {"1.state": "ready", "1.queue": ("global", 1)},
    "steal": {"1.queue": ("local", 1)},
    "run": RUNNING,
    "resume": {"1.stack": INNER},
    "spawn-child": new_task(2, "leaf:110", {"user": "ann", "request": "7"}, "1"),
    "change-context": {"1.context": {"user": "bob", "request": "7"}},
    "enqueue-child": {"2.state": "ready", "2.queue": ("local", 1)},
    "yield": {
        "1.state": "ready",
        "1.stack": BOTH,
        "1.queue": ("local", 1),
        "2.queue": ("local", 2),
    },
    "run-again": RUNNING | {"2.queue": ("local", 1)},
    "hold": {"holders": ["2"]},
    "park": WAITING | {"1.waits": [("mutex", "stock")]},
    "resource": {"1.waits": [("mutex", "shelf")]},
    "let-go": {"holders": []},
    "end-resource": {"1.waits": [("mutex", "stock")]},
    "wake": {"1.state": "ready", "1.woken": True},
    "run-woken": RUNNING | {"1.woken": False},
    "park-any": WAITING | ANY,
    "park-all": {"1.waits": [("write", 4), ("join", "2")], "1.waits_for": "all"},
    "run-last": RUNNING | {"1.waits_for": "any"},
    "reuse-list": WAITING | ANY,
    "move": {"1.stack": "leaf:120"},
    "finish": {"1.state": "finished", "1.stack": "leaf:None", "1.waits": []},
    "release": dict.fromkeys(new_task(1, None, None, None), ...),
    "reuse-record": new_task(3, BOTH, {}, None),
    "end-queue": {"queues": {"local"}},
}


def view(report):
    """A dump in the terms of STEPS."""
    seen = {
        "queues": {queue["name"] for queue in report["queues"]},
        "holders": [hold["task"] for each in report["resources"] for hold in each["holders"]],
    }
    for task in report["tasks"]:
        (branch,) = task["branches"]
        plain = ("state", "name", "context", "spawner", "waits_for", "woken")
        members = {name: task[name] for name in plain} | {
            "stack": outline(branch),
            "queue": task["queue"] and (task["queue"]["name"], task["queue"]["position"]),
            "waits": [
                (wait["kind"], wait.get("name") or wait.get("fd") or wait["task"])
                for wait in task["waits"]
            ],
        }
        seen |= {f"{task['id']}.{name}": value for name, value in members.items()}
    return seen


@pytest.mark.unsanitized
def test_tables_are_whole_at_every_instruction_of_every_hook(start):
    subject = start(described_subject("stepped_hooks"))
    before = {}
    for step, change in STEPS.items():
        after = {name: value for name, value in (before | change).items() if value is not ...}
        allowed, instructions = [before, after], 0
        while subject.facts["step"][-1] != step:
            seen = view(dump(subject.pid, "--all"))
            assert seen in allowed, f"instruction {instructions} of {step}"
            allowed = [after] if seen == after else allowed
            instructions += 1
            assert subject.still_answers()
        report = dump(subject.pid, "--all")
        assert view(report) == after, step
        validate(report, "dump")
        assert instructions > 3 or step == "start"
        before = after
        subject.still_answers()


@pytest.fixture
def hazards():
    return described_subject("hook_hazards")


@pytest.mark.parametrize("sanitizer", ["thread", "address,undefined"])
@pytest.mark.unsanitized
def test_threads_lose_no_task_and_trip_no_sanitizer(start, sanitizer):
    flags = (f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all", f"-I{HOOKS}/include")
    sources = (
        "-w",
        "-D_GNU_SOURCE",
        *(each for c in sorted(HOOKS.glob("*.c")) for each in ("-xc", str(c))),
    )
    program = described_subject("hook_hazards", (*flags, *sources))
    subject = start(program, "threads", env={"TSAN_OPTIONS": "halt_on_error=1"})
    tasks = dump(subject.pid, "--all")["tasks"]
    # One from each of 200 threads, the one that they woke, and the last child.
    assert len({task["id"] for task in tasks}) == len(tasks) == 202


def test_a_child_of_fork_never_finds_the_tables_locked(start, hazards):
    assert dump(start(hazards, "forks").pid)["totals"]["tasks"] == 0


def test_a_child_of_fork_runs_only_the_task_that_forked(start, hazards):
    child = int(start(hazards, "forks_in_a_run").fact("child"))
    tasks = dump(child, "--all")["tasks"]
    assert [(task["state"], task["thread"], task["spawner"]) for task in tasks] == [
        ("suspended", None, None),
        ("running", child, None),
        ("finished", None, "2"),
        ("waiting", None, "2"),
    ]


def test_each_copy_of_the_library_has_its_own_tasks(start, hazards, tmp_path, capture):
    copies = {
        name: shutil.copy(SHARED_HOOKS, tmp_path / f"{name}.so")
        for name in ("KEPT_COPY", "CLOSED_COPY")
    }
    tasks = dump(capture(start(hazards, "copies", env=copies)), "--all")["tasks"]
    assert [outline(task["branches"][0]) for task in tasks] == ["leaf:110"] * 2
    assert tasks[0]["id"] != tasks[1]["id"]


def test_a_failed_allocation_costs_a_counted_drop(start, hazards):
    subject = start(hazards, "starved")
    result = run("dump", subject.pid, "--all", "--format", "json")
    tasks = json.loads(result.stdout)["tasks"]
    assert len(tasks) == int(subject.fact("recorded")) > 1000
    assert (tasks[0]["state"], tasks[0]["name"], tasks[0]["waits"]) == ("waiting", None, [])
    assert subject.fact("errno-kept") == "1"
    assert int(subject.fact("dropped")) > 3
    assert f"so {subject.fact('dropped')} tasks, names or waits went unrecorded" in result.stderr


FOREIGN_CALLER = """
import ctypes, sys
hooks = ctypes.CDLL(sys.argv[1])
hooks.ascope_hook_spawn.restype = ctypes.c_void_p
frame = ctypes.c_uint64()
task = ctypes.c_void_p(hooks.ascope_hook_spawn(ctypes.byref(frame), None, None))
hooks.ascope_hook_set_name(task, b"from \\033[31mafar")
reason = ctypes.create_string_buffer(b"the post")
hooks.ascope_hook_park(task, 1, reason)
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1))
print("READY", flush=True)
sys.stdin.read()
"""


def test_hooks_work_over_an_ffi_and_their_strings_stay_text(start):
    subject = start(Path(sys.executable), "-c", FOREIGN_CALLER, str(SHARED_HOOKS))
    assert (
        'task 1 "from \\x1b[31mafar" [waiting, the post' in run("dump", subject.pid, "--all").stdout
    )


def test_a_collector_hides_a_tasks_frames_and_nothing_else(start, capture):
    tasks = dump(capture(start(described_subject("families"), "collection")), "--all")["tasks"]
    assert [(task["state"], task["waits"][0]["fd"]) for task in tasks] == [("waiting", 5)] * 2
    branches = [task["branches"][0] for task in tasks]
    assert [(outline(each), each["incomplete"], each["damage"]) for each in branches] == [
        (BOTH, False, None),
        ("tale::middle:None", True, None),
    ]


def test_a_cpp_frame_may_be_given_with_its_resume_function(start):
    subject = start(described_subject("families"), "compiled")
    result = run("dump", subject.pid, "--all", "--format", "json")
    branches = {task["id"]: task["branches"][0] for task in json.loads(result.stdout)["tasks"]}
    assert {id: each["incomplete"] for id, each in branches.items()} == {"1": False, "2": True}
    assert result.stderr == ""


def test_what_is_read_of_freed_frames_causes_no_warning(start):
    subject = start(described_subject("families"), "freeing")
    assert "no debug info" not in "".join(run("dump", subject.pid).stderr for _ in range(30))


def test_a_record_in_no_state_is_damage_and_no_task(start):
    result = run("dump", start(described_subject("families"), "damaged").pid, "--format", "json")
    assert json.loads(result.stdout)["totals"]["tasks"] == 3
    assert "are damaged, so tasks may be missing" in result.stderr
