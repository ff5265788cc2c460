"""The options and the output of dump and tree."""

import json
import re
import shutil
import subprocess
from collections import Counter

import jsonschema
import pytest

from awaitscope_cli import AWAITSCOPE, dump, run, text, tree
from marks import assert_stacks, count_stacks, marked_place, marked_stack, marked_stacks, place
from test_backtraces import TASK_DESIGNS
from toolchains import GCC_BUILD, REPOSITORY, require_program

LAZY, EAGER = TASK_DESIGNS["lazy"], TASK_DESIGNS["eager"]
LEAF_AGAIN = "lazy::leaf@leaf-again < lazy::middle < lazy::root"


@pytest.fixture
def program():
    return GCC_BUILD.compile("task_designs.cpp")


@pytest.fixture
def subject(start, program):
    return start(program, "lazy", "eager")


def location(frame):
    marked = marked_place(frame)
    return f"{marked.file}:{marked.line}"


def test_head_describes_the_target(subject, capture):
    target = capture(subject)
    report = dump(target)
    head = report["target"]
    assert (head["pid"], head["name"]) == (subject.pid, "task_designs")
    assert (head["kind"], head["pause_ms"]) == (
        ("process", 0) if target == subject.pid else ("core", None)
    )
    assert report["totals"] == {"tasks": 8, "frames": 22, "finished": 0, "unverified": 0}


def test_largest_group_comes_first(subject):
    assert [stack["count"] for stack in dump(subject.pid)["stacks"]] == [3, 2, 2, 1]


def test_all_lists_each_task_under_its_root_frames_address(subject):
    assert "tasks" not in dump(subject.pid)
    tasks = dump(subject.pid, "--all")["tasks"]
    branches = [{"count": 1, **branch} for task in tasks for branch in task["branches"]]
    assert count_stacks(branches) == marked_stacks(LAZY | EAGER)
    for task in tasks:
        assert task["id"] == task["branches"][0]["frames"][-1]["address"]
        assert (task["state"], task["thread"]) == ("suspended", None)


def test_task_selects_one_task(subject):
    chosen = dump(subject.pid, "--all")["tasks"][3]
    assert dump(subject.pid, "--task", chosen["id"])["tasks"] == [chosen]
    assert chosen["id"] in text("dump", subject.pid, "--task", chosen["id"])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--with", "lazy::middle"], LAZY),
        (["--without", "lazy::middle"], EAGER),
        (["--with", "stage::Park"], LAZY | EAGER),
        (["--with", location("@leaf-again")], {LEAF_AGAIN: 2}),
        (["--with", "root", "--without", "lazy::"], EAGER),
        (["--with", "no such frame"], {}),
    ],
    ids=["function", "without", "awaiter", "line", "both", "nothing"],
)
def test_filters_keep_or_drop_whole_tasks(subject, options, expected):
    assert_stacks(dump(subject.pid, *options), expected)


def test_text_has_a_summary_and_a_paragraph_for_each_group(subject):
    summary, *groups = text("dump", subject.pid).strip().split("\n\n")
    assert summary.startswith(f"task_designs (pid {subject.pid}): 8 tasks in 4 groups")
    assert "without a pause" in summary
    assert [group.split()[0] for group in groups] == ["3", "2", "2", "1"]

    heading, *lines = groups[0].splitlines()
    assert heading.startswith("3 tasks")
    for line, frame in zip(lines, ["lazy::leaf", "lazy::middle", "lazy::root"], strict=True):
        assert re.match(rf"  {frame} +\S*{location(frame)}\b", line)
    assert "stage::Park" in groups[0]


def test_success_is_quiet_and_a_pipe_gets_no_colour(subject):
    result = run("dump", subject.pid)
    assert (result.returncode, result.stderr) == (0, "")
    assert "\x1b" not in result.stdout


def test_output_can_go_to_a_file(subject, tmp_path):
    file = tmp_path / "dump.json"
    assert text("dump", subject.pid, "--format", "json", "-o", file) == ""
    assert_stacks(json.loads(file.read_text()), LAZY | EAGER)


def test_tree_merges_stacks_from_their_roots(subject, capture):
    expected = Counter()
    for stack, count in (LAZY | EAGER).items():
        from_root = marked_stack(stack)[::-1]
        for length in range(1, len(from_root) + 1):
            expected[from_root[:length]] += count

    shown, path = [], ()
    for node in tree(capture(subject))["nodes"]:
        path = (*path[: node["depth"]], place(node["frame"]))
        shown.append((path, node["count"]))
    assert sorted(shown) == sorted(expected.items())


def test_tree_text_indents_a_callee_under_its_caller(subject):
    lines = text("tree", subject.pid, "--with", "eager").splitlines()
    root, leaf = [line for line in lines if "eager::" in line]
    assert root.index("eager::root") < leaf.index("eager::leaf")
    assert location("eager::root") in root
    assert location("eager::leaf") in leaf


def test_exe_names_the_program_of_a_core_after_it_has_moved(start, program, tmp_path):
    original = tmp_path / "original"
    shutil.copy(program, original)
    core = start(original, "lazy").kernel_core()
    moved = original.rename(tmp_path / "moved")
    assert_stacks(dump(core, "--exe", moved), LAZY)


@pytest.mark.parametrize("command", ["dump", "tree"])
def test_json_follows_the_published_schema(spawn, start, command):
    schema = json.loads((REPOSITORY / "docs/reference" / f"{command}.schema.json").read_text())
    validator = jsonschema.validators.validator_for(schema)(schema)
    targets = [
        spawn(GCC_BUILD.compile("running.cpp"), "segfault").crash_core(),
        start(GCC_BUILD.compile("running.cpp"), "inlined").pid,
        start(GCC_BUILD.compile("lifetimes.cpp"), "not_started", "finished").pid,
        start(GCC_BUILD.compile("pathological.cpp"), "cyclic", "healthy", "wild").pid,
        start(GCC_BUILD.compile("locals.cpp")).pid,
    ]
    for target in targets:
        for options in ([], ["--all", "--full", "--locals"]):
            report = json.loads(text(command, target, "--format", "json", *options))
            assert [error.message for error in validator.iter_errors(report)] == []
    assert not validator.is_valid({"schema": 1}), "the schema demands something"


@pytest.mark.unsanitized
def test_installed_program_works(subject, tmp_path):
    prefix = tmp_path / "prefix"
    install = [require_program("cmake"), "--install", AWAITSCOPE.parent, "--prefix", prefix]
    subprocess.run(install, check=True)
    result = run("dump", subject.pid, "--format", "json", program=prefix / "bin" / "awaitscope")
    assert_stacks(json.loads(result.stdout), LAZY | EAGER)
