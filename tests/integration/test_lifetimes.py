"""Frames that have not started or have finished are told apart, and dead ones are left out."""

from pathlib import Path

import pytest

from awaitscope_cli import dump
from marks import assert_stacks, marked_place, places
from toolchains import require_file

JEMALLOC = Path("/usr/lib/x86_64-linux-gnu/libjemalloc.so.2")


def test_tasks_that_have_not_started_stand_at_their_function(start, build, capture):
    report = dump(capture(start(build.compile("lifetimes.cpp"), "not_started")))
    assert_stacks(report, {"not_started::idle": 2, "not_started::owner": 1})
    assert [stack["frames"][0]["kind"] for stack in report["stacks"]] == ["start", "await"]


def test_finished_frames_that_are_still_owned_are_counted_apart(start, build, capture):
    report = dump(capture(start(build.compile("lifetimes.cpp"), "finished")))
    assert_stacks(report, {"finished::owner": 1})
    (group,) = report["finished"]
    (frame,) = group["frames"]
    assert (frame["function"], frame["kind"]) == ("finished::answer", "done")
    assert group["count"] == report["totals"]["finished"] == 3


def assert_survivors_are_listed(report, subject):
    tasks = {task["id"]: task for task in report["tasks"]}
    assert tasks.keys() >= set(subject.facts["live"])
    marks = [marked_place(f"@{mark}").line for mark in ("mortal-leaf", "mortal-root")]
    for address in subject.facts["live"]:
        (branch,) = tasks[address]["branches"]
        assert [place.line for place in places(branch["frames"])] == marks


def assert_only_survivors_are_listed(report, subject):
    assert sorted(task["id"] for task in report["tasks"]) == sorted(subject.facts["live"])
    assert report["finished"] == []
    assert report["totals"]["unverified"] == 0


def test_destroyed_frames_are_not_listed(start, build, capture):
    subject = start(build.compile("lifetimes.cpp"), "destroyed")
    report = dump(capture(subject), "--all")
    assert_survivors_are_listed(report, subject)
    assert_only_survivors_are_listed(report, subject)


@pytest.mark.parametrize("allocator", ["own_pool", "jemalloc"])
def test_dead_frames_in_an_unknown_allocator_are_never_verified(start, build, capture, allocator):
    program = build.compile("lifetimes.cpp")
    if allocator == "own_pool":
        subject = start(program, "pooled")
    else:
        subject = start(program, "destroyed", env={"LD_PRELOAD": str(require_file(JEMALLOC))})
    report = dump(capture(subject), "--all")

    assert_survivors_are_listed(report, subject)
    verified = {task["id"] for task in report["tasks"] if not task["unverified"]}
    assert verified <= set(subject.facts["live"])
    if build.toolchain.is_gcc:
        assert_only_survivors_are_listed(report, subject)


def test_cached_frame_whose_tag_changed_nothing_is_not_listed(start, build, tmp_path):
    profile = tmp_path / "pool.yaml"
    profile.write_text("{version: 1, promises: [{types: [Lazy::promise_type], pool: size-tag}]}")
    subject = start(build.compile("tagged_pool.cpp"))
    tasks = dump(subject.pid, "--all", "--profile", profile)["tasks"]
    assert [(task["id"], task["unverified"]) for task in tasks] == [(subject.fact("live"), False)]
