"""Lowered programs on the executor: what they do, and what awaitscope and gdb see of them."""

import re
import urllib.request
from collections import Counter

import pytest

from async_c import (
    ASYNC_SUBJECTS,
    CLANG_O0,
    CLANG_O2,
    GCC_O0,
    GCC_O2,
    ORDINARY,
    SANITIZED,
    STRICT,
    marked_lines,
    output_of,
)
from awaitscope_cli import dump
from toolchains import REPOSITORY, require_program

PARKED = ASYNC_SUBJECTS / "parked.c"
LINES = marked_lines(PARKED.read_text().splitlines())
SHOP = REPOSITORY / "examples/async_c/shop.c"


def lowered_frames(frames):
    return [frame for frame in frames if frame["kind"] != "native"]


def marked(stack):
    """`function@mark < function` as in marks.py."""
    frames = (frame.partition("@") for frame in stack.split(" < "))
    return tuple((function, LINES[mark or function]) for function, _, mark in frames)


@pytest.mark.parametrize("configuration", [GCC_O2, CLANG_O2, SANITIZED[0], SANITIZED[3]], ids=str)
def test_tasks_generators_and_operations_work(configuration, tmp_path):
    program = configuration.lower(ASYNC_SUBJECTS / "tasks.c", tmp_path, *STRICT, "-Wshadow")
    assert output_of(program) == "passed\n"


@pytest.mark.parametrize("configuration", ORDINARY, ids=str)
@pytest.mark.parametrize("flags", [(), ("-Wl,--gc-sections", "-flto")], ids=["plain", "gc-lto"])
def test_dumps_follow_every_kind_of_link(configuration, flags, start, tmp_path):
    report = dump(start(configuration.lower(PARKED, tmp_path, *flags)).pid, "--locals")
    branches = [
        lowered_frames(branch["frames"]) for task in report["tasks"] for branch in task["branches"]
    ]
    stacks = [tuple((frame["function"], frame["line"]) for frame in frames) for frames in branches]
    expected = [
        "stage",
        "in_macro < with_locals",
        "in_macro < recursive@recursion-ends < recursive < recursive",
        "in_macro < chooses",
        "in_macro < recursive@recursion-ends < chooses",
        "stream < consumes",
        "in_macro < consumes@dawdles",
        "stream@yielded < consumes@dawdles",
    ]
    assert Counter(stacks) == Counter(map(marked, expected))

    _, frame = branches[stacks.index(marked("in_macro < with_locals"))]
    assert {local["name"]: local["value"] for local in frame["locals"]} == {
        "sku": "1207",
        "label": '"a label"',
        "total": "2415",
        "small": "200",
        "text": '"kept"',
        "order": '{sku = 1207, note = "rush"}',
    }
    sites = {
        (task["spawn_site"]["function"], task["spawn_site"]["line"]) for task in report["tasks"]
    }
    assert ("stage", LINES["spawns-locals"]) in sites


@pytest.mark.unsanitized
@pytest.mark.parametrize("configuration", [GCC_O0, CLANG_O0], ids=str)
def test_gdb_steps_through_the_source_and_prints_locals(configuration, tmp_path):
    commands = [f"break {LINES['first-step']}", "run", "next", "next", "next"]
    commands += [f"break {LINES['child-runs']}", "continue", "up", "output key", "echo \\n"]
    commands += [f"break {LINES['after-await']}", "continue"]
    commands += ['printf "%d %d %s\\n", plain, pointed_at, large']
    shown = output_of(
        require_program("gdb"),
        *("-nx", "-batch", configuration.lower(PARKED, tmp_path)),
        *(f"-ex={command}" for command in ["list stepped", "echo START\\n", *commands]),
    ).partition("START")[2]
    assert re.findall(r"^\d+\t.*// @(\S+)$", shown, re.MULTILINE) == [
        *("first-step", "second-step", "third-step", "fourth-step"),
        *("child-runs", "fourth-step", "after-await"),
    ]
    assert "\n5\n" in shown
    assert shown.endswith("\n6 41 large\n")


SIZES = """
#include <awaitscope/async.h>
#include <stdio.h>
#include <string.h>
static async void rest(void) { await(ascope_yield()); }
static async int dead_before(int n) {
    char large[4000];
    memset(large, n, sizeof large);
    int sum = large[n];
    await(rest());
    return sum;
}
static async int unborn(int n) {
    char large[4000];
    await(rest());
    return puts(memset(large, n, 1));
}
static async int one_after_another(int n) {
    int first[1000], second[1000];
    first[n] = 1;
    await(rest());
    second[n] = first[n] > 0;
    await(rest());
    return second[n];
}
static async int in_blocks(void) {
    { char first[4000] = ""; await(rest()); puts(first); perror(first); }
    { char second[4000] = ""; perror(second); await(rest()); }
    return 0;
}
static async int children_in_turn(void) { await(in_blocks()); return await(in_blocks()); }
static async int in_turn(int n) {
    int first[1000], second[1000];
    first[n] = 1;
    await(rest());
    int carried = first[n];
    second[n] = carried;
    await(rest());
    return second[n];
}
#define SHOW(name, ...) { struct ascope_call call = ascope_call_of(name(__VA_ARGS__)); \\
    printf(#name " %zu\\n", call.type->size / 4000); ascope_call_destroy(&call); }
int main(void) {
    SHOW(dead_before, 1) SHOW(unborn, 1) SHOW(one_after_another, 1) SHOW(in_blocks)
    SHOW(children_in_turn) SHOW(in_turn, 1)
}
"""


def test_frames_hold_only_what_is_live_and_share_space(tmp_path):
    (source := tmp_path / "sizes.c").write_text(SIZES)
    arrays_held = dict(map(str.split, output_of(GCC_O0.lower(source, tmp_path)).splitlines()))
    assert arrays_held == {
        "dead_before": "0",
        "unborn": "0",
        # One statement uses both arrays.
        "one_after_another": "2",
        "in_blocks": "1",
        "children_in_turn": "1",
        "in_turn": "1",
    }


@pytest.fixture
def shop(spawn, tmp_path):
    """Starts the example, and gives its process id and its address."""
    program = GCC_O2.lower(SHOP, tmp_path, *STRICT)

    def start_shop(*arguments):
        subject = spawn(program, *arguments)
        return subject.pid, re.search(r"http://127\.0\.0\.1:\d+", subject.wait_for_greeting())[0]

    return start_shop


def test_the_example_serves_http(shop):
    _, address = shop()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    replies = [opener.open(f"{address}/{path}").read() for path in ("buy", "restock", "stock")]
    assert replies == [b"99 in stock\n", b"109 in stock\n", b"109 in stock\n"]


def test_the_example_deadlocks_when_asked(shop):
    pid, _ = shop("--deadlock")
    counts = Counter()
    for stack in dump(pid)["stacks"]:
        counts[lowered_frames(stack["frames"])[0]["function"]] += stack["count"]
    assert (counts["restock_in_a_hurry"], counts["post_to_ledger"], counts["buy"]) == (1, 1, 19)


def test_the_task_that_adopts_a_guard_is_its_holder(start, tmp_path):
    source = ASYNC_SUBJECTS / "handed_guard.c"
    report = dump(start(GCC_O2.lower(source, tmp_path)).pid, "--all")
    ids = {task["branches"][0]["frames"][-1]["function"]: task["id"] for task in report["tasks"]}
    (hold,) = [hold for resource in report["resources"] for hold in resource["holders"]]
    assert hold["task"] == ids["heir"]
    assert hold["site"]["line"] == marked_lines(source.read_text().splitlines())["adopts"]
