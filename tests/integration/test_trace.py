"""A trace agrees with what the subject itself has measured, however it is taken."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest

from asio_flavours import STANDALONE
from async_c import ASYNC_SUBJECTS, GCC_O2, marked_lines
from awaitscope_cli import AWAITSCOPE, BUILT, dump, run, text
from rust_builds import RELEASE
from subject_process import PATIENCE_SECONDS, wait_until
from toolchains import CLANG_BUILD, GCC_BUILD, SUBJECTS, require_program
from tracing_tools import folded_stacks, functions, pprof, require_bpf

NAPS = ("short_nap", "long_nap", "idle", "late_nap")
MILLISECOND = 1_000_000


@pytest.fixture(scope="module")
def lowered(tmp_path_factory):
    program = tmp_path_factory.mktemp("lowered") / "rhythms"
    source = ASYNC_SUBJECTS / "rhythms.c"
    command = [BUILT / "awaitscope-cc", *GCC_O2.options(), source, "-o", program]
    subprocess.run(command, check=True)
    return program


@pytest.fixture(params=["lowered", "gcc", "clang"])
def program(request):
    if request.param == "lowered":
        return request.getfixturevalue("lowered")
    return (GCC_BUILD if request.param == "gcc" else CLANG_BUILD).compile("rhythms.cpp")


def without(capabilities):
    dropped = ",".join(f"-{name}" for name in ("sys_admin", *capabilities))
    return [require_program("setpriv"), f"--bounding-set={dropped}"]


@contextmanager
def tracing(subject, *options, prefix=()):
    command = [*prefix, AWAITSCOPE, "trace", str(subject.pid), *map(str, options)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as tracer:
        try:
            tracer.said = ""
            while "Ctrl-C" not in tracer.said:
                line = tracer.stderr.readline()
                assert line, tracer.said
                tracer.said += line
            yield tracer
        finally:
            tracer.kill()


def trace_second_act(subject, *options, prefix=()):
    """The output and the warnings of a trace. The subject then has ended, and told its spans."""
    with tracing(subject, *options, prefix=prefix) as tracer:
        goes_on = subject.still_answers()
        if goes_on:
            tracer.send_signal(signal.SIGINT)
        printed, complaints = tracer.communicate(timeout=PATIENCE_SECONDS)
    assert tracer.returncode == 0, complaints
    if goes_on:
        subject.still_answers()
    return printed, tracer.said + complaints


def report_of(subject, *options, prefix=()):
    return json.loads(trace_second_act(subject, "--format", "json", *options, prefix=prefix)[0])


def start_for_sampling(start, program, scenario):
    """The default budget may buy only two snapshots a second, and shares need more than a few."""
    return start(program, scenario, env={"LONG_ACT": "1"})


def spans(subject, report, name):
    """Cut to the time that was traced."""
    first, last = report["start_ns"], report["start_ns"] + report["duration_ns"]
    listed = (each.split() for each in subject.facts["span"])
    cut = [(max(int(a), first), min(int(b), last)) for own, a, b in listed if own == name]
    return [end - start for start, end in cut if end >= start]


def stack_of(entry):
    return [frame["function"].rpartition("::")[2] for frame in entry["frames"]]


def assert_naps(subject, report, tolerance):
    truth = {name: sum(spans(subject, report, name)) for name in NAPS}
    found = Counter()
    for entry in report["wall"]:
        found[stack_of(entry)[0]] += entry["ns"]
    for name in NAPS:
        assert found[name] / sum(truth.values()) == pytest.approx(
            truth[name] / sum(truth.values()), abs=tolerance
        ), (found, truth, report["method"])
    heaviest = report["wall"][0]
    assert stack_of(heaviest) == ["long_nap", "serve"]


def test_a_stripped_program_is_traced_with_its_debug_file(start, lowered, tmp_path):
    require_bpf()
    stripped, folder = tmp_path / "stripped", tmp_path / "symbols"
    folder.mkdir()
    subprocess.run(["objcopy", "--only-keep-debug", lowered, folder / "stripped.debug"], check=True)
    subprocess.run(["strip", lowered, "-o", stripped], check=True)
    subject = start(stripped, "naps")
    assert_naps(subject, report_of(subject, "--debug-dir", folder), 0.02)


@pytest.mark.parametrize("ends_early", [False, True])
def test_probes_measure_every_wait_of_old_and_new_threads(start, lowered, ends_early):
    require_bpf()
    subject = start(lowered, "naps", env={"ENDS_EARLY": "1"} if ends_early else {})
    report = report_of(subject)
    assert (report["schema"], report["target"]["ended"]) == (1, ends_early)
    assert (report["method"]["exact_ns"], report["method"]["snapshots"]) == (
        report["duration_ns"],
        0,
    )
    assert report["events"]["lost"] == 0
    assert_naps(subject, report, 0.02)
    waits = {(stack_of(e)[0], e["wait"]) for e in report["wall"] if e["state"] == "waiting"}
    assert {("short_nap", "timer"), ("idle", 'event "never"')} <= waits
    marks = marked_lines((ASYNC_SUBJECTS / "rhythms.c").read_text().splitlines())
    for entry in report["wall"]:
        if stack_of(entry)[0] == "short_nap":
            assert [f["line"] for f in entry["frames"]] == [marks["short-nap"], marks["serve"]]


def unmodified(name):
    if name in ("tokio", "smol"):
        return RELEASE.compile()
    return (GCC_BUILD if name == "gcc" else CLANG_BUILD).compile("rhythms.cpp")


@pytest.mark.parametrize(
    ("name", "ends_early"), [("gcc", True), ("clang", False), ("tokio", True), ("smol", False)]
)
def test_the_kernel_walks_and_adds_up_unmodified_programs(start, name, ends_early):
    require_bpf()
    scenario = "smol_naps" if name == "smol" else "naps"
    subject = start(unmodified(name), scenario, env={"ENDS_EARLY": "1"} if ends_early else {})
    report = report_of(subject, "--budget", 10)
    assert report["target"]["ended"] == ends_early
    assert report["method"]["exact_ns"] == report["duration_ns"]
    assert_naps(subject, report, 0.02)
    if name in ("gcc", "clang"):
        assert report["wakes"] is report["latencies"] is None
        assert "C++ has no wake" in report["method"]["no_wakes_because"]
        return
    assert report["wall"][0]["wait"] == "timer"
    naps = len(spans(subject, report, "short_nap") + spans(subject, report, "long_nap"))
    wakes = {each["woken"]: each["count"] for each in report["wakes"]}
    assert wakes["shop::rhythms::serve"] == pytest.approx(naps, rel=0.1)


@pytest.mark.parametrize("name", ["gcc", "tokio"])
@pytest.mark.parametrize("lacking", [(), ("bpf",)])
def test_shares_hold_at_the_default_budget(start, name, lacking):
    require_bpf()
    subject = start_for_sampling(start, unmodified(name), "naps")
    report = report_of(subject, prefix=without(lacking))
    assert (report["method"]["exact_ns"] == 0) == bool(lacking)
    assert_naps(subject, report, 0.05)


@pytest.mark.unsanitized
def test_a_kernel_that_cannot_attach_many_sites_at_once_takes_them_singly(start, lowered, tmp_path):
    require_bpf()
    older = tmp_path / "older_kernel.so"
    source = SUBJECTS / "without_uprobe_multi.cpp"
    subprocess.run([require_program("g++"), "-shared", "-fPIC", source, "-o", older], check=True)
    prefix = ["env", f"LD_PRELOAD={older}"]
    subject = start(lowered, "naps")
    command = [*without(()), *prefix, AWAITSCOPE, "trace", str(subject.pid), "--duration", "0.1"]
    refused = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "need CAP_SYS_ADMIN, so the profile is sampled" in refused.stderr
    report = report_of(subject, prefix=prefix)
    assert report["method"]["exact_ns"] == report["duration_ns"]
    assert_naps(subject, report, 0.02)


def test_uprobes_follow_the_polls_and_wakes_of_tokio(start):
    require_bpf()
    subject = start(RELEASE.compile(), "orders")
    report = report_of(subject, "--slow-polls", 100, "--budget", 10)
    wakes = {(each["waker"], each["woken"]): each["count"] for each in report["wakes"]}
    orders = len(spans(subject, report, "order"))
    pair = ("shop::rhythms::produce", "shop::rhythms::consume")
    assert wakes[pair] == pytest.approx(orders, abs=1)
    latencies = {each["function"]: each["count"] for each in report["latencies"]}
    assert latencies[pair[1]] == pytest.approx(orders, abs=1)
    polls = report["slow_polls"]
    blocks = len(spans(subject, report, "block"))
    assert sum(each["count"] for each in polls) == pytest.approx(blocks, abs=1)
    assert stack_of(polls[0])[-2:] == ["block_worker", "produce"]


def test_probed_waits_of_asio_have_their_labels(start):
    require_bpf()
    subject = start(GCC_BUILD.compile("asio_server.cpp", *STANDALONE.flags()))

    def has_waiting(count, wait):
        return dump(subject.pid, "--with", wait)["totals"]["tasks"] == count

    address = ("127.0.0.1", int(subject.facts["port"][0]))
    with tracing(subject, "--budget", 10, "--format", "json") as tracer:
        with socket.create_connection(address) as client:
            wait_until(lambda: has_waiting(6, "socket read"), "the new session reads")
            client.send(b"n")
            wait_until(lambda: has_waiting(4, "timer"), "it naps")
        tracer.send_signal(signal.SIGINT)
        report = json.loads(tracer.communicate(timeout=PATIENCE_SECONDS)[0])
    assert report["method"]["exact_ns"] == report["duration_ns"]
    waited = Counter()
    for entry in report["wall"]:
        waited[stack_of(entry)[0], entry["wait"]] += entry["ns"]
    # The others have waited throughout, where no probe has seen them.
    assert waited["read_request", "socket read"] > 5 * report["duration_ns"]
    assert waited["nap", "timer"] > 3 * report["duration_ns"]


def test_the_jobs_of_blocking_pools_have_names_and_are_no_slow_polls(start):
    require_bpf()
    subject = start(RELEASE.compile(), "offload")
    options = ("--duration", 0.7, "--slow-polls", 150, "--budget", 10, "--format", "json")
    report = json.loads(text("trace", subject.pid, *options))
    assert report["slow_polls"] == []
    assert all(entry["frames"] for entry in report["wall"])
    jobs = (["offload"], ["block_worker"])
    running = [e for e in report["wall"] if e["state"] == "running" and stack_of(e) in jobs]
    assert sum(entry["ns"] for entry in running) > report["duration_ns"]


@pytest.mark.parametrize("lacking", [("bpf",), ("perfmon",), ("bpf", "perfmon")])
def test_without_a_privilege_it_samples_and_says_which_is_missing(start, lowered, lacking):
    require_bpf()
    subject = start_for_sampling(start, lowered, "naps")
    printed, said = trace_second_act(subject, "--format", "json", prefix=without(lacking))
    names = " and ".join(f"CAP_{name.upper()}" for name in lacking)
    assert f"need {names}, so the profile is sampled\n  run with sudo" in said
    report = json.loads(printed)
    assert report["method"]["exact_ns"] == 0
    assert_naps(subject, report, 0.05)


def test_probes_need_no_sys_admin(start, lowered):
    require_bpf()
    subject = start(lowered, "naps")
    command = [*without(()), AWAITSCOPE, "trace", str(subject.pid), "--duration", "0.1"]
    assert "Measured by probes" in subprocess.check_output(command, text=True)


def test_polls_of_cpp_cannot_be_timed_without_the_privilege(start):
    require_bpf()
    subject = start(GCC_BUILD.compile("rhythms.cpp"), "work")
    command = [*without(("bpf",)), AWAITSCOPE, "trace", str(subject.pid), "--slow-polls", "5"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert "need CAP_BPF, so polls cannot be timed" in result.stderr


def test_a_storm_of_events_turns_it_to_sampling_and_losses_are_counted(start, lowered):
    require_bpf()
    subject = start_for_sampling(start, lowered, "storm")
    report = report_of(subject)
    assert 0 < report["method"]["exact_ns"] < report["duration_ns"]
    assert "budget" in report["method"]["sampled_because"]
    assert report["events"]["lost"] > 0
    report["wall"] = [entry for entry in report["wall"] if stack_of(entry)[0] != "spin"]
    assert_naps(subject, report, 0.05)


def test_probes_come_off_a_busy_program_even_in_the_middle_of_a_snapshot(start):
    require_bpf()
    subject = start(GCC_BUILD.compile("rhythms.cpp"), "storm")
    options = ("--duration", 0.1, "--budget", 0.01, "--format", "json")
    report = json.loads(text("trace", subject.pid, *options))
    assert report["method"]["exact_ns"] == 0
    assert "would exceed the budget" in report["method"]["sampled_because"]
    idle = sum(entry["ns"] for entry in report["wall"] if stack_of(entry) == ["idle"])
    assert idle == 6 * report["duration_ns"]


@pytest.mark.parametrize(
    ("option", "admission"),
    [
        ("--format=folded", r"warning: the profile is sampled, by \d+ snapshots?: .* the budget"),
        ("--format=perfetto", r"warning: the timeline has gaps: probes were on for [\d.]+%"),
        ("--slow-polls=5000", r"or more: none in the [\d.]+% of the time that probes were on"),
    ],
)
def test_no_output_hides_that_probes_were_off(start, option, admission):
    require_bpf()
    subject = start(GCC_BUILD.compile("rhythms.cpp"), "storm")
    result = run("trace", subject.pid, "--duration", 0.1, "--budget", 0.01, option)
    assert re.search(admission, result.stdout + result.stderr)


@pytest.mark.parametrize("source", ["recorder", "probes"])
def test_wakers_latencies_and_branches(start, lowered, source):
    require_bpf()
    subject = start(lowered, "orders", env={"AWAITSCOPE_RECORDER": str(int(source == "recorder"))})
    report = report_of(subject)
    assert (report["events"]["source"], report["events"]["lost"]) == (source, 0)
    orders = len(spans(subject, report, "order"))
    wakes = {(each["waker"], each["woken"]): each["count"] for each in report["wakes"]}
    assert wakes["produce", "consume"] == pytest.approx(orders, abs=1)
    assert set(wakes) == {("produce", "consume"), (None, "produce")}

    # The producer keeps their one worker after each order, so the consumer waits that long.
    delays = spans(subject, report, "delay")
    (latencies,) = (each for each in report["latencies"] if each["function"] == "consume")
    assert latencies["count"] == pytest.approx(orders, abs=1)
    assert latencies["total_ns"] >= sum(delays[:-1])
    assert min(each["under_ns"] for each in latencies["histogram"]) > 5 * MILLISECOND
    waiting = [e for e in report["wall"] if e["state"] == "waiting" and "consume" in stack_of(e)]
    assert [(stack_of(entry), entry["wait"]) for entry in waiting] == [
        (["take_order", "consume"], 'channel receive "orders" or timer')
    ]
    ready = sum(e["ns"] for e in report["wall"] if e["state"] == "ready" and len(e["frames"]) > 1)
    assert ready == pytest.approx(latencies["total_ns"], rel=0.2)


def test_slow_polls_have_the_stack_that_held_the_worker(start, program, lowered):
    require_bpf()
    subject = start(program, "work")
    report = report_of(subject, "--slow-polls", 40, "--budget", 10)
    polls = report["slow_polls"]
    truth = spans(subject, report, "heavy") + spans(subject, report, "light")
    assert sum(each["count"] for each in polls) == pytest.approx(len(truth), abs=1)
    assert max(each["longest_ns"] for each in polls) == pytest.approx(max(truth), rel=0.3)
    stacks = {tuple(stack_of(each)[-3:]) for each in polls if each["has_stack"]}
    assert ("crunch", "heavy", "work") in stacks
    assert {stack_of(each)[-1] for each in polls} == {"work"}
    # As in a dump: the executor numbers its tasks, and a C++ one goes by its address.
    assert {each["task"].startswith("0x") for each in polls} == {program != lowered}


def test_a_poll_that_began_before_the_trace_and_outlasts_it_is_reported(start, lowered):
    subject = start(lowered, "stuck")
    printed = text("trace", subject.pid, "--duration", 0.3, "--slow-polls", 100)
    assert re.search(r"1 poll, .* \[still running\]\n(.*\n)*?    crunch .*\n    stick ", printed)


@pytest.mark.parametrize("name", ["lowered", "gcc", "clang", "tokio", "unprivileged"])
def test_cpu_time_goes_to_native_stacks_below_their_async_callers(start, lowered, name):
    require_bpf()
    is_unprivileged = name == "unprivileged"
    subject = start(lowered if is_unprivileged or name == "lowered" else unmodified(name), "work")
    printed, said = trace_second_act(
        subject,
        *("--cpu", "--format", "folded", "--budget", 50 if is_unprivileged else 1),
        prefix=without(("bpf",)) if is_unprivileged else (),
    )
    assert ("sampled by snapshots" in said) == is_unprivileged
    weights = Counter()
    for stack, weight in folded_stacks(printed).items():
        weights[tuple(each.rpartition("::")[2] for each in functions(stack)[:3])] += weight
    done = Counter(each.split()[0] for each in subject.facts["span"])
    # The last of them was cut short.
    for part, milliseconds in (("heavy", 150), ("light", 50)):
        assert weights["work", part, "crunch"] / 1000 == pytest.approx(
            (done[part] - 0.5) * milliseconds, abs=milliseconds + 0.05 * weights.total() / 1000
        ), weights


def test_the_kernel_gets_the_types_of_a_large_program_as_it_needs_them(start):
    require_bpf()
    subject = start(CLANG_BUILD.compile("rhythms.cpp", "-DUNUSED_TYPES=260"), "work")
    stacks = folded_stacks(trace_second_act(subject, "--cpu", "--format", "folded")[0])
    roots = {tuple(each.rpartition("::")[2] for each in functions(stack)[:3]) for stack in stacks}
    assert {("work", "heavy", "crunch"), ("work", "light", "crunch")} <= roots


def test_the_timeline_has_a_track_for_each_task_and_an_arrow_for_each_wake(start, lowered):
    subject = start(lowered, "orders")
    events = json.loads(trace_second_act(subject, "--format", "perfetto")[0])["traceEvents"]
    names = {e["tid"]: e["args"]["name"].split()[0] for e in events if e["name"] == "thread_name"}
    assert sorted(names.values()) == ["consume", "produce"]
    slices = [e for e in events if e["ph"] == "X"]
    assert {e["name"] for e in slices} >= {"running", "waiting", "ready"}
    arrows = [e for e in events if e["name"] == "wake"]
    orders = sum(each.startswith("order") for each in subject.facts["span"])
    assert orders / 2 < len(arrows) / 2 <= orders
    # An arrow's end is drawn only if it lies in a slice of its track.
    for arrow in arrows[:-2]:
        assert names[arrow["tid"]] == {"s": "produce", "f": "consume"}[arrow["ph"]]
        assert any(
            e["name"] == "running"
            and e["tid"] == arrow["tid"]
            and e["ts"] <= arrow["ts"] <= e["ts"] + e["dur"]
            for e in slices
        )


def test_a_cpp_task_has_one_track_for_all_its_coroutines(start, dialect_build):
    require_bpf()
    subject = start(dialect_build.compile("rhythms.cpp"), "work")
    events = json.loads(trace_second_act(subject, "--format", "perfetto")[0])["traceEvents"]
    assert [e["args"]["name"].split()[0] for e in events if e["name"] == "thread_name"] == ["work"]


def code_of(subject, program):
    maps = Path(f"/proc/{subject.pid}/maps").read_text()
    start, end = re.search(rf"(\w+)-(\w+) r-xp .*{program}", maps).groups()
    with Path(f"/proc/{subject.pid}/mem").open("rb", buffering=0) as memory:
        return os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))


def test_killing_the_tracer_leaves_nothing_attached(start, program):
    require_bpf()
    subject = start(program, "naps")
    untouched = code_of(subject, program)
    with tracing(subject, "--slow-polls", 100, "--budget", 50) as tracer:
        assert code_of(subject, program) != untouched
        tracer.kill()
    wait_until(lambda: code_of(subject, program) == untouched, "the probes are gone")
    assert subject.still_answers()


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGHUP])
def test_ctrl_z_and_a_hang_up_end_a_trace_with_its_report(start, lowered, number):
    with tracing(start(lowered, "naps"), prefix=["env", "--default-signal"]) as tracer:
        tracer.send_signal(number)
        assert "Wall time of tasks" in tracer.communicate(timeout=PATIENCE_SECONDS)[0]


@pytest.mark.unsanitized
def test_go_reads_a_trace(start, lowered, tmp_path):
    subject = start(lowered, "naps")
    profile = tmp_path / "wall.pb.gz"
    text("trace", subject.pid, "--duration", "0.5", "--format", "pprof", "-o", profile)
    top = pprof(profile, "-top", "-tagfocus=wait=never")
    assert "Type: wall" in top
    assert re.search(r"%\s+idle\n", top)
    assert "nap" not in top


@pytest.mark.unsanitized
def test_only_a_trace_needs_libbpf_and_it_can_do_without(start, lowered, tmp_path):
    alone = shutil.copy(AWAITSCOPE, tmp_path)
    assert "libbpf" not in subprocess.check_output(["ldd", alone], text=True)
    result = run("trace", start(lowered, "naps").pid, "--duration", "0.1", program=alone)
    assert "Sampled by" in result.stdout
    assert "probes.so is missing" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "running process"),
        (["core.42"], "a core cannot be traced"),
        ([2**31 - 1], "there is no process"),
        ([2**31 - 1, "--duration", "soon"], "seconds"),
        ([2**31 - 1, "--duration", "nan"], "seconds"),
        ([2**31 - 1, "--budget", "0"], "percentage"),
        ([2**31 - 1, "--slow-polls", "-1"], "milliseconds"),
        ([2**31 - 1, "--format", "xml"], "perfetto"),
    ],
)
def test_bad_arguments_are_explained(arguments, cause):
    result = run("trace", *arguments)
    assert result.returncode == 2
    assert cause in result.stderr


def test_links_that_the_kernel_cannot_follow_are_sampled_and_keep_their_callers(start):
    subject = start(GCC_BUILD.compile("relatives.cpp"), "counter_in_promise")
    report = json.loads(text("trace", subject.pid, "--duration", 0.1, "--format", "json"))
    assert "linked" in report["method"]["sampled_because"]
    assert sum(entry["ns"] for entry in report["wall"]) == 6 * report["duration_ns"]
    assert {len(entry["frames"]) for entry in report["wall"]} == {4}
