"""Suspended tasks of every design are listed with the functions and lines that the marks give."""

import pytest

from awaitscope_cli import dump
from marks import assert_stacks
from toolchains import MATRIX

TASK_DESIGNS = {
    "lazy": {
        "lazy::leaf < lazy::middle < lazy::root": 3,
        "lazy::leaf@leaf-again < lazy::middle < lazy::root": 2,
        "lazy::leaf < lazy::middle@middle-again < lazy::root": 1,
    },
    "no_transfer": {"no_transfer::leaf < no_transfer::middle < no_transfer::root": 2},
    "eager": {"eager::leaf < eager::root": 2},
    "detached": {"detached::alone": 2, "detached::spawner": 1},
    "shared_state": {"shared_state::leaf < shared_state::middle < shared_state::root": 2},
    "in_awaiter": {"in_awaiter::leaf < in_awaiter::middle < in_awaiter::root": 2},
    "over_aligned": {"over_aligned::leaf < over_aligned::root": 1},
    "held_tasks": {
        "held_tasks::child < held_tasks::awaits_lvalue": 1,
        "held_tasks::child < held_tasks::awaits_element": 1,
        "held_tasks::child": 3,
    },
}

FUNCTION_KINDS = {
    "templates": {
        "templates::fetch<int>@fetch < templates::Cache<int>::refill@refill": 1,
        "templates::fetch<double>@fetch < templates::Cache<double>::refill@refill": 1,
    },
    "members": {
        "members::hidden < members::Session::flush < members::Session::operator()"
        " < members::Session::handle": 1
    },
    "lambdas": {
        "lambdas::outer::{lambda}@lambda-in-coroutine < lambdas::outer"
        " < lambdas::set_up::{lambda}@lambda-in-function": 1
    },
    "sync_generator": {
        "sync_generator::numbers@first-number": 1,
        "sync_generator::numbers@second-number": 1,
        "sync_generator::consumer": 1,
    },
    "async_generator": {
        "async_generator::rows@yields-row": 1,
        "async_generator::between_pulls": 1,
        "async_generator::read_row < async_generator::rows@reads-row"
        " < async_generator::in_mid_pull": 1,
    },
    "nested_generator": {
        "nested_generator::walk@yields-value < nested_generator::walk@yields-left"
        " < nested_generator::walk@yields-right < nested_generator::walk@yields-left": 1
    },
    "elided": {"elided::leaf < elided::middle < elided::root": 1},
}

RELATIVES = {
    "counter_in_promise": {
        "counter_in_promise::left < counter_in_promise::wrap"
        " < counter_in_promise::gather < counter_in_promise::root": 2,
        "counter_in_promise::right < counter_in_promise::wrap"
        " < counter_in_promise::gather < counter_in_promise::root": 4,
    },
    "counter_as_parameter": {
        "counter_as_parameter::job < counter_as_parameter::run_and_arrive"
        " < counter_as_parameter::gather": 6
    },
    "awaiter_list": {"awaiter_list::reader": 3, "awaiter_list::writer < awaiter_list::root": 3},
    "promise_list": {"promise_list::reader": 3, "promise_list::writer < promise_list::root": 3},
    "one_scheduler": {"one_scheduler::leaf < one_scheduler::root": 3, "one_scheduler::ticker": 1},
    "kept_indirectly": {
        "kept_indirectly::leaf < kept_indirectly::lower < kept_indirectly::upper"
        " < kept_indirectly::root": 1
    },
    "own_event": {"own_event::signaller": 1, "own_event::waiter": 1},
}

OPTIMIZER_TRICKS = {
    "branchless": {
        "branchless::counter": 1,
        "branchless::alternating@yields-one": 2,
        "branchless::alternating@yields-two": 1,
    },
    "guest_state": {"guest_state::three": 1, "guest_state::host": 1},
    "either": {
        "either::child < either::choose@chose-negative": 1,
        "either::child < either::choose@chose-positive": 2,
    },
    "one_line": {"one_line::leaf < one_line::root": 1},
    "tagged": {"tagged::leaf < tagged::root": 1},
    "on_stack": {"on_stack::job": 1},
    "given_away": {"given_away::job": 3},
    "recursion": {"recursion::descend@recursion-ends < recursion::descend < recursion::descend": 1},
    "traceless": {"traceless::ticks": 1, "traceless::consumer": 1},
    "renumbered": {
        "renumbered::swapped@swapped-first": 1,
        "renumbered::swapped@swapped-second": 2,
        "renumbered::swapped@swapped-third": 3,
        "renumbered::unrolled@before-rounds": 1,
        "renumbered::unrolled@in-rounds": 2,
        "renumbered::unrolled@after-rounds": 3,
    },
    "from_macro": {"from_macro::job": 1},
}

SUBJECTS = {
    "task_designs": TASK_DESIGNS,
    "function_kinds": FUNCTION_KINDS,
    "relatives": RELATIVES,
    "optimizer_tricks": OPTIMIZER_TRICKS,
}
SCENARIOS = [(source, scenario) for source in SUBJECTS for scenario in SUBJECTS[source]]


@pytest.mark.parametrize(("source", "scenario"), SCENARIOS)
def test_scenario_alone(start, build, source, scenario):
    subject = start(build.compile(f"{source}.cpp"), scenario)
    assert_stacks(dump(subject.pid), SUBJECTS[source][scenario])


@pytest.mark.parametrize("source", SUBJECTS)
def test_all_scenarios_in_one_process(start, build, capture, source):
    scenarios = SUBJECTS[source]
    subject = start(build.compile(f"{source}.cpp"), *scenarios)
    expected = {stack: count for stacks in scenarios.values() for stack, count in stacks.items()}
    assert_stacks(dump(capture(subject)), expected)


@pytest.mark.parametrize(
    "build", [b for b in MATRIX if b.level == "O2" and not b.toolchain.is_gcc], ids=str
)
def test_clang_really_elides_frames_in_the_elided_scenario(start, build):
    subject = start(build.compile("function_kinds.cpp"), "elided")
    assert subject.fact("elided_frames") == "2"


def test_chain_through_a_shared_library(start, build, capture):
    library = build.compile("plugin.cpp", "-shared", "-fPIC")
    subject = start(build.compile("plugin_host.cpp", str(library)))
    assert_stacks(
        dump(capture(subject)),
        {"host::callback < plugin::dispatch < plugin::serve < host::root": 2},
    )


def test_when_all_is_one_task_with_a_branch_for_each_child(start, build):
    subject = start(build.compile("relatives.cpp"), "counter_in_promise")
    report = dump(subject.pid, "--all")
    assert [len(task["branches"]) for task in report["tasks"]] == [3, 3]
    assert report["totals"]["tasks"] == 2
    assert report["totals"]["frames"] == 2 * (2 + 3 * 2)


def test_innermost_frame_names_its_awaiter(start, build):
    subject = start(build.compile("relatives.cpp"), "awaiter_list", "counter_as_parameter")
    innermost = [stack["frames"][0] for stack in dump(subject.pid)["stacks"]]
    assert {frame["function"]: frame["awaits"] for frame in innermost} == {
        "awaiter_list::reader": "awaiter_list::Lock",
        "awaiter_list::writer": "awaiter_list::Lock",
        "counter_as_parameter::job": "stage::Park",
    }


def test_awaiter_that_leaves_no_code_is_named(start, build):
    report = dump(start(build.compile("optimizer_tricks.cpp"), "traceless").pid)
    innermost = {stack["frames"][0]["kind"]: stack["frames"][0] for stack in report["stacks"]}
    assert innermost.keys() == {"await", "yield"}
    assert innermost["await"]["awaits"] == "std::suspend_always"


def test_yield_is_told_from_await(start, build):
    subject = start(build.compile("function_kinds.cpp"), "sync_generator")
    innermost = [stack["frames"][0] for stack in dump(subject.pid)["stacks"]]
    assert {(frame["function"], frame["kind"]) for frame in innermost} == {
        ("sync_generator::numbers", "yield"),
        ("sync_generator::consumer", "await"),
    }


def test_process_whose_main_thread_has_exited(spawn, dialect_build):
    subject = spawn(dialect_build.compile("main_thread_exits.cpp"))
    assert subject.still_answers()
    assert_stacks(dump(subject.pid), {"survivor": 1})
