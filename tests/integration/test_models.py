"""The models of other systems in examples/, optimized, through each interface."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import pytest

import models
from awaitscope_cli import dump, run, text, tree, why
from marks import places
from model_marks import marked_stack, own_stacks
from models import COMPILERS, EXAMPLES, build
from toolchains import REPOSITORY

pytest_plugins = ["gdb_fixtures"]


@dataclass
class Model:
    build: Callable[[str], Path]
    source: str
    profile: str | None
    output: dict[str, list[str]]
    stacks: dict[str, int]
    values: set[tuple[str, str, str]]
    waits: dict[str, int] = field(default_factory=dict)
    deadlock: set[str] = field(default_factory=set)

    @property
    def options(self):
        return ("--profile", EXAMPLES / self.profile) if self.profile else ()

    def marked(self, stack):
        return marked_stack(EXAMPLES / self.source, stack)

    def expected_stacks(self):
        return Counter({self.marked(stack): count for stack, count in self.stacks.items()})


def nova(builder, profile):
    return Model(
        builder,
        "nova/jobs.nova",
        profile,
        {"loaded": ["41"], "elapsed": ["1"]},
        {"fetch < load < guard": 1, "fetch < load": 1, "follow": 3},
        {("fetch", "key", "7"), ("load", "key", "5")},
        {"timer": 2, "join": 3},
        {"follow"},
    )


def cpc(*flags):
    return Model(
        lambda compiler: models.cpc(*flags, compiler=compiler),
        "cpc/server.c",
        "cpc/cpc.yaml",
        {"ada": ["40"], "bo": ["42"]},
        {"fetch_done < serve_reply < session_end": 3},
        {("fetch_done", "key", "3"), ("serve_reply", "client", '"di"')},
        {"timer": 1, "read": 1, "event": 1},
    )


def macros(source, *truths):
    return Model(
        lambda compiler: build(EXAMPLES / "macros" / source, compiler=compiler),
        f"macros/{source}",
        f"macros/{Path(source).stem}.yaml",
        *truths,
    )


MODELS = {
    "rok": Model(
        models.rok,
        "rok/feed.rok",
        None,
        {"total": ["6"]},
        {"ticks < total": 1, "count < ticks < total": 1, "report": 1, "listen": 1, "linger": 1},
        {("count", "limit", "7"), ("total", "sum", "0"), ("linger", "waits", "true")},
        {"timer": 1, "join": 1, "read": 1, "key": 1},
    ),
    "nova_raw": nova(lambda compiler: models.nova(compiler=compiler), "nova/raw.yaml"),
    "nova_described": nova(models.described_nova, "nova/described.yaml"),
    "cpc": cpc(),
    "ecpc": cpc("-DCPC_ECPC"),
    "protothreads": macros(
        "protothreads.c",
        {"opened": ["10"]},
        {"run_transfer < run_job": 2, "run_job@job-idles": 1},
        {("run_job", "amount", "30")},
        {"mutex": 2},
        {"run_transfer < run_job"},
    ),
    "tatham": macros(
        "tatham.c",
        {"run": ["2", "3"]},
        {"decompress": 1, "count_runs": 1},
        {("decompress", "left", "6"), ("count_runs", "run", "3")},
    ),
    "lowered": macros(
        "lowered.cpp",
        {"square": ["0", "4", "16"]},
        {"series::Range::resume@Range < series::Squares::resume@Squares": 1},
        {("series::Range::resume", "i", "4"), ("series::Squares::resume", "root", "4")},
    ),
}


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]


def started(report):
    stacks = [stack for stack in report["stacks"] if stack["frames"][0]["kind"] != "start"]
    assert not any(stack["incomplete"] or stack["damage"] for stack in stacks)
    return own_stacks({"stacks": stacks})


def assert_tasks(model, report):
    assert started(report) == model.expected_stacks()
    frames = [f for task in report["tasks"] for b in task["branches"] for f in b["frames"]]
    assert model.values <= {
        (frame["function"], local["name"], local["value"])
        for frame in frames
        for local in frame.get("locals", [])
    }
    waits = Counter(wait["kind"] for task in report["tasks"] for wait in task.get("waits", []))
    assert waits == model.waits
    holders = {hold["task"] for lock in report["resources"] for hold in lock["holders"]}
    assert holders <= {task["id"] for task in report["tasks"]}


def assert_findings(model, findings):
    assert [(f["kind"], f["certainty"]) for f in findings] == [("deadlock", "proven")] * bool(
        model.deadlock
    )
    assert {stack for finding in findings for stack in own_stacks(finding)} == {
        model.marked(stack) for stack in model.deadlock
    }


@pytest.mark.parametrize("compiler", COMPILERS)
def test_model_works_and_is_read_live_and_from_its_core(start, model, compiler, tmp_path):
    subject = start(model.build(compiler))
    assert {name: subject.facts[name] for name in model.output} == model.output
    for capture in (lambda: subject.pid, subject.kernel_core):
        target = capture()
        assert run("dump", target, *model.options).stderr == ""
        assert_tasks(model, dump(target, "--locals", *model.options))
        assert_findings(model, why(target, *model.options))
        nodes = places(node["frame"] for node in tree(target, *model.options)["nodes"])
        assert set(nodes) >= {place for stack in model.expected_stacks() for place in stack}
    text("save", target, "--locals", *model.options, "-o", tmp_path / "saved")
    assert_tasks(model, dump(tmp_path / "saved", "--locals"))
    assert_findings(model, why(tmp_path / "saved"))


@pytest.mark.parametrize("launch_gdb", ["system"], indirect=True)
def test_model_is_read_in_gdb(start, model, launch_gdb):
    gdb = launch_gdb()
    gdb(f"attach {start(model.build(COMPILERS[0])).pid}")
    options = " ".join(map(str, model.options))
    assert_tasks(model, gdb.json(f"async dump --locals {options}"))
    assert_findings(model, gdb.json(f"async why {options}")["findings"])
    stack = model.marked(next(iter(model.stacks)))
    branches = {
        places(frame for frame in branch["frames"] if not frame["library"]): task["id"]
        for task in gdb.json(f"async dump --all {options}")["tasks"]
        for branch in task["branches"]
    }
    gdb(f"set async-profiles {options.removeprefix('--profile ')}")
    shown = gdb(f"async task {branches[stack]}", "async bt")
    assert all(f"{place.file}:{place.line}" in shown for place in stack)


def test_blocked_continuation_keeps_its_callers(start, capture):
    model = MODELS["cpc"]
    tasks = dump(capture(start(models.cpc(), "block")), "--all", *model.options)["tasks"]
    stacks = {task["state"]: places(task["branches"][0]["frames"]) for task in tasks}
    assert stacks["running"][-3:] == model.marked("fetch < serve_reply < session_end")
    assert stacks["ready"] == model.marked("session")


def test_timers_show_the_time_left(start):
    tasks = dump(start(models.nova()).pid, "--all", *MODELS["nova_raw"].options)["tasks"]
    left = [w["time_left_ms"] for task in tasks for w in task["waits"] if w["kind"] == "timer"]
    assert [round(milliseconds / 3_600_000) for milliseconds in left] == [1, 1]


def test_tutorial_ends_in_the_examples_profile():
    page = (REPOSITORY / "docs/profile-tutorial.md").read_text()
    last = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)[-1]
    assert last == (EXAMPLES / "macros/protothreads.yaml").read_text()


def test_engine_names_none_of_the_modelled_systems():
    names = re.compile(r"(?<![a-z])(rok|nova|e?cpc|protothreads?|tatham)(?![a-z])", re.IGNORECASE)
    sources = [file for file in (REPOSITORY / "engine").rglob("*") if file.is_file()]
    assert [file.name for file in sources if names.search(file.read_text())] == []
