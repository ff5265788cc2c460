"""`diff` says what changed, and `why` finds the tasks that pile up, and no others."""

import json

import pytest

from awaitscope_cli import run, text, why
from marks import marked_place, place
from rust_builds import RELEASE
from schemas import validate
from subject_process import wait_until
from toolchains import GCC_BUILD
from travelling import BATCH, LINE, save

pytestmark = pytest.mark.xdist_group("travelling")


def save_steps(subject, count=2):
    """Snapshots with a step of the subject between each two."""
    paths = []
    for step in range(count):
        assert not step or subject.still_answers()
        paths.append(save(subject.pid, subject.directory / f"{subject.pid}.{step}"))
    return paths


def diff(*arguments):
    return json.loads(text("diff", *arguments, "--format", "json"))


def by_function(report):
    return {
        next(f["function"] for f in group["frames"] if not f["library"]): (
            group["change"],
            group["before"],
            group["after"],
            group["unmoved"],
        )
        for group in report["groups"]
    }


def test_diff_tells_what_grew_shrank_came_went_and_has_not_moved(start, growing):
    before, after = save_steps(start(growing, "mixed"))
    report = diff(before, after, "--all")
    validate(report, "diff")
    assert list(by_function(report).items())[:3] == [
        ("left_behind", ("grew", BATCH, 2 * BATCH, BATCH)),
        ("doze", ("came", 0, 1, 0)),
        ("in_flight", ("shrank", 5, 3, 0)),
    ]
    # One has run and come back to the same await.
    assert by_function(report)["tick"] == ("same", 1, 1, 0)
    assert by_function(report)["keep_secrets"] == ("same", 1, 1, 1)
    assert report["totals"] == {"before": BATCH + 8, "after": 2 * BATCH + 7, "unmoved": BATCH + 2}
    leaked = report["groups"][0]
    assert leaked["spawn_site"]["line"] == LINE["spawns-leak"]
    first = json.loads(text("dump", before, "--all", "--with=left_behind", "--format=json"))
    assert sorted(leaked["unmoved_tasks"]) == sorted(task["id"] for task in first["tasks"])

    assert by_function(diff(after, before))["doze"] == ("went", 1, 0, 0)
    assert set(by_function(diff(before, after, "--with=doze"))) == {"doze"}
    printed = text("diff", before, after)
    assert "grew by 20: from 20 to 40 tasks, of which 20 have not run [" in printed
    assert "replaced" not in printed
    assert f"spawned by connect_one  growing.c:{LINE['spawns-leak']}" in printed


def test_diff_does_not_vouch_for_a_task_that_it_knows_only_by_address(start):
    """Each request ends, and the next one gets its memory."""
    steps = [*save_steps(start(GCC_BUILD.compile("growing.cpp"))), "--with=growing::request"]
    (group,) = diff(*steps)["groups"]
    assert group["may_be_replaced"]
    assert text("diff", *steps).count("1 has not moved, unless replaced at the same address") == 2


def test_diff_takes_a_core_and_a_process_and_follows_no_task_into_another_process(start, growing):
    one, other = start(growing, "leak"), start(growing, "leak")
    core = one.gcore()
    assert one.still_answers()
    assert by_function(diff(core, one.pid))["left_behind"] == ("grew", BATCH, 2 * BATCH, BATCH)
    assert by_function(diff(other.pid, one.pid))["left_behind"] == ("grew", BATCH, 2 * BATCH, None)
    assert "only in snapshots of one process" in run("why", other.pid, one.pid).stderr


def test_a_task_left_by_each_connection_is_a_leak(start, growing):
    before, after = save_steps(start(growing, "leak"))
    report = json.loads(run("why", before, after, "--format=json").stdout)
    validate(report, "why")
    (leak,) = report["findings"]
    assert (leak["kind"], leak["certainty"], leak["growth"]) == ("task-leak", "suspected", BATCH)
    (stack,) = leak["stacks"]
    assert (stack["count"], stack["frames"][0]["line"]) == (2 * BATCH, LINE["left-behind"])
    assert leak["spawn_site"]["line"] == LINE["spawns-leak"]
    # Each has a buffer of 1000 bytes, and little else.
    assert 1000 <= leak["bytes_retained"] / stack["count"] < 1200
    assert f"growing.c:{LINE['spawns-leak']}" in run("why", before, after).stdout
    assert why(after) == why(after, after) == []
    assert "give the earliest first" in run("why", after, before).stderr


def test_a_leak_is_found_from_an_idle_start_and_a_pool_is_not(start, growing, tmp_path):
    def warm_up(shape):
        subject = start(growing, shape, env={"STARTS_IDLE": "1"})
        idle = save(subject.pid, tmp_path / shape)
        assert all(subject.still_answers() for _ in range(5))
        return subject, idle

    subject, idle = warm_up("pool")
    assert by_function(diff(idle, subject.pid))["take_jobs"] == ("came", 0, 5 * BATCH, 0)
    assert why(idle, subject.pid) == []
    subject, idle = warm_up("leak")
    wait_until(lambda: subject.still_answers() and why(idle, subject.pid), "the first are old")
    (leak,) = why(idle, subject.pid)
    assert leak["growth"] == leak["stacks"][0]["count"] > 5 * BATCH
    assert leak["spawn_site"]["line"] == LINE["spawns-leak"]


def test_finished_tasks_that_are_never_joined_are_a_leak(start, growing):
    (leak,) = why(*save_steps(start(growing, "unjoined")))
    assert leak["summary"].startswith("40 finished tasks are kept and never joined")
    assert leak["spawn_site"]["line"] == LINE["spawns-reply"]
    assert leak["bytes_retained"] > 0


def test_cpp_leaks_are_found_with_what_keeps_the_finished_and_the_pool_is_not(start, dialect_build):
    leaks = why(*save_steps(start(dialect_build.compile("growing.cpp"))))
    by_root = {leak["stacks"][0]["frames"][-1]["function"]: leak for leak in leaks}
    assert set(by_root) == {"growing::watch_connection", "growing::reply", "growing::cached_reply"}
    waiting = by_root["growing::watch_connection"]
    truth = marked_place("growing::watch_connection@growing-watcher")
    assert place(waiting["stacks"][0]["frames"][0]) == truth
    assert 1000 <= waiting["bytes_retained"] / (2 * BATCH) < 1200
    assert "kept by the container at growing::replies" in by_root["growing::reply"]["evidence"]


@pytest.mark.unsanitized
def test_rust_tasks_that_are_left_or_never_joined_are_leaks(start, tmp_path):
    pid = start(RELEASE.compile("incidents"), "leaks", "faulty").pid
    wait_until(lambda: "left_behind" in text("dump", pid), "one has been left")
    before = save(pid, tmp_path / "before")
    wait_until(lambda: len(why(before, pid)) == 2, "both have piled up")
    finished, left = sorted(why(before, pid), key=lambda leak: "finished" not in leak["summary"])
    assert "finished tasks are kept and never joined" in finished["summary"]
    assert left["stacks"][0]["frames"][-1]["function"] == "incidents::left_behind"
    assert 1000 <= left["bytes_retained"] / left["stacks"][0]["count"] < 2000


@pytest.mark.parametrize(
    ("shape", "count"),
    [
        *((shape, count) for shape in ("pool", "detached", "backlog", "load") for count in (2, 4)),
        ("connections", 2),
        ("dozing_pool", 4),
    ],
)
def test_what_only_looks_like_a_leak_is_quiet(start, growing, shape, count):
    paths = save_steps(start(growing, shape), count)
    assert shape == "detached" or diff(paths[0], paths[-1])["groups"][0]["change"] == "grew"
    assert why(*paths) == []


@pytest.mark.parametrize(("shape", "kinds"), [("heartbeat", ["task-leak"]), ("dozing_pool", [])])
def test_watching_tells_a_leak_from_a_pool_that_levels_off(start, growing, shape, kinds):
    findings = why(start(growing, shape, "running").pid, "--watch", "1.2")
    assert [finding["kind"] for finding in findings] == kinds


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("why FILE --watch 1", "nothing to watch"),
        ("why PID PID --watch 1", "takes one process id"),
        ("why PID --watch soon", "is not a time"),
        ("dump PID --watch 1", "has no use here"),
        ("why PID FILE -o FILE", "a name of its own"),
        ("diff PID FILE -o FILE", "a name of its own"),
        ("diff FILE", "give two targets"),
        ("diff FILE FILE --format svg", "use --format text or json"),
    ],
)
def test_misuse_is_refused_with_the_remedy(start, growing, tmp_path, arguments, complaint):
    pid = start(growing, "leak").pid
    words = {"PID": pid, "FILE": save(pid, tmp_path / "saved")}
    result = run(*(words.get(word, word) for word in arguments.split()))
    assert result.returncode == 2
    assert complaint in result.stderr
