"""Following one task among many that run the same code on several threads."""

import pytest

from async_c import marked_lines, output_of
from gdb_scenes import (
    BUILDS,
    CHOSEN,
    GCC_DEBUG,
    assert_one_line,
    async_stack,
    at,
    next_order,
    orders_at_each_stop,
)
from marks import marked_place
from toolchains import (
    CLANG_BUILD,
    CLANG_NEWEST,
    GCC_BUILD,
    GCC_NEWEST,
    SUBJECTS,
    Build,
    require_program,
)

pytest_plugins = ["gdb_fixtures"]
each_build = pytest.mark.parametrize("build", BUILDS, ids=str)


def choose(gdb, build, scenario="run", tasks=30, way="started"):
    gdb.stop_at("all_parked", build.compile("debugged.cpp"), scenario, str(tasks), way=way)
    gdb("async task chosen")


def walk(gdb, *steps):
    for command, mark in steps:
        printed = gdb(f"async {command}")
        assert gdb.place() == at(mark), (command, printed)


@each_build
def test_next_steps_over_awaits_onto_other_threads(gdb, build):
    choose(gdb, build)
    walk(gdb, ("next", "price-woken"), ("next", "price-hops"))
    assert gdb.value("reported_order") == str(CHOSEN)
    thread = gdb.value("$_thread")
    walk(gdb, ("next", "price-hopped"))
    assert gdb.value("$_thread") != thread
    assert next_order(gdb) == CHOSEN
    assert not gdb.breakpoints_at_addresses()


@pytest.mark.parametrize("way", ["started", "gdbserver"])
def test_next_finds_its_task_among_a_thousand(gdb, way):
    choose(gdb, GCC_BUILD, tasks=1000, way=way)
    walk(gdb, ("next 3", "price-hopped"))
    assert next_order(gdb) == CHOSEN


@each_build
def test_next_steps_over_a_whole_child(gdb, build):
    choose(gdb, build)
    gdb("async up")
    walk(gdb, ("next", "checkout-priced"), ("next", "checkout-packs"), ("next", "checkout-packed"))
    assert next_order(gdb) == CHOSEN


@each_build
def test_finish_runs_to_each_awaiting_parent_and_then_to_the_end(gdb, build):
    choose(gdb, build)
    task = gdb.value("$task_id()")
    walk(gdb, ("finish", "checkout-prices"))
    assert gdb.value("reported_order") == str(CHOSEN)
    # Here GCC inlines serve() in its creator too, which makes gdb misread its inlined calls.
    assert "serve" in gdb("async finish")
    assert async_stack(gdb("async bt"))[-1] == marked_place("serve@serve-waits")
    assert gdb.value("$task_id()") == task
    assert f"Task {int(task):#x} has finished." in gdb("async finish")
    assert gdb.value("reported_order") == str(CHOSEN)
    assert not gdb.breakpoints_at_addresses()


@each_build
def test_next_past_the_last_line_goes_on_in_the_parent(gdb, build):
    choose(gdb, build)
    walk(gdb, ("next", "price-woken"), ("next", "price-hops"), ("next", "price-hopped"))
    # An optimizer may spread the return and the closing brace over a few steps.
    printed = next(text for _ in range(5) if "has ended" in (text := gdb("async next")))
    assert "price has ended." in printed
    assert gdb.place() == at("checkout-prices")
    assert next_order(gdb) == CHOSEN


@pytest.mark.parametrize("build", [GCC_BUILD, CLANG_BUILD], ids=str)
@pytest.mark.parametrize("command", ["next", "finish"])
def test_a_cancelled_task_ends_the_step(gdb, build, command):
    choose(gdb, build, "cancel")
    assert "was cancelled." in gdb(f"async {command}")
    assert "main" in gdb("bt")
    assert not gdb.breakpoints_at_addresses()


def test_the_end_of_the_program_ends_the_step(gdb):
    choose(gdb, GCC_BUILD, "exit")
    assert "has ended with the program." in gdb("async next")
    assert not gdb.breakpoints_at_addresses()


def test_another_breakpoint_ends_the_step_unless_its_condition_is_false(gdb):
    choose(gdb, GCC_DEBUG)
    gdb("break debugged.cpp:{1} if 0".format(*at("price-woken")), "tbreak note if order == 20")
    assert "note (order=20)" in gdb("async next")
    assert not gdb.breakpoints_at_addresses()
    gdb("async task chosen")
    walk(gdb, ("next", "price-woken"))
    assert next_order(gdb) == CHOSEN


@pytest.mark.parametrize(
    ("build", "way"), [*((build, "started") for build in BUILDS), (GCC_BUILD, "gdbserver")], ids=str
)
def test_break_stops_for_one_task_in_frames_that_it_does_not_have_yet(gdb, build, way):
    choose(gdb, build, way=way)
    gdb("async break note task chosen")
    orders, last = orders_at_each_stop(gdb)
    assert orders == [CHOSEN] * 6
    assert "has finished. Breakpoint 2 is deleted." in last
    assert "No breakpoints" in gdb("info breakpoints")
    assert not gdb.breakpoints_at_addresses()


@pytest.mark.parametrize("build", [GCC_BUILD, CLANG_BUILD], ids=str)
def test_break_goes_with_a_cancelled_task(gdb, build):
    choose(gdb, build, "cancel")
    gdb("async break note task " + hex(int(gdb.value("$task_id()"))))
    orders, last = orders_at_each_stop(gdb)
    assert orders == []
    assert "was cancelled. Breakpoint 2 is deleted." in last
    assert "No breakpoints" in gdb("info breakpoints")


def test_break_takes_a_condition_and_can_be_deleted(gdb):
    choose(gdb, GCC_DEBUG)
    gdb("async break note if $passes++ >= 0 && order != 7", "set $passes = 0", "async break pack")
    assert gdb.breakpoints_at_addresses()
    assert "pack" in gdb("continue")
    assert int(gdb.value("$passes")) > 0
    gdb("delete")
    assert not gdb.breakpoints_at_addresses()
    assert_one_line(gdb("async break note task 12345"), "12345 names no live task")
    assert "not defined" in gdb("async break nowhere task chosen")
    assert not gdb.breakpoints_at_addresses()


def test_a_core_cannot_be_stepped(gdb):
    choose(gdb, GCC_BUILD, way="core")
    for command in ("next", "finish", "break note"):
        assert_one_line(gdb(f"async {command}"), "a core cannot run")


SHAPES = {
    "wanderer": ["wanderer-turned", "wanderer-feinted"],
    "looper": ["looper-turns", "looper-notes"],
    "patient": ["hasty-turned", "patient-waited"],
    "recursion": ["recursive-descends", "recursive-returned"],
    "consumer": ["counter-yielded"],
    "catcher": ["catcher-throws", "catcher-caught"],
}


def second_of_three(gdb, build, scenario):
    gdb.stop_at("*greet if $rdi == 2", build.compile("stepped_shapes.cpp"), scenario)
    gdb("tbreak *(*(long *)$sp)", "continue")


@pytest.mark.parametrize(
    "build", [*BUILDS, Build(GCC_NEWEST, "O2"), Build(CLANG_NEWEST, "O2")], ids=str
)
def test_next_in_every_kind_of_coroutine(gdb, build):
    for scenario, marks in SHAPES.items():
        second_of_three(gdb, build, scenario)
        for mark in marks:
            # An optimizer decides which other lines are on the way.
            assert any(gdb("async next") and gdb.place() == at(mark) for _ in range(4)), mark
        # The recursion notes its depth too.
        assert next_order(gdb) == (202 if scenario == "recursion" else 2), scenario
        gdb("kill")


@each_build
def test_finish_in_a_generator_and_in_a_task_that_frees_itself(gdb, build):
    second_of_three(gdb, build, "consumer")
    assert "consumer" in gdb("async finish")
    # Only the first of the three has noted a value yet, and this one is about to.
    assert (gdb.value("sink"), next_order(gdb)) == ("1", 1)
    second_of_three(gdb, build, "wanderer")
    assert "has finished." in gdb("async finish")
    assert gdb.value("sink") == str(2 * 1 + 2 * 2)


def test_next_stops_in_a_lambda_and_not_in_what_it_calls(gdb, tmp_path):
    source, program = SUBJECTS / "awaited_lambda.cpp", tmp_path / "awaited_lambda"
    output_of(require_program("g++-12"), "-std=c++20", "-g", source, "-o", program)
    marks = marked_lines(source.read_text().splitlines())
    gdb.stop_at("all_parked", program)
    gdb("async task chosen")
    for mark in ("woken", "noted"):
        gdb("async next")
        assert gdb.place() == (source.name, marks[mark])
