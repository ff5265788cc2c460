"""Hand-lowered C programs on the executor dump exactly."""

import os
import re
import subprocess
from collections import Counter

import pytest

from awaitscope_cli import BUILT, dump
from hand_lowered import build, compile_with_executor
from hand_lowered_marks import marked, stack
from marks import is_coroutine, place, places
from subject_process import wait_until_asleep
from toolchains import REPOSITORY

A_DAY_MS = 24 * 3600 * 1000
EXAMPLE = REPOSITORY / "examples/hand_lowered/totals.c"


def by_name(report):
    return {task["name"]: task for task in report["tasks"] if task["name"]}


def waits(task):
    return [
        (wait["kind"], wait.get("name") or wait.get("fd") or wait.get("task"))
        for wait in task["waits"]
    ]


def waiting_tasks(subject):
    """Each task of resting.c that waits: its branches, its waits, and whether any or all."""
    socket = int(subject.fact("socket"))
    never, timer = ("event", "never"), ("timer", None)
    bottom = "idle < recurse@recurse-bottom"
    recursion = " < recurse" * int(subject.fact("recursion"))
    joins = {name: ("join", subject.fact(name)) for name in ("joined", "first", "second")}
    return {
        "holder": (["holder"], [never], "any"),
        "mutex": (["waiter@wants-mutex"], [("mutex", "stock")], "any"),
        "write lock": (["waiter@wants-write-lock"], [("write lock", "catalog")], "any"),
        "read lock": (["waiter@wants-read-lock"], [("read lock", "catalog")], "any"),
        "semaphore": (["waiter@wants-semaphore"], [("semaphore", "database slots")], "any"),
        "receive": (["waiter@wants-receive"], [("channel receive", "orders")], "any"),
        "send": (["waiter@wants-send"], [("channel send", "invoices")], "any"),
        "read": (["waiter@wants-read"], [("read", socket)], "any"),
        "write": (["waiter@wants-write"], [("write", socket)], "any"),
        "chain": ([f"{bottom}{recursion} < inner < outer"], [never], "any"),
        "joiner": (["joiner"], [joins["joined"]], "any"),
        "gatherer": (["gatherer"], [joins["first"], joins["second"]], "all"),
        "selector": (
            ["idle < selector", f"{bottom} < inner < limited < selector"],
            [never, ("read", socket), never, timer],
            "any",
        ),
        "all operations": (["all_operations"], [never, timer], "all"),
        "all calls": (["idle < all_calls", f"{bottom} < all_calls"], [never, never], "any"),
        "forgetful": (["forgetful"], [("no waker", None)], "any"),
        **{name: (["sleeper"], [timer], "any") for name in joins},
    }


def check_states_and_waits(report, subject):
    expected = waiting_tasks(subject)
    assert Counter((task["name"], task["state"]) for task in report["tasks"]) == Counter(
        [(name, "waiting") for name in expected]
        + [(name, "ready") for name in ("yielder", "heir", None, None)]
        + [("finished", "finished"), ("blocker", "running")]
    )
    tasks = by_name(report)
    for name, (_, wanted, waits_for) in expected.items():
        assert (waits(tasks[name]), tasks[name]["waits_for"]) == (wanted, waits_for), name
    assert tasks["mutex"]["waits"][0]["address"] == subject.fact("stock")
    assert tasks["blocker"]["thread"] == int(subject.fact("blocked"))


def check_stacks(report, subject):
    tasks = by_name(report)
    expected = {name: branches for name, (branches, _, _) in waiting_tasks(subject).items()}
    for name, branches in {**expected, "yielder": ["yielder"], "heir": ["heir"]}.items():
        found = tasks[name]["branches"]
        assert [places(branch["frames"]) for branch in found] == list(map(stack, branches)), name
        assert not any(branch["incomplete"] or branch["damage"] for branch in found), name


def check_queues(report):
    queued = {
        (task["queue"]["name"], task["queue"]["position"]): task["name"]
        or place(task["spawn_site"])
        for task in report["tasks"]
        if task["queue"]
    }
    assert queued == {
        ("main", 1): "yielder",
        ("main", 2): "heir",
        ("main", 3): marked("set_up@spawns-new"),
        ("worker", 1): marked("blocker@spawns-behind"),
    }


def check_holds(report):
    names = {task["id"]: task["name"] for task in report["tasks"]}
    assert {
        (resource["name"], names[hold["task"]], hold["kind"], hold["amount"], place(hold["site"]))
        for resource in report["resources"]
        for hold in resource["holders"]
    } == {
        ("stock", "holder", "mutex", 1, marked("holder@takes-stock")),
        ("catalog", "holder", "read lock", 1, marked("holder@takes-catalog")),
        ("database slots", "holder", "semaphore", 2, marked("holder@takes-slots")),
        ("orders", "holder", "channel send", 1, marked("holder@takes-sender")),
        ("handed", "heir", "mutex", 1, marked("heir")),
    }


def check_inheritance(report):
    tasks = by_name(report)
    parent, child = tasks["joiner"], tasks["joined"]
    assert child["spawner"] == parent["id"]
    assert place(child["spawn_site"]) == marked("joiner@spawns-joined")
    assert child["context"] == {"request": "41"}
    assert parent["context"] == {"request": "42", "user": "ada"}


@pytest.mark.parametrize(
    "compiler", [("gcc",), ("gcc", "-O0"), ("clang-19",)], ids=lambda command: "".join(command)
)
def test_tasks_in_every_state_and_wait_dump_exactly(start, capture, compiler):
    subject = start(build("resting.c", *compiler))
    report = dump(capture(subject), "--all")

    check_states_and_waits(report, subject)
    check_stacks(report, subject)
    check_queues(report)
    check_holds(report)
    check_inheritance(report)


def test_a_timer_shows_the_time_that_is_left(start):
    sleeper = by_name(dump(start(build("resting.c")).pid, "--all"))["joined"]

    assert A_DAY_MS / 2 < sleeper["waits"][0]["time_left_ms"] <= A_DAY_MS


def test_locals_are_read_through_embedded_and_heap_frames(start, capture):
    subject = start(build("resting.c"))
    (branch,) = by_name(dump(capture(subject), "--locals"))["chain"]["branches"]

    values = [{v["name"]: int(v["value"]) for v in frame["locals"]} for frame in branch["frames"]]
    depth = int(subject.fact("recursion"))
    assert [frame["argument"] for frame in values] == [0, *range(depth + 1), depth, depth]
    assert values[-1]["counter"] == -1207


@pytest.mark.parametrize(
    ("arguments", "root"),
    [([], "blocked_root"), (["timeout"], "blocked_root@blocked-in-timeout")],
    ids=["plain", "in_a_timeout"],
)
def test_a_task_that_blocks_its_worker_shows_its_callers(start, capture, arguments, root):
    subject = start(build("resting.c"), *arguments)
    (branch,) = by_name(dump(capture(subject), "--all"))["blocker"]["branches"]

    running, *callers = filter(is_coroutine, branch["frames"])
    assert (place(running), running["kind"]) == (marked("blocker"), "running")
    callees = branch["frames"][: branch["frames"].index(running)]
    assert callees[-1]["function"] == "block_thread"
    assert not branch["incomplete"]
    assert places(callers) == stack(f"blocker_caller < {root}")


def test_a_stripped_program_still_lists_its_tasks(start, capture):
    subject = start(build("resting.c", "gcc", "-s"))
    report = dump(capture(subject), "--all")

    tasks = by_name(report)
    assert len(report["tasks"]) == len(tasks) + 2
    for name, (_, wanted, waits_for) in waiting_tasks(subject).items():
        assert [kind for kind, _ in waits(tasks[name])] == [kind for kind, _ in wanted], name
        assert (tasks[name]["state"], tasks[name]["waits_for"]) == ("waiting", waits_for)
    assert waits(tasks["receive"]) == [("channel receive", "orders")]
    assert {f["line"] for s in report["stacks"] for f in s["frames"] if is_coroutine(f)} <= {None}
    check_queues(report)
    check_inheritance(report)


def test_many_parked_tasks_are_one_group(start):
    (group,) = dump(start(build("parked_tasks.c"), "50000").pid)["stacks"]

    assert group["count"] == 50000
    assert [frame["function"] for frame in group["frames"]] == ["leaf", "middle", "root"]


def test_the_example_builds_against_the_installed_packages(tmp_path):
    prefix, by_cmake, by_hand = tmp_path / "prefix", tmp_path / "build", tmp_path / "totals"
    subprocess.run(["cmake", "--install", BUILT, "--prefix", prefix], check=True)
    configure = ["cmake", "-S", EXAMPLE.parent, "-B", by_cmake, f"-DCMAKE_PREFIX_PATH={prefix}"]
    subprocess.run([*configure, "-G", "Ninja"], check=True)
    subprocess.run(["cmake", "--build", by_cmake], check=True)
    (package,) = prefix.rglob("awaitscope-executor.pc")
    query = ["pkg-config", "--cflags", "--libs", "awaitscope-executor"]
    environment = {**os.environ, "PKG_CONFIG_PATH": str(package.parent)}
    flags = subprocess.check_output(query, env=environment, text=True).split()
    subprocess.run(["cc", EXAMPLE, *flags, "-o", by_hand], check=True)

    for program in (by_cmake / "totals", by_hand):
        assert subprocess.check_output([program, "1"], text=True) == "12\n"


@pytest.mark.parametrize("compiler", ["gcc", "clang-14", "clang-19"])
def test_the_headers_suit_strict_c99(compiler, tmp_path):
    source = tmp_path / "strict.c"
    source.write_text(
        "#include <awaitscope/executor.h>\n"
        "int main(void) { struct ascope_job *job = 0; return ascope_join(&job, NULL).result; }\n"
    )
    warnings = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wcast-qual"]
    compile_with_executor(compiler, "-std=c99", "-Werror", *warnings, source, "-o", tmp_path / "a")

    assert subprocess.run([tmp_path / "a"], check=False).returncode == 0


def test_the_example_dumps_as_its_source_reads(spawn):
    subject = spawn(build(EXAMPLE), str(A_DAY_MS))
    wait_until_asleep(subject.pid)
    assert [stack["state"] for stack in dump(subject.pid)["stacks"]] == ["waiting"]
    (branch,) = by_name(dump(subject.pid, "--locals"))["report"]["branches"]

    source = EXAMPLE.read_text().splitlines()
    assert [
        (
            frame["function"],
            re.findall(r"\w+_(?:poll|resume)", source[frame["line"] - 1]),
            {local["name"]: local["value"] for local in frame["locals"]},
        )
        for frame in branch["frames"]
    ] == [
        ("fetch", ["ascope_sleep_poll"], {"key": "1"}),
        ("total", ["fetch_resume"], {"count": "1", "sum": "0"}),
        ("total", ["ascope_call_poll"], {"count": "2"}),
        ("total", ["ascope_call_poll"], {"count": "3"}),
        ("report", ["ascope_timeout_poll"], {}),
    ]
