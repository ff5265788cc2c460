"""`why` explains each shape of incident in async C, stays quiet on its twin, and runs commands."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

from async_c import ASYNC_SUBJECTS, CLANG_O2, GCC_O2, marked_lines
from awaitscope_cli import AWAITSCOPE, run, why
from random_deadlocks import check_programs
from schemas import validate
from subject_process import Subject, wait_until_asleep
from toolchains import require_program

SOURCE = ASYNC_SUBJECTS / "incidents.c"
MARKS = {line: name for name, line in marked_lines(SOURCE.read_text().splitlines()).items()}

# The kind, the certainty, the stacks by their marks, and how many tasks wait behind.
SHAPES = {
    "lock_cycle": ("deadlock", "proven", {"wants-ledger": 1, "wants-stock < settle": 1}, 1000),
    "repeated_read": ("deadlock", "proven", {"second-read": 1, "writer": 1}, 0),
    "semaphores": ("deadlock", "proven", {"wants-buffer": 2, "wants-disk": 1}, 0),
    "gate_and_lock": ("deadlock", "proven", {"wants-stock < inside-gate": 1, "closes-gate": 1}, 0),
    "thread_mutex": ("deadlock", "proven", {"across-await": 1, "blocks-on-mutex": 1}, 0),
    "futurelock": (
        "futurelock",
        "proven",
        {"wants-stock < consumer": 1, "not-polled < consumer": 1},
        0,
    ),
    "no_waker": ("lost-wakeup", "proven", {"keeps-no-waker": 1}, 1),
    "no_reply": ("lost-wakeup", "suspected", {"awaits-reply": 1}, 0),
    "blocks": ("blocked-executor", "suspected", {"holds-worker < resolves": 1}, 0),
    "standstill": ("lost-wakeup", "proven", {"waits-for-ever < stands-still": 1}, 0),
}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    built = {}
    return lambda configuration=GCC_O2: (
        built.get(configuration)
        or built.setdefault(
            configuration, configuration.lower(SOURCE, tmp_path_factory.mktemp("incidents"))
        )
    )


def marks_of(stack):
    own = [frame for frame in stack["frames"] if frame["file"] == str(SOURCE)]
    return " < ".join(MARKS[frame["line"]] for frame in own if frame["line"] in MARKS)


def digest(finding):
    stacks = {marks_of(stack): stack["count"] for stack in finding["stacks"]}
    return (finding["kind"], finding["certainty"], stacks, finding["tasks_behind"])


@pytest.mark.parametrize("configuration", [GCC_O2, CLANG_O2], ids=str)
@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_is_explained(start, programs, configuration, shape, capture):
    findings = why(capture(start(programs(configuration), shape, "faulty")))
    assert [digest(finding) for finding in findings] == [SHAPES[shape]]


@pytest.mark.parametrize("shape", [*SHAPES, "quiet"])
def test_no_healthy_twin_raises_a_finding(start, programs, shape, capture):
    assert why(capture(start(programs(), shape, "healthy"))) == []


def test_a_task_that_spins_takes_two_samples(start, programs):
    subject = start(programs(), "spins", "faulty")
    (finding,) = why(subject.pid)
    assert digest(finding)[::2] == ("blocked-executor", {"spins < holds-worker < resolves": 1})
    assert "while 1 other is ready" in finding["summary"]
    assert why(start(programs(), "spins", "healthy").pid) == []


def test_text_gives_the_cause_first_with_where_each_lock_is_held_and_wanted(start, programs):
    line = {name: number for number, name in MARKS.items()}
    output = run("why", start(programs(), "lock_cycle", "faulty").pid).stdout
    assert output.splitlines()[:5] == [
        "deadlock (proven): 2 tasks wait for each other, and 1,000 wait behind them",
        f'  task 2 holds mutex "stock"  in restock  incidents.c:{line["holds-stock"]}',
        f'         wants mutex "ledger"  at restock  incidents.c:{line["wants-ledger"]}',
        f'  task 3 holds mutex "ledger"  in settle  incidents.c:{line["holds-ledger"]}',
        f'         wants mutex "stock"  at reserve  incidents.c:{line["wants-stock"]}',
    ]
    assert len(output.splitlines()) <= 24


def test_with_no_finding_it_says_what_the_program_waits_for(start, programs):
    result = run("why", start(programs(), "quiet", "healthy").pid)
    assert result.returncode == 0
    assert re.search(r'^  1,000  work .*\[channel receive "jobs"', result.stdout, re.MULTILINE)


def test_graphviz_reads_the_cycle(start, programs):
    graph = run("why", start(programs(), "lock_cycle", "faulty").pid, "--format", "dot").stdout
    drawn = json.loads(
        subprocess.check_output([require_program("dot"), "-Tjson0"], input=graph, text=True)
    )
    label = {node["_gvid"]: node["label"].split("\\n")[0] for node in drawn["objects"]}
    assert {(label[edge["tail"]], label[edge["head"]]) for edge in drawn["edges"]} == {
        ("task 2", 'mutex "ledger"'),
        ('mutex "ledger"', "task 3"),
        ("task 3", 'mutex "stock"'),
        ('mutex "stock"', "task 2"),
    }


def test_json_follows_the_published_schema(start, programs):
    for shape in ("lock_cycle", "thread_mutex", "no_reply", "quiet"):
        output = run("why", start(programs(), shape, "faulty").pid, "--format", "json").stdout
        validate(json.loads(output), "why")


def test_random_programs_show_no_false_finding_and_no_missed_deadlock(tmp_path):
    outcomes = check_programs(range(1, 151), tmp_path)
    assert min(outcomes["proven"], outcomes["suspected"], outcomes["nothing"]) >= 10


@pytest.mark.unsanitized
def test_a_busy_healthy_program_raises_nothing(start, programs):
    subject = start(programs(), "busy", "healthy")
    assert [findings for _ in range(100) if (findings := why(subject.pid))] == []


def test_after_passes_on_the_status_of_a_command_that_ends():
    result = run("why", "--after", "1h", "--", "sh", "-c", "echo --all; exit 7")
    assert (result.returncode, result.stdout, result.stderr) == (7, "--all\n", "")
    assert run("why", "--after=1h", "sh", "-c", "kill -TERM $$").returncode == 128 + 15
    assert run("why", "--after", "1h", "--", "/no/such/program").returncode == 127


@pytest.mark.parametrize(("health", "status"), [("faulty", 1), ("healthy", 124)])
def test_after_explains_and_ends_a_command_that_hangs_below_a_shell(
    programs, tmp_path, health, status
):
    script = f"sh -c 'echo child $$; exec {programs()} standstill {health}'; echo unreached"
    command = ("why", "--after", "1h", "--", "sh", "-c", script)
    with Subject(AWAITSCOPE, *command, directory=tmp_path) as supervisor:
        child = int(supervisor.wait_until_ready().fact("child"))
        wait_until_asleep(child)
        # This is how its timer tells it that the time is up.
        assert supervisor.end_with(signal.SIGALRM) == status
        assert ("lost-wakeup" in supervisor.facts) == (health == "faulty")
    assert not Path(f"/proc/{child}").exists()


def test_after_counts_its_time():
    result = run("why", "--after", "1ms", "--", "sleep", "1000")
    assert result.returncode == 124
    assert "sleep has not ended after 0.001 s" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("why", "--after", "soon", "--", "true"), "is not a time to wait"),
        (("why", "--after", "1s"), "give a command to run"),
        (("dump", "--after", "1s", "--", "true"), "has no use here"),
    ],
)
def test_after_refuses_what_it_cannot_do(arguments, message):
    result = run(*arguments)
    assert result.returncode == 2
    assert message in result.stderr


def test_tasks_of_one_stack_are_not_all_given_the_wait_of_the_first(start, tmp_path):
    pid = start(GCC_O2.lower(ASYNC_SUBJECTS / "deadlocked_tasks.c", tmp_path), "2").pid
    (finding,) = why(pid)
    assert [(stack["count"], stack["wait"]) for stack in finding["stacks"]] == [(2, None)]
    assert "\n2 tasks\n" in run("why", pid).stdout
