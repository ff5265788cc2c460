"""Without DWARF a link between frames may be lost, but none is made up."""

from collections import Counter
from itertools import pairwise

import pytest

from awaitscope_cli import dump
from deployed import tool
from test_backtraces import SUBJECTS
from toolchains import CLANG_14, CLANG_19, CLANG_BUILD, GCC_BUILD, LIBCXX_BUILD, Build


@pytest.fixture
def stacks_of(start, tmp_path):
    def strip_and_dump(program, *scenarios):
        tool("objcopy", "--strip-debug", program, tmp_path / program.name)
        return dump(start(tmp_path / program.name, *scenarios).pid)["stacks"]

    return strip_and_dump


@pytest.mark.parametrize(
    "build", [GCC_BUILD, CLANG_BUILD, LIBCXX_BUILD, Build(CLANG_14, "O0")], ids=str
)
@pytest.mark.parametrize(
    ("source", "kept"),
    [
        ("relatives", ("awaiter_list::writer", "awaiter_list::root")),
        ("function_kinds", ("members::hidden", "members::Session::flush")),
        ("task_designs", ("lazy::middle", "lazy::root")),
    ],
)
def test_no_link_is_made_up(stacks_of, build, source, kept):
    true_links = {
        link
        for stacks in SUBJECTS[source].values()
        for stack in stacks
        for link in pairwise(frame.partition("@")[0] for frame in stack.split(" < "))
    }
    stacks = stacks_of(build.compile(f"{source}.cpp"), *SUBJECTS[source])
    links = {link for s in stacks for link in pairwise(f["function"] for f in s["frames"])}
    assert links <= true_links
    assert kept in links


@pytest.mark.parametrize("build", [CLANG_BUILD, Build(CLANG_19, "O0")], ids=str)
def test_neighbours_in_a_wait_list_are_not_linked(stacks_of, build):
    counts = Counter()
    for stack in stacks_of(build.compile("wait_lists.cpp")):
        assert not stack["unverified"]
        counts[tuple(f["function"].partition("<")[0] for f in stack["frames"])] += stack["count"]
    assert counts == {("reader",): 9, ("writer", "root"): 9}


@pytest.mark.parametrize("build", [CLANG_BUILD, Build(CLANG_19, "O0")], ids=str)
@pytest.mark.parametrize("scenario", ["destroyed", "pooled"])
def test_no_dead_frame_is_verified(start, tmp_path, build, scenario):
    tool("objcopy", "--strip-debug", build.compile("lifetimes.cpp"), tmp_path / "lifetimes")
    subject = start(tmp_path / "lifetimes", scenario)
    tasks = dump(subject.pid, "--all")["tasks"]
    verified = {task["id"] for task in tasks if not task["unverified"]}
    assert verified == set(subject.facts["live"])
