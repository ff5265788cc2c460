"""Frames that dwarfgen has described are followed by each link rule, and damage is bounded."""

import json
import subprocess

import pytest

from awaitscope_cli import BUILT, dump, run, text
from described_programs import HOOKS_FLAGS, described_subject, frames_object, outline
from schemas import validate
from toolchains import GCC_BUILD, REPOSITORY, SUBJECTS, require_program

SOUND = {
    "embedded": {"leaf:110 < tale::middle:210": 1},
    "pointer": {"leaf:110 < tale::middle:220": 1},
    "null": {"tale::middle:220": 1},
    "future": {"leaf:110 < tale::middle:230": 1},
    "any": {"leaf:110 < tale::middle:240": 1},
    "collected": {"leaf:110 < tale::middle:250": 1},
    "array": {"leaf:110 < tale::middle:260": 1, "leaf:100 < tale::middle:260": 1},
    "slice": {"leaf:110 < tale::middle:270": 50_000},
    "list": {"leaf:110 < tale::middle:280": 3},
    "ring": {"leaf:110 < tale::middle:280": 5_000},
    "race": {"leaf:110 < tale::middle:290": 1},
    "owned": {"tale::middle:300": 1, "leaf:120 < tale::middle:300": 1},
    "upward": {"tale::middle:310 < tale::middle:310 < tale::middle:220": 1},
    "first_word": {"leaf:110": 1},
    "unknown_state": {"tale::middle:None": 1},
}

DAMAGED = {
    "cycle": (" < ".join(["tale::middle:240"] * 3), "cycle"),
    "cycle_upward": (" < ".join(["tale::middle:310"] * 3), "cycle"),
    "wild_pointer": ("tale::middle:220", "wild-pointer"),
    "wild_key": ("tale::middle:230", "wild-pointer"),
    "wild_count": ("tale::middle:270", "wild-pointer"),
    "wild_root": ("leaf:None", "wild-pointer"),
}


@pytest.fixture
def links():
    return described_subject("links")


def counts(report):
    return {outline(stack): stack["count"] for stack in report["stacks"]}


@pytest.mark.parametrize("scenario", SOUND)
def test_each_rule_leads_to_its_frames(start, links, scenario):
    report = dump(start(links, scenario).pid)
    assert counts(report) == SOUND[scenario]
    assert report["totals"]["tasks"] == 1
    assert not any(stack["damage"] or stack["incomplete"] for stack in report["stacks"])


def test_all_rules_work_side_by_side(start, links, capture):
    scenarios = [name for name in SOUND if name != "ring"]
    expected = {stack: count for name in scenarios for stack, count in SOUND[name].items()}
    assert counts(dump(capture(start(links, *scenarios)))) == expected


def test_a_held_child_is_a_branch_that_is_not_awaited(start, links):
    subject = start(links, "owned")
    awaited = {outline(stack): stack["awaited"] for stack in dump(subject.pid)["stacks"]}
    assert awaited == {"tale::middle:300": True, "leaf:120 < tale::middle:300": False}
    assert text("dump", subject.pid).count("[not awaited]") == 1


def test_locals_are_those_of_the_state(start, links, capture):
    (task,) = dump(capture(start(links, "array")), "--locals")["tasks"]
    leaves = {branch["frames"][0]["kind"]: branch["frames"][0] for branch in task["branches"]}
    number, level = {"name": "number", "value": "7"}, {"name": "level", "value": "-3"}
    assert leaves["await"]["locals"] == [number, level]
    assert leaves["await"]["awaits"] == "a letter"
    assert leaves["start"]["locals"] == [number]
    assert task["branches"][0]["frames"][1]["locals"] == []


def test_each_task_gets_its_own_frames_wherever_they_lie(start, links):
    tasks = dump(start(links, "scattered").pid, "--locals")["tasks"]
    numbers = [task["branches"][0]["frames"][0]["locals"][0]["value"] for task in tasks]
    assert numbers == [task["id"] for task in tasks] == [str(n) for n in range(1, 10_001)]


def test_a_running_frame_that_has_stored_its_last_state_keeps_its_callers(start, links):
    assert counts(dump(start(links, "returning").pid)) == {"leaf:None < tale::middle:220": 1}


def test_a_key_that_two_types_share_names_both_and_no_line(start, links):
    assert counts(dump(start(links, "twins").pid)) == {"twin or other_twin:None": 1}


@pytest.mark.parametrize("scenario", ["deep", "deep_upward"])
def test_a_chain_a_million_deep_is_whole(start, links, scenario):
    assert "the frame above repeats 999,998 more times" in text("dump", start(links, scenario).pid)


@pytest.mark.parametrize("scenario", DAMAGED)
def test_damage_is_marked_and_spoils_no_other_task(start, links, scenario, capture):
    stacks = dump(capture(start(links, scenario, "embedded")))["stacks"]
    found = {(outline(stack), stack["damage"]) for stack in stacks}
    assert found == {DAMAGED[scenario], ("leaf:110 < tale::middle:210", None)}


def test_stripped_program_still_lists_its_tasks(start, links, tmp_path, capture):
    stripped = tmp_path / "stripped"
    subprocess.run([require_program("strip"), links, "-o", stripped], check=True)
    result = run("dump", capture(start(stripped, "embedded", "list")), "--all", "--format", "json")
    assert "has no debug info" in result.stderr
    tasks = json.loads(result.stdout)["tasks"]
    assert [(task["id"], task["state"]) for task in tasks] == [("1", "waiting"), ("2", "waiting")]
    for task in tasks:
        assert task["spawn_site"]["function"] == "spawn"
        assert task["branches"][0]["incomplete"]
        assert task["branches"][0]["frames"][0]["line"] is None


def test_a_jits_images_are_read(start, capture):
    library = [f"-I{REPOSITORY}/dwarfgen/include", str(BUILT / "dwarfgen/libawaitscope-dwarfgen.a")]
    jit = GCC_BUILD.compile("described/jit.cpp", *HOOKS_FLAGS, *library, "-ldwarf", "-lelf")
    tasks = dump(capture(start(jit)), "--locals")["tasks"]
    first, withdrawn, third = (task["branches"][0] for task in tasks)
    assert (outline(first), outline(third)) == ("first:11", "third:33")
    assert first["frames"][0]["locals"] == [{"name": "count", "value": "-42"}]
    assert withdrawn["frames"][0]["function"].startswith("0x")


def test_descriptions_without_tables_get_the_remedy(start):
    frames = frames_object(SUBJECTS / "described/links.frames.yaml")
    flags = (frames, HOOKS_FLAGS[0], "-DASCOPE_HOOKS_OFF")
    result = run("dump", start(GCC_BUILD.compile("described/links.cpp", *flags), "any").pid)
    assert result.returncode == 2
    assert "keeps no table of its tasks" in result.stderr
    assert "awaitscope-hooks" in result.stderr


@pytest.mark.parametrize("command", ["dump", "tree"])
def test_json_follows_the_published_schema(start, links, command):
    subject = start(links, "owned", "cycle", "first_word")
    validate(json.loads(text(command, subject.pid, "--all", "--format", "json")), command)
