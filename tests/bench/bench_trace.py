"""What the probes, the recorder and a trace cost their target, beside bpftrace."""

import json
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from async_c import ASYNC_SUBJECTS
from awaitscope_cli import AWAITSCOPE, BUILT
from described_programs import HOOKS, HOOKS_FLAGS
from measuring import HERE, ROUNDS, Goal, judge
from subject_process import Subject, wait_until
from toolchains import require_program
from tracing_tools import require_bpf

RECORDER_OFF, RECORDER_ON = {"AWAITSCOPE_RECORDER": "0"}, {"AWAITSCOPE_RECORDER": "1"}
WINDOW_SECONDS, WINDOW_PAIRS = 0.1, 150


def compile_c(folder: Path, name: str, source: str, *flags: object) -> Path:
    command = ["cc", "-O2", "-g", HERE / source, *flags, "-o", folder / name]
    subprocess.run([str(word) for word in command], check=True)
    return folder / name


def hook_cost(program: Path, env: dict[str, str]) -> float:
    """The mean of a run, a park and a wake."""
    costs = dict(
        map(str.split, subprocess.check_output([program], text=True, env=env).splitlines())
    )
    return statistics.mean(float(costs[name]) for name in ("run", "park", "wake"))


def idle_goals(folder: Path) -> list[Goal]:
    (folder / "sys").mkdir()
    (folder / "sys/sdt.h").write_text("#define STAP_PROBE3(...)\n")
    (folder / "hooks.c").write_text("".join(f'#include "{c}"\n' for c in sorted(HOOKS.glob("*.c"))))
    sources = (f"-I{HOOKS}/include", "-w", "-D_GNU_SOURCE", folder / "hooks.c")
    unprobed = compile_c(folder, "unprobed", "hook_costs.c", *sources, f"-I{folder}")
    probed = compile_c(folder, "probed", "hook_costs.c", *sources)
    variants = [(unprobed, RECORDER_OFF), (probed, RECORDER_OFF), (probed, RECORDER_ON)]
    rounds = [[hook_cost(*variant) for variant in variants] for _ in range(ROUNDS)]
    bare, with_probes, recording = (min(each[i] for each in rounds) for i in range(3))
    return [
        Goal("ns that an unattached probe adds", with_probes - bare, 0.5),
        Goal("ns that the recorder adds to an event", recording - with_probes, 15),
    ]


@contextmanager
def tracing(subject: Subject, *options: str) -> Iterator[subprocess.Popen[str]]:
    command = [str(AWAITSCOPE), "trace", str(subject.pid), "--format", "json", *options]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as tracer:
        assert tracer.stderr
        if "Ctrl-C" not in (said := tracer.stderr.readline()):
            tracer.kill()
            sys.exit(said)
        try:
            yield tracer
        finally:
            tracer.send_signal(signal.SIGINT)
            tracer.send_signal(signal.SIGCONT)
        report = json.loads(tracer.communicate()[0])
    share = 100 * report["method"]["cost_ns"] / report["duration_ns"]
    print(f"  {report['events']}, {report['method']['snapshots']} snapshots, cost {share:.2f}%")


def event_cost(subject: Subject) -> float:
    subject.still_answers()
    return float(subject.facts["ns"][-1])


def bpftrace_cost(subject: Subject, program: Path) -> float:
    probes = ", ".join(f"usdt:{program}:awaitscope:{name}" for name in ("run", "park"))
    script = f'{probes} {{ printf("%llu %d %llu %llu\\n", nsecs, tid, arg0, arg1); }}'
    output = subject.directory / "bpftrace.txt"
    command = [require_program("bpftrace"), "-q", "-p", str(subject.pid), "-o", str(output)]
    with subprocess.Popen([*command, "-e", script], stderr=subprocess.DEVNULL) as peer:
        try:
            wait_until(
                lambda: subject.still_answers() and output.exists() and output.stat().st_size > 0,
                "bpftrace prints events",
            )
            return event_cost(subject)
        finally:
            peer.terminate()


def streaming_goals(folder: Path) -> list[Goal]:
    program = compile_c(folder, "event_costs", "event_costs.c", *HOOKS_FLAGS)
    with Subject(program, directory=folder, env=RECORDER_OFF) as subject:
        untraced = event_cost(subject.wait_until_ready())
        with tracing(subject, "--budget", "100"):
            probes = event_cost(subject) - untraced
        peer = bpftrace_cost(subject, program) - untraced
    with (
        Subject(program, directory=folder) as subject,
        tracing(subject.wait_until_ready(), "--budget", "100"),
    ):
        ring = event_cost(subject) - untraced
    print(f"ns a streamed event: bpftrace {peer:.0f}, probes {probes:.0f}, ring {ring:.1f}")
    return [
        Goal("a streamed event through probes, in % of bpftrace's", 100 * probes / peer, 100 / 3),
        Goal("a streamed event through the ring, in % of bpftrace's", 100 * ring / peer, 100 / 50),
    ]


def throughput(server: Subject) -> float:
    server.still_answers()
    time.sleep(WINDOW_SECONDS)
    server.still_answers()
    (start, before), (end, after) = (map(int, f.split()) for f in server.facts["served"][-2:])
    return (after - before) * 1e9 / (end - start)


def server_goals(folder: Path) -> list[Goal]:
    """The machine drifts by more than 1%, so the tracer is stopped for every other window."""
    program = folder / "loaded_echo"
    subprocess.run(
        [BUILT / "awaitscope-cc", "-O2", "-g", ASYNC_SUBJECTS / "loaded_echo.c", "-o", program],
        check=True,
    )
    with Subject(program, directory=folder) as server:
        throughput(server.wait_until_ready())
        pairs = []
        with tracing(server) as tracer:
            for _ in range(WINDOW_PAIRS):
                traced = throughput(server)
                tracer.send_signal(signal.SIGSTOP)
                pairs.append((traced, throughput(server)))
                tracer.send_signal(signal.SIGCONT)
    losses = sorted(100 * (1 - traced / alone) for traced, alone in pairs)
    middle = losses[len(losses) // 4 : -len(losses) // 4]
    error = statistics.stdev(losses) / len(losses) ** 0.5
    rate = statistics.median(alone for _, alone in pairs)
    print(
        f"the server: {rate:,.0f} requests a second; the loss has a standard error of {error:.2f}"
    )
    return [Goal("% of throughput lost to default tracing", statistics.mean(middle), 1)]


if __name__ == "__main__":
    require_bpf()
    with tempfile.TemporaryDirectory() as name:
        parts = (idle_goals, streaming_goals, server_goals)
        sys.exit(judge([goal for part in parts for goal in part(Path(name))]))
