"""Each rule by which a profile describes a runtime, on sound, damaged and moving targets."""

import json
import re
import subprocess

import jsonschema
import pytest
import yaml

from awaitscope_cli import dump, run
from marks import places
from model_marks import marked_stack
from models import EXAMPLES, PROFILED, build
from test_errors import assert_refused
from toolchains import REPOSITORY

SOURCE = PROFILED / "machines.c"
SCHEMA = json.loads((REPOSITORY / "docs/reference" / "profile.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
FRAME = "function: step, type: struct frame, line: line, locals: [number]"


@pytest.fixture
def machines(start):
    return lambda *mode: start(build(SOURCE), *mode)


@pytest.fixture
def profile(tmp_path):
    """Writes a profile that the schema accepts, and returns the options that add it."""

    def write(*roots, frame="awaits: child", task="id: number", more=""):
        text = "version: 1\nroots:\n" + "".join(f"  - {{{root}}}\n" for root in roots)
        text += f"task: {{{task}}}\nframes: [{{{FRAME}, {frame}}}]\n{more}"
        VALIDATOR.validate(yaml.safe_load(text))
        (tmp_path / "machines.yaml").write_text(text)
        return "--profile", tmp_path / "machines.yaml"

    return write


def numbers(branch):
    return [int(frame["locals"][0]["value"]) for frame in branch["frames"]]


def numbered_stacks(report):
    return sorted(numbers(branch) for task in report["tasks"] for branch in task["branches"])


ROOTS = {
    "array: table, where: line": [-13, 11],
    "array: table, where: flag && number < 0": [-13],
    "array: table, count: 2, where: line != 0": [11],
    "array: table + 1, count: 2, stride: 2 * sizeof(struct frame)": [-13, 11],
    "array: pointers": [20, 22],
    "array: '(void *)&symbol(\"pointers\")', count: 3, type: struct frame": [20, 22],
    "heap: pointers, count: 1": [20],
    "ring: ring.slots, head: ring.head, tail: ring.tail": [30, 31, 33],
    "ring: ring.slots, head: 3, tail: 1": [30, 33],
    "ring: ring.slots, head: 1, count: 2": [31, 32],
    "tree: tree, next: [next, other]": [40, 41, 42, 43],
    "list: tree, next: other, end: tree->other->other": [40, 42],
    "object: 'container_of(&tree->other->next, struct frame, next)'": [42],
    "object: '(struct frame *)ptr(tree + offsetof(struct frame, other))'": [42],
    "object: 'table[3].number >> 1 == -7 && 7 % 4 * 2 == 6 ? tree : leaf'": [40],
    "array: pointers, as: outer, each: {object: tree, where: outer->number == 22}": [40],
    "list: own_tasks, next: next": [1, 1, 2, 2],
}


def test_each_kind_of_root_finds_just_its_tasks(machines, capture, profile):
    target = capture(machines())
    for root, expected in ROOTS.items():
        report = dump(target, "--locals", *profile(root))
        assert numbered_stacks(report) == [[number] for number in expected], root
        assert len({task["id"] for task in report["tasks"]}) == len(expected)


@pytest.mark.parametrize(
    ("root", "frame", "expected"),
    [
        ("object: leaf->parent->parent", "awaits: child", [[52, 51, 50]]),
        ("object: leaf", "parent: parent", [[52, 51, 50]]),
        ("object: tree", "awaits: [next, other]", [[41, 40], [43, 42, 40]]),
        (
            "object: leaf, calls: {list: this, next: parent, order: innermost-first}",
            "size: 40",
            [[52, 51, 50]],
        ),
        ("object: leaf, calls: {array: stack, order: outermost-first}", "size: 40", [[61, 60]]),
    ],
    ids=["child", "parent", "branches", "list of callers", "array of callers"],
)
def test_links_lead_to_whole_stacks(machines, profile, root, frame, expected):
    report = dump(machines().pid, "--locals", *profile(root, frame=frame))
    assert numbered_stacks(report) == expected


def test_wrappers_and_bases_are_seen_through_and_a_root_needs_no_symbol(start, tmp_path):
    source = PROFILED / "wrapped.cpp"
    program = build(source)
    symbols = subprocess.check_output(["nm", "--demangle", program], text=True)
    offset = re.search(r"(\w+) B app::first$", symbols, re.MULTILINE)[1]
    subject, file = start(program), tmp_path / "wrapped.yaml"
    for root in ("app::first", f'(app::Job *)ptr(module("wrapped") + 0x{offset})'):
        frame = {"function": "app::Job::run", "line": "line", "awaits": ["child", "shared_child"]}
        file.write_text(json.dumps({"version": 1, "roots": {"object": root}, "frames": frame}))
        report = dump(subject.pid, "--locals", "--profile", file)
        assert numbered_stacks(report) == [[3, 2, 1]]
        assert set(places(report["stacks"][0]["frames"])) == set(
            marked_stack(source, "app::Job::run@run")
        )


def test_a_frame_of_its_own_type_has_the_members_of_its_header(machines, profile):
    own = "{key: 70, type: payment, locals: [amount]}, {key: 71}"
    options = profile(
        "object: (struct frame *)due", frame=f"key: number, awaits: child, coroutines: [{own}]"
    )
    (task,) = dump(machines().pid, "--locals", *options)["tasks"]
    (branch,) = task["branches"]
    assert places(branch["frames"]) == marked_stack(SOURCE, "step@first < step@second")
    assert [local["value"] for local in branch["frames"][1]["locals"]] == ["70", "250"]


def test_a_task_with_the_number_0_is_referred_to_by_its_address(machines, profile):
    options = profile(
        "array: ring.slots", task="id: number - 30, spawner: 'ring.slots[number / 33]'"
    )
    *numbered, first = dump(machines().pid, "--all", *options)["tasks"]
    assert first["id"].startswith("0x")
    assert [task["spawner"] for task in numbered] == [first["id"], first["id"], "1"]


def test_owned_frame_is_not_awaited(machines, profile):
    (task,) = dump(machines().pid, "--locals", *profile("object: tree", frame="owns: next"))[
        "tasks"
    ]
    assert {branch["awaited"]: numbers(branch) for branch in task["branches"]} == {
        True: [40],
        False: [41, 40],
    }


def test_roots_of_one_task_add_up(machines, profile):
    roots = [
        "array: ring.slots, state: waiting, wait: parked, spawner_id: 30 * (number > 30)",
        "ring: ring.slots, head: 3, count: 2, queue: next",
    ]
    tasks = dump(machines().pid, "--all", *profile(*roots))["tasks"]
    assert [(t["id"], t["state"], t["queue"] and t["queue"]["position"]) for t in tasks] == [
        ("30", "ready", 2),
        ("31", "waiting", None),
        ("32", "waiting", None),
        ("33", "ready", 1),
    ]
    assert (tasks[1]["waits"][0]["reason"], tasks[1]["spawner"]) == ("parked", "30")


@pytest.mark.parametrize("task", ["id: number, running_if: this == current", "id: number"])
def test_running_task_has_its_threads_line(machines, capture, profile, task):
    tasks = dump(capture(machines("blocked")), "--all", *profile("array: pointers", task=task))
    resting, running = tasks["tasks"]
    assert (resting["state"], running["state"]) == ("suspended", "running")
    assert places(running["branches"][0]["frames"])[-1:] == marked_stack(SOURCE, "step@blocks")


def test_damaged_links_spoil_only_their_own_stacks(machines, profile):
    subject = machines("damaged")
    roots = "list: damaged, next: next", "array: pointers, count: wild_count"
    result = run("dump", subject.pid, "--format", "json", *profile(*roots))
    stacks = json.loads(result.stdout)["stacks"]
    assert {stack["damage"]: len(stack["frames"]) for stack in stacks} == {
        "cycle": 2,
        "wild-pointer": 1,
        None: int(subject.fact("depth")),
    }
    assert re.search(r"machines.yaml:3:\d+: `list` has a cycle", result.stderr)
    assert re.search(r"machines.yaml:4:\d+: `array` has a length that cannot be", result.stderr)


@pytest.mark.parametrize("marker", [", state: running", ""], ids=["marked", "unmarked"])
def test_moving_tasks_are_listed_once_and_never_torn(machines, profile, marker):
    subject = machines("moving")
    movers, resters = int(subject.fact("movers")), int(subject.fact("resters"))
    options = profile(
        "array: lists, each: {list: this, next: next}",
        "list: damaged, next: next",
        f"object: current{marker}",
    )
    whole = {marked_stack(SOURCE, f"step@{stop} < step@{stop}") for stop in ("first", "second")}
    for _ in range(5):
        tasks = dump(subject.pid, "--all", *options)["tasks"]
        assert [int(task["id"]) for task in tasks] == list(range(1, movers + resters + 1))
        for task in tasks:
            (branch,) = task["branches"]
            has_moved = int(task["id"]) <= movers
            if has_moved and branch["incomplete"]:
                assert [frame["line"] for frame in branch["frames"]] == [None]
            elif not has_moved or task["state"] != "running":
                assert places(branch["frames"]) in whole


@pytest.mark.parametrize(
    ("root", "cause"),
    [
        ("object: tre", "no member, variable or function `tre`"),
        ("object: tree->nxt", "`frame` has no member `nxt`"),
        ("object: due->sum", "the struct has no member `sum`"),
        ("array: tree", "no array of a known length"),
        ("object: (struct fram *)tree", "no type `fram`"),
    ],
)
def test_root_that_does_not_fit_is_refused_with_its_line(machines, profile, root, cause):
    result = run("dump", machines().pid, *profile(root))
    assert_refused(result, cause)
    assert_refused(result, "machines.yaml:3:")


def test_link_that_does_not_fit_leaves_a_stack_incomplete(machines, profile):
    options = profile("object: tree", "object: absent, optional: true", frame="awaits: kid")
    result = run("dump", machines().pid, "--format", "json", *options)
    assert [stack["incomplete"] for stack in json.loads(result.stdout)["stacks"]] == [True]
    assert "`kid`" in result.stderr
    assert "absent" not in result.stderr


def test_an_id_is_not_taken_for_an_address_nor_an_address_for_a_time(machines, profile):
    subject = machines()
    for task, remedy in {
        "spawner: number": "`spawner_id`",
        "wait: {task: number}": "`task_id`",
        "wait: {mutex: next, holder: number}": "`holder_id`",
        "wait: {timer: next, unit: ns, clock: monotonic}": "tv_nsec",
    }.items():
        result = run("dump", subject.pid, *profile("object: tree", task=task))
        assert (result.returncode, remedy in result.stderr) == (0, True), task
        assert "left" not in result.stdout


def test_doctor_shows_what_each_rule_matched_and_where_it_failed(machines, profile):
    roots = "array: pointers", "object: damaged", "list: tree, next: nxt"
    lines = run("doctor", machines().pid, *profile(*roots)).stdout
    assert re.search(r"machines.yaml:3\b.*array: pointers.*matched 2 tasks", lines)
    assert re.search(r"machines.yaml:4\b.*object: damaged.*matched nothing", lines)
    assert re.search(r"machines.yaml:5\b.*next: nxt.*no member `nxt`", lines)
    assert re.search(r"machines.yaml:7\b.*function: step.*matched 2 frames", lines)


def test_doctor_counts_the_states_of_outermost_frames(start):
    source = REPOSITORY / "tests/bench/listed_tasks.c"
    subject = start(build(source), "3")
    lines = run("doctor", subject.pid, "--profile", source.with_suffix(".yaml")).stdout
    assert re.findall(r"states {.*matched (.*)", lines) == ["3 frames"] * 3


def test_schema_accepts_the_shipped_profiles():
    files = [*EXAMPLES.glob("*/*.yaml"), *REPOSITORY.glob("engine/profiles/*.yaml")]
    profiles = [file for file in files if not file.name.endswith(".frames.yaml")]
    assert len(profiles) >= 9
    VALIDATOR.check_schema(SCHEMA)
    for file in profiles:
        VALIDATOR.validate(yaml.safe_load(file.read_text()))


def test_schema_and_manual_have_every_key():
    tables = (REPOSITORY / "engine/profiles/format.c").read_text()
    keys = set(re.findall(r'\{"([$\w]+)", [A-Z]', tables)) - {"profile"}
    mappings = [SCHEMA, *SCHEMA["$defs"].values()]
    assert {key for mapping in mappings for key in mapping.get("properties", {})} == keys
    manual = "".join(page.read_text() for page in REPOSITORY.glob("docs/reference/*profiles.md"))
    assert {key for key in keys if not re.search(rf"[`.]{re.escape(key)}`", manual)} == set()
