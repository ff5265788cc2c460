"""The tasks of tokio and smol, in programs that know nothing of awaitscope."""

import subprocess
from collections import Counter

import pytest

from awaitscope_cli import dump, run, text, tree
from marks import count_stacks, places
from rust_builds import DEBUG, FAT_LTO, LIMITED_DEBUG_INFO, RELEASE, RUST_BUILDS
from rust_marks import assert_stacks, is_own, tasks_by_root, within
from subject_process import Subject
from toolchains import require_program

HOUR_MS = 3_600_000


@pytest.fixture(params=RUST_BUILDS, ids=str)
def shop(request):
    return request.param.compile()


SESSIONS = within(
    "session",
    {
        "park < read_request@read-header < run": 3,
        "park < read_request@read-body < run": 6,
        "park < Session::checkout < Session::serve": 1,
        "park < Session::open": 1,
        "park < Shelf::restock": 1,
        "park < Session::checkout < Session::handle < dispatch": 1,
        "park < descend@descend-last < descend < descend < descend": 1,
        "park < nested_blocks@inner-block < nested_blocks@outer-block": 1,
        "park < Session::checkout < Session::serve < chained": 1,
        "park < through_macro": 1,
        "park < read_request@read-header < start@closure": 1,
    },
)

COMBINATORS = within(
    "combinators",
    {
        "left < joins": 1,
        "right < joins": 1,
        "left < futures_joins": 1,
        "right < futures_joins": 1,
        "left < selects": 1,
        "right < selects": 1,
        "right < selects_twice": 1,
        "left < selects_disabled_sleep@selects-disabled": 1,
        "left < selects_by_reference": 1,
        "right < selects_by_reference": 1,
        "left < futures_selects": 1,
        "right < futures_selects": 1,
        "left < times_out": 1,
        "item < joins_few": 3,
        "item < joins_many": 49,
        "item < unordered": 5,
        "item < buffered": 3,
        "item < concurrent": 2,
        "join_set": 1,
        "right": 3,
        "left < wrapped": 1,
        "left < abandons": 1,
        "right < abandons": 1,
        "left < moves_future": 1,
        "right < drops_future": 1,
    },
)

RUNTIMES = within(
    "runtimes",
    {
        "session::park < on_second_runtime": 1,
        "session::park < on_current_thread": 1,
        "session::park < on_local_set": 1,
        "session::park < main_of_multi_thread": 1,
        "session::park < main_of_current_thread": 1,
        "session::park < main_of_local_set": 1,
        "never_polled": 1,
    },
)

SMOL = within(
    "smol_tasks",
    {
        "naps@smol-naps": 2,
        "receives@smol-receives": 3,
        "locks@smol-locks": 1,
        "reads@smol-reads": 1,
        "joins@smol-joins": 1,
        "local_main@smol-main": 1,
    },
)


def test_every_function_and_line_is_exact(shop, capture, start):
    report = dump(capture(start(shop, "sessions", "combinators", "runtimes", "smol")))
    assert_stacks(report, SESSIONS | COMBINATORS | RUNTIMES | SMOL)
    (unawaited,) = [stack for stack in report["stacks"] if not stack["awaited"]]
    (expected,) = within("combinators", {"left < abandons": 1})
    assert places(unawaited["frames"]) == expected


def test_a_crowd_that_several_threads_read_is_exact(start):
    report = dump(start(RELEASE.compile(), "sessions", "40000", "combinators").pid)
    crowd = "wait_for_stock@crowd-leaf < reserve@crowd-middle < customer@crowd-root"
    assert_stacks(report, SESSIONS | COMBINATORS | within("session", {crowd: 40_000}))


def test_tasks_that_have_ended_are_counted_apart_while_their_handles_are_kept(shop, capture, start):
    report = dump(capture(start(shop, "ended")))
    assert_stacks(report, within("runtimes", {"session::park < survivor": 1}))
    assert (report["totals"]["tasks"], report["totals"]["finished"]) == (1, 4 * 5)


def test_a_running_task_has_its_native_frames(shop, capture, start):
    report = dump(capture(start(shop, "running")), "--all")
    blocked = "stage::block_thread < compress"
    expected = {
        f"{blocked} < blocks_worker < calls_blocker": 1,
        f"{blocked} < blocks_worker < calls_blocker < blocks_main": 1,
        f"{blocked} < offloads@offloaded": 1,
        "offloads": 1,
    }
    assert_stacks(report, within("runtimes", expected))
    running = [task for task in report["tasks"] if task["state"] == "running"]
    assert len({task["thread"] for task in running} - {None}) == 3
    (waiting,) = [task for task in report["tasks"] if task["state"] == "waiting"]
    assert waiting["waits"][0]["task"] in {task["id"] for task in running}


def test_the_future_of_a_block_on_has_its_line_among_stale_bytes(start):
    report = dump(start(RELEASE.compile(), "stale_bytes").pid)
    assert_stacks(report, within("runtimes", {"main_among_stale_bytes": 1}))


def test_a_task_that_was_never_polled_is_ready(start):
    tasks = tasks_by_root(dump(start(RELEASE.compile(), "runtimes").pid, "--all"))
    states = {name: task["state"] for name, (task,) in tasks.items()}
    assert states.pop("never_polled") == "ready"
    assert set(states.values()) == {"waiting"}


@pytest.mark.parametrize("way", [lambda subject: subject.pid, Subject.gcore], ids=["live", "core"])
def test_each_wait_has_its_kind_and_resource(shop, way, start):
    subject = start(shop, "waits")
    tasks = tasks_by_root(dump(way(subject), "--all"))
    waits = {name: same[0]["waits"] for name, same in tasks.items()}
    assert {name: [wait["kind"] for wait in own] for name, own in waits.items()} == {
        "sleeps": ["timer"],
        "ticks": ["timer"],
        "accepts": ["read"],
        "reads": ["read"],
        "reads_line": ["read"],
        "writes": ["write"],
        "receives": ["channel receive"],
        "receives_unbounded": ["channel receive"],
        "sends": ["channel send"],
        "awaits_reply": ["channel receive"],
        "watches": ["channel receive"],
        "listens": ["channel receive"],
        "locks": ["mutex"],
        "read_locks": ["read lock"],
        "write_locks": ["write lock"],
        "acquires": ["semaphore"],
        "is_notified": ["event"],
        "joins_task": ["join"],
        "waits_for_either": ["channel receive", "event"],
    }
    for name in ("accepts", "reads", "reads_line", "writes"):
        assert waits[name][0]["fd"] == int(subject.fact(name))
    objects = {"locks": "mutex", "read_locks": "lock", "write_locks": "lock"}
    for name, fact in (objects | {"acquires": "semaphore", "is_notified": "notify"}).items():
        first, end = map(int, subject.fact(fact).split())
        assert first <= int(waits[name][0]["address"], 16) < end
    assert HOUR_MS / 2 < waits["sleeps"][0]["time_left_ms"] < HOUR_MS * 1.01
    assert HOUR_MS * 1.5 < waits["ticks"][0]["time_left_ms"] < HOUR_MS * 2.01
    assert waits["joins_task"][0]["task"] == tasks["sleeps"][0]["id"]
    labels = [branch["wait"] for branch in tasks["waits_for_either"][0]["branches"]]
    assert sorted(label.split(" 0x")[0] for label in labels) == ["channel receive", "event"]


def test_smol_tasks_have_their_waits(shop, start):
    subject = start(shop, "smol")
    report = dump(subject.pid, "--all")
    assert report["totals"]["finished"] == 1
    tasks = tasks_by_root({"tasks": [t for t in report["tasks"] if t["state"] != "finished"]})
    assert {name: [wait["kind"] for wait in same[0]["waits"]] for name, same in tasks.items()} == {
        "naps": ["timer"],
        "receives": ["channel receive"],
        "locks": ["mutex"],
        "reads": ["read"],
        "joins": ["join"],
        "local_main": [],
    }
    assert tasks["reads"][0]["waits"][0]["fd"] == int(subject.fact("reads"))
    assert tasks["joins"][0]["waits"][0]["task"] in {task["id"] for task in tasks["naps"]}


def test_combinators_say_what_frees_their_task(start):
    tasks = tasks_by_root(dump(start(RELEASE.compile(), "combinators").pid, "--all"))
    assert "timer" in tasks["times_out"][0]["branches"][0]["wait"]
    assert tasks["selects_disabled_sleep"][0]["waits"] == []
    joined = {wait["task"] for wait in tasks["join_set"][0]["waits"]}
    assert len(joined & {task["id"] for task in tasks["right"]}) == 2


def locals_of(task):
    return {local["name"]: local["value"] for local in task["branches"][0]["frames"][-1]["locals"]}


def test_locals_read_as_in_the_source(shop, start):
    tasks = tasks_by_root(dump(start(shop, "locals").gcore(), "--locals"))
    assert locals_of(tasks["values"][0]) == {
        "sku": "1207",
        "customer": '"Ada"',
        "debt": "-5",
        "price": "2.5",
        "is_paid": "true",
        "letter": "'é'",
        "title": r'"tea \"green\"\n"',
        "counts": "[1, 2, 3]",
        "middle": "[2, 3]",
        "names": '["a", "b"]',
        "some": "Some(7)",
        "none": "None",
        "niche": 'Some("gift")',
        "good": "Ok(1)",
        "bad": 'Err("sold out")',
        "payments": '[Cash, Card { number: 42 }, Voucher("x", 3)]',
        "size": "Large",
        "boxed": "11",
        "shared": 'Order { sku: 12, note: "fragile" }',
        "shared_text": '"label"',
        "borrowed": "1207",
        "pair": '(1, "two")',
    }
    assert locals_of(tasks["shadows"][0]) == {"total": "<shadowed>", "plain": "3"}
    moved = {"argument": "<moved>", "kept": '"kept"', "given": "<moved>"}
    assert [locals_of(task) for task in tasks["moves"]] == [
        moved | {"is_given": "true", "maybe": "<moved>"},
        moved | {"is_given": "false", "maybe": '"maybe"'},
    ]


def test_merged_instances_are_ambiguous_and_others_are_not(start):
    merged = dump(start(FAT_LTO.compile(), "merged", "sessions").pid, "--locals")
    holders = tasks_by_root(merged)["hold"]
    assert [task["branches"][0].get("ambiguous") for task in holders] == [True, True]
    assert [locals_of(task) for task in holders] == [{"value": "<ambiguous>"}] * 2
    assert sum(stack["count"] for stack in merged["stacks"] if stack.get("ambiguous")) == 2

    apart = tasks_by_root(dump(start(DEBUG.compile(), "merged").pid, "--locals"))["hold"]
    assert [locals_of(task) for task in apart] == [{"value": "1"}, {"value": "-1"}]


def test_a_busy_process_has_each_lasting_task_once_and_no_false_stack(start):
    subject = start(RELEASE.compile(), "churn")
    stacks = ["session::park < rests", "weigh < pack@pack-weigh", "wrap < pack@pack-wrap"]
    possible = within("churn", dict.fromkeys([*stacks, "weigh", "hire"], 1))
    for _ in range(15):
        report = dump(subject.pid, "--all")
        roots = Counter({name: len(same) for name, same in tasks_by_root(report).items()})
        assert (roots["rests"], roots["pack"], roots["hire"]) == (50, 100, 10)
        assert report["target"]["pause_ms"] == 0
        settled = [
            stack
            for stack in report["stacks"]
            if stack["state"] != "running"
            and not stack["incomplete"]
            and stack["frames"][0]["kind"] != "start"
        ]
        assert count_stacks(settled, is_own).keys() <= possible.keys()
    assert subject.still_answers()


def test_text_and_tree_show_a_crowd(start):
    subject = start(RELEASE.compile(), "2000")
    lines = text("dump", subject.pid).splitlines()
    assert lines[2].startswith("2,000 tasks [event 0x")
    names = ["shop::session::wait_for_stock", "shop::session::reserve", "shop::session::customer"]
    assert [line.split()[0] for line in lines[3:]] == names
    nodes = tree(subject.pid)["nodes"]
    assert [(node["frame"]["function"], node["count"]) for node in nodes] == [
        (name, 2000) for name in reversed(names)
    ]


@pytest.mark.parametrize("stripping", [None, "--strip-debug", "--strip-all"])
def test_a_build_without_types_is_told_the_cargo_setting(stripping, start, tmp_path):
    program = tmp_path / "shop" if stripping else LIMITED_DEBUG_INFO.compile()
    if stripping:
        command = [require_program("strip"), stripping, "-o", program, RELEASE.compile()]
        subprocess.run(command, check=True)
    result = run("dump", start(program, "sessions").pid)
    assert result.returncode == 2
    assert "`debug = 2`" in result.stderr
    assert "[profile.release]" in result.stderr


def test_a_member_that_is_missing_is_named_and_costs_only_its_wait(start, tmp_path):
    program = tmp_path / "shop"
    program.write_bytes(RELEASE.compile().read_bytes().replace(b"deadline\0", b"due_time\0"))
    program.chmod(0o755)
    subject = start(program, "waits")
    assert "Sleep has no member deadline" in run("dump", subject.pid).stderr
    tasks = tasks_by_root(dump(subject.pid, "--all"))
    (expected,) = within("waits", {"sleeps": 1})
    assert places(tasks["sleeps"][0]["branches"][0]["frames"]) == expected
    assert tasks["sleeps"][0]["waits"] == []
    assert tasks["locks"][0]["waits"][0]["kind"] == "mutex"


@pytest.mark.unsanitized
def test_gdb_shows_stacks_and_locals(start):
    require_program("gdb")
    subject = start(RELEASE.compile(), "locals")
    moves = tasks_by_root(dump(subject.pid, "--all"))["moves"][1]
    commands = ["async dump", f"async task {moves['id']}", "async up", "async locals"]
    options = [word for command in commands for word in ("-ex", command)]
    output = text("gdb", "-nx", "-batch", "-p", subject.pid, *options)
    assert "4 tasks in 3 groups" in output
    assert "given = <moved>\n" in output
    assert 'maybe = "maybe"\n' in output
