"""C on the executor in gdb: tasks that come from tables, in frames that are described."""

import re

import pytest

import hand_lowered
from async_c import ASYNC_SUBJECTS, CLANG_O2, GCC_O0, GCC_O2, ORDINARY, marked_lines
from awaitscope_cli import run
from gdb_scenes import (
    CHOSEN,
    assert_one_line,
    async_stack,
    next_order,
    orders_at_each_stop,
    untimed,
)
from marks import Place

pytest_plugins = ["gdb_fixtures"]
SOURCE = ASYNC_SUBJECTS / "debugged_tasks.c"
MARKS = marked_lines(SOURCE.read_text().splitlines())
each_configuration = pytest.mark.parametrize("configuration", ORDINARY, ids=str)


def at(mark):
    return SOURCE.name, MARKS[mark]


def stack(*marks):
    return tuple(Place(mark.partition("-")[0], *at(mark)) for mark in marks)


PARKED = stack("price-parks", "checkout-prices", "serve-waits")


@pytest.fixture(scope="module")
def lowered(tmp_path_factory):
    programs = {}

    def lower(configuration):
        if configuration not in programs:
            programs[configuration] = configuration.lower(
                SOURCE, tmp_path_factory.mktemp("lowered")
            )
        return programs[configuration]

    return lower


@pytest.fixture
def choose(gdb, lowered):
    def park(configuration, scenario="run", tasks=30, threads=3, way="started"):
        arguments = scenario, str(tasks), str(threads)
        gdb.stop_at("all_parked", lowered(configuration), *arguments, way=way)
        gdb("async task chosen")

    return park


def walk(gdb, *steps):
    for command, mark in steps:
        printed = gdb(f"async {command}")
        assert gdb.place() == at(mark), (command, printed)


@pytest.mark.parametrize("way", ["started", "core", "gdbserver"])
def test_frames_locals_and_tables(gdb, choose, way):
    choose(GCC_O2, tasks=9, threads=0, way=way)
    assert async_stack(gdb("async bt")) == PARKED
    assert "basket = {apples = 7, pears = 14}\n" in gdb("async locals")
    assert gdb.value("basket.pears + tax", "async print") == "19"
    assert gdb('print $async_local("basket")', "whatis $") == "type = basket_t\n"
    task = gdb.value("$task_id()")
    assert async_stack(gdb(f"async bt {task}")) == async_stack(gdb("async bt $task()")) == PARKED
    assert [each["id"] for each in gdb.json(f"async dump --task {task}")["tasks"]] == [task]

    assert re.findall(r"^\* (\d+) +waiting +price", gdb("async list"), re.MULTILINE) == [task]
    assert re.search(r'queue "main": 1 task\n.* idle ', gdb("async queues"))
    parked = gdb("async parked")
    assert 'event "gate": 9 tasks' in parked
    assert re.search(r'mutex "till" is held by task 1.*\n.*"payer" pay ', parked)


def test_attached_and_its_core(launch_gdb, start, lowered):
    program = lowered(CLANG_O2)
    subject = start(program, "hold", "9", "0")
    attached = launch_gdb(program)
    attached(f"attach {subject.pid}")
    assert async_stack(attached("async bt chosen")) == PARKED
    attached("detach")
    core = subject.gcore()
    gdb = launch_gdb(program, core)
    for command in ("dump", "dump --locals", "tree", "queues", "parked", "why"):
        assert untimed(gdb(f"async {command}")) == untimed(run(*command.split(), core).stdout)


def test_the_executors_objects_print_as_what_they_mean(gdb, choose):
    choose(GCC_O0, tasks=9, threads=0)
    handle = gdb.value("chosen")
    assert f"task {gdb.value('$task_id()')} (waiting) in price at {SOURCE.name}" in handle
    assert "basket = {apples = 7, pears = 14}" in handle
    frame = r"serve at {}:{} \[awaits checkout, \w+\] = ".format(*at("serve-waits"))
    assert re.fullmatch(frame + "{order = 7}", gdb.value("*$task()"))
    for name, pattern in {
        "till": r'mutex 0x\w+ "till", held by task 1, awaited by task 11, locked',
        "unused_lock": r"mutex 0x\w+ unlocked",
        "trolleys": r"semaphore 0x\w+ 3 permits free",
        "gate": r'event 0x\w+ "gate", awaited by tasks( \d+){5} and 4 more, not set',
        "receipts": r"channel 0x\w+ 1 of 4 messages",
        "*executor": r'.* = queue "main inbox", empty, worker0 = queue "main", to run task 12}',
        "jobs[20]": r"\(struct ascope_job \*\) 0x0",
        "(struct ascope_job *)8": "0x8 <no live task>",
    }.items():
        assert re.fullmatch(pattern, gdb.value(name))


@each_configuration
def test_next_and_finish_stay_in_the_task(gdb, choose, configuration):
    choose(configuration)
    task = gdb.value("$task_id()")
    walk(gdb, ("next", "price-woken"), ("next", "price-yields"), ("next", "price-yielded"))
    assert async_stack(gdb("async bt")) == stack("price-yielded") + PARKED[1:]
    assert "scheduler frames folded" in gdb("bt")
    assert "ascope_" not in gdb("async locals")
    gdb("async finish")
    # Once inlined, a caller may have no code of its own left on the line of the await.
    if configuration.flags[0] == "-O0" or gdb.place() != at("checkout-priced"):
        assert gdb.place() == at("checkout-prices")
        walk(gdb, ("next", "checkout-priced"))
    walk(gdb, ("next", "checkout-packs"), ("next", "checkout-packed"))
    assert (gdb.value("$task_id()"), next_order(gdb)) == (task, CHOSEN)
    assert "serve" in gdb("async finish")
    assert f"Task {task} has ended" in gdb("async finish")
    assert not gdb.breakpoints_at_addresses()


@pytest.mark.parametrize("way", ["started", "gdbserver"])
def test_next_finds_its_task_among_a_thousand(gdb, choose, way):
    choose(GCC_O2, tasks=1000, way=way)
    walk(gdb, ("next", "price-woken"), ("next", "price-yields"), ("next", "price-yielded"))
    assert next_order(gdb) == CHOSEN


@pytest.mark.parametrize("configuration", [GCC_O0, CLANG_O2], ids=str)
def test_break_stops_for_one_task(gdb, choose, configuration):
    choose(configuration)
    gdb(f"async break note task {gdb.value('$task_id()')}")
    orders, last = orders_at_each_stop(gdb)
    assert orders == [CHOSEN] * 6
    assert "has ended" in last
    assert "No breakpoints" in gdb("info breakpoints")
    assert not gdb.breakpoints_at_addresses()


@pytest.mark.parametrize("command", ["next", "finish"])
def test_a_cancelled_task_ends_the_step(gdb, choose, command):
    choose(GCC_O2, "cancel")
    assert "was cancelled." in gdb(f"async {command}")
    assert not gdb.breakpoints_at_addresses()
    gdb("tbreak all_done", "continue", "async task chosen")
    assert_one_line(gdb("async next"), "has finished")


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_frames_that_were_lowered_by_hand(gdb, compiler):
    program = hand_lowered.build("parked_tasks.c", compiler)
    gdb.stop_at("hold_still", program, "3")
    expected = gdb.json("async dump --locals")["tasks"][-1]
    gdb(f"async task {expected['id']}")
    for frame in expected["branches"][0]["frames"]:
        assert frame["function"] in gdb("async frame")
        listed = "".join("{name} = {value}\n".format_map(local) for local in frame["locals"])
        assert gdb("async locals") == (listed or "No locals.\n")
        gdb("async up")


def test_why_proves_a_deadlock_in_a_process_that_gdb_has_stopped(launch_gdb, start, tmp_path):
    program = GCC_O2.lower(ASYNC_SUBJECTS / "incidents.c", tmp_path)
    subject = start(program, "lock_cycle", "faulty")
    gdb = launch_gdb(program)
    gdb(f"attach {subject.pid}")
    (finding,) = gdb.json("async why")["findings"]
    assert (finding["kind"], finding["certainty"]) == ("deadlock", "proven")
    assert "deadlock (proven)" in gdb("async why")
    assert_one_line(gdb("async why -- true"), "is not an option")
    gdb("detach")


@pytest.mark.parametrize("configuration", [GCC_O0, CLANG_O2], ids=str)
def test_a_local_that_is_not_kept_still_hides_a_global(gdb, configuration, tmp_path):
    gdb.stop_at("all_parked", configuration.lower(ASYNC_SUBJECTS / "hidden_globals.c", tmp_path))
    gdb("async task chosen")
    assert_one_line(gdb("async print spent"), "spent has no value")
    assert gdb.value("calls + limit", "async print") == "99"


@pytest.mark.parametrize("configuration", [GCC_O2, CLANG_O2], ids=str)
def test_merged_awaits_are_stepped_in_order_among_the_users_locals(gdb, configuration, tmp_path):
    source = ASYNC_SUBJECTS / "alike_awaits.c"
    expected = sorted(marked_lines(source.read_text().splitlines()).values())
    gdb.stop_at("begin", configuration.lower(source, tmp_path))
    gdb("delete", "up")
    lines = []
    while len(lines) <= len(expected) and expected[-1] not in lines:
        gdb("async next")
        lines.append(gdb.place()[1])
    # The rest of the line that awaits the child may or may not have code.
    assert [line for line in lines if line != expected[6] - 1] == expected
    if configuration == GCC_O2:
        names = re.findall(r"^(\w*) = ", gdb("info locals"), re.MULTILINE)
        assert sorted(names) == ["ascope_frame", "laps", "route", "start", "sum"]


def test_a_running_frames_array_is_shown_and_not_only_its_address(gdb, tmp_path):
    gdb.stop_at("begin", GCC_O0.lower(ASYNC_SUBJECTS / "alike_awaits.c", tmp_path))
    gdb("async up 2")
    assert re.search(r'^route = .*"park', gdb("async locals"), re.MULTILINE)
