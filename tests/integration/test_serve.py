"""`serve` feeds the real Prometheus and pprof, within its budget, and keeps secrets."""

import gzip
import http.client
import json
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from async_c import ASYNC_SUBJECTS, GCC_O2
from awaitscope_cli import AWAITSCOPE, run
from subject_process import PATIENCE_SECONDS, wait_until
from toolchains import REPOSITORY, require_program
from tracing_tools import pprof
from travelling import BATCH, CONTEXT_SECRET, LINE, LOCAL_SECRET, fetch, serving

pytestmark = pytest.mark.xdist_group("travelling")

RULES = REPOSITORY / "inspector/http/alerts.yml"
PROFILE = "/debug/pprof/goroutine"


@pytest.fixture
def subject(start, growing):
    return start(growing, "leak")


@pytest.fixture
def server(subject):
    with serving(subject.pid) as running:
        yield running


def promtool(*arguments, **options):
    subprocess.run([require_program("promtool"), *arguments], check=True, **options)


def eventually(read, is_final):
    """Polls at a pace that leaves the processor to what it waits for."""
    wait_until(lambda: is_final(read()) or time.sleep(0.05), "the answer has come")
    return read()


@contextmanager
def prometheus(folder, addresses):
    """Gives a function that evaluates a query."""
    job = {"job_name": "tasks", "static_configs": [{"targets": addresses}]}
    intervals = {"scrape_interval": "1s", "evaluation_interval": "250ms"}
    config = {"global": intervals, "rule_files": [str(RULES)], "scrape_configs": [job]}
    (folder / "config.yml").write_text(json.dumps(config))
    command = [require_program("prometheus"), "--config.file=config.yml"]
    command += ["--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            log = ""
            while "ready to receive" not in log or "Listening on" not in log:
                log += (line := process.stderr.readline())
                assert line, log
            address = re.search(r'"Listening on" address=(\S+)', log)[1]
            url = f"http://{address}/api/v1/query?query="
            yield lambda query: json.loads(fetch(url + query))["data"]["result"]
        finally:
            process.kill()


@pytest.mark.unsanitized
def test_prometheus_scrapes_two_and_the_rule_fires_for_the_deadlocked_one(start, server, tmp_path):
    deadlocked = start(GCC_O2.lower(ASYNC_SUBJECTS / "deadlocked_tasks.c", tmp_path), "10")
    with (
        serving(deadlocked.pid) as stuck,
        prometheus(tmp_path, [server.address, stuck.address]) as query,
    ):
        scraped = eventually(lambda: query("up"), lambda series: len(series) == 2)
        assert [series["value"][1] for series in scraped] == ["1", "1"]
        # Once the rules have been evaluated after both scrapes, any false alarm is there too.
        both = scraped[0]["value"][0]
        eventually(
            lambda: query("timestamp(ALERTS)"),
            lambda series: series and float(series[0]["value"][1]) > both,
        )
        (alert,) = (series["metric"] for series in query("ALERTS"))
        assert (alert["alertname"], alert["alertstate"]) == ("AsyncTasksStuck", "firing")
        assert (alert["instance"], alert["kind"]) == (stuck.address, "deadlock")
        reasons = {series["metric"]["reason"] for series in query("awaitscope_tasks_by_wait")}
        assert r'channel receive "say "hi"\nup 1 \ \xff"' in reasons


@pytest.mark.unsanitized
def test_promtool_accepts_the_rules_and_a_leak_fires_where_load_does_not(tmp_path):
    promtool("check", "rules", RULES)
    name = 'awaitscope_tasks_by_site{{instance="{}", function="f"}}'.format
    series = {"leaks": "0+50x96", "tides": " ".join(["0+500x23 12000-500x23"] * 2)}
    test = {
        "interval": "10m",
        "input_series": [{"series": name(key), "values": values} for key, values in series.items()],
        "promql_expr_test": [
            {
                "expr": 'count by (instance) (ALERTS{alertstate="firing"})',
                "eval_time": "15h",
                "exp_samples": [{"labels": '{instance="leaks"}', "value": 1}],
            }
        ],
    }
    plan = {"rule_files": [str(RULES)], "evaluation_interval": "10m", "tests": [test]}
    (tmp_path / "plan.yml").write_text(json.dumps(plan))
    promtool("test", "rules", tmp_path / "plan.yml")


@pytest.mark.unsanitized
def test_systemd_accepts_the_unit(tmp_path):
    (tmp_path / "shop.service").write_text("[Service]\nExecStart=/bin/true\n")
    unit = shutil.copy(RULES.with_name("awaitscope@.service"), tmp_path / "awaitscope@shop.service")
    command = [require_program("systemd-analyze"), "verify", "--man=no", unit]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_metrics_are_valid_and_follow_the_process(subject, server):
    promtool("check", "metrics", input=server.get("/metrics"))
    site = f'tasks_by_site{{function="left_behind",site="growing.c:{LINE["left-behind"]}"}}'
    first = server.metrics()
    assert first['tasks{state="waiting"}'] == BATCH + 2
    assert first[site] == first[r'tasks_by_wait{reason="event \"closed\""}'] == BATCH
    assert first['findings{kind="deadlock",certainty="proven"}'] == 0
    assert subject.still_answers()
    later = eventually(server.metrics, lambda metrics: metrics[site] == 2 * BATCH)
    assert later["oldest_wait_seconds"] > first["oldest_wait_seconds"]


def test_go_reads_the_endpoint_as_a_goroutine_profile(server, tmp_path, monkeypatch):
    monkeypatch.setenv("PPROF_TMPDIR", str(tmp_path))
    raw = pprof(f"http://{server.address}{PROFILE}", "-raw")
    assert "PeriodType: goroutine count" in raw
    assert re.search(r"^goroutine/count", raw, re.MULTILINE)
    assert re.search(rf"^ +{BATCH}: ", raw, re.MULTILINE)
    assert re.search(rf"left_behind \S*growing.c:{LINE['left-behind']} ", raw)


def test_no_page_has_locals_or_context(server):
    pages = [server.get("/metrics"), gzip.decompress(server.get(f"{PROFILE}?locals=1"))]
    pages += [server.get(f"{PROFILE}?debug={level}&locals=1") for level in (1, 2)]
    for page in pages:
        assert b"keep_secrets" in page
        assert LOCAL_SECRET.encode() not in page
        assert CONTEXT_SECRET.encode() not in page


def test_a_crowd_of_requests_shares_captures_within_the_budget(subject):
    for _ in range(200):
        assert subject.still_answers()
    seen = {}

    def is_third_seen(metrics):
        assert seen.setdefault(metrics["captures_total"], metrics) == metrics
        return len(seen) >= 3

    with serving(subject.pid) as server, ThreadPoolExecutor(8) as crowd:
        list(crowd.map(lambda _: eventually(server.metrics, is_third_seen), range(8)))
    first, second, third = (seen[number] for number in sorted(seen)[:3])
    cost = second["capture_cost_seconds_total"] - first["capture_cost_seconds_total"]
    began = second["capture_timestamp_seconds"] - second["capture_duration_seconds"]
    # Timestamps are in whole milliseconds.
    assert 0 < cost <= 0.01 * (third["capture_timestamp_seconds"] - began + 0.002)


def status_of(server, path="/metrics", method="GET", host=None):
    with closing(http.client.HTTPConnection(server.address, timeout=PATIENCE_SECONDS)) as client:
        client.request(method, path, headers={"Host": host} if host else {})
        return client.getresponse().status


def test_it_listens_on_loopback_and_answers_only_to_its_own_names(server):
    host, _, port = server.address.partition(":")
    assert host == "127.0.0.1"
    for name in ("localhost", f"LOCALHOST:{port}", f"[::1]:{port}", "127.0.0.1:1"):
        assert status_of(server, host=name) == 200, name
    for name in (f"shop.example:{port}", "localhost.example", "127.0.0.1.example", "[::1]x", ":80"):
        assert status_of(server, host=name) == status_of(server, PROFILE, host=name) == 403, name
    assert status_of(server, "/debug/pprof/heap") == 404
    assert status_of(server, method="POST") == 405
    assert status_of(server, method="HEAD") == 200


def test_it_ends_with_its_process(subject, server):
    subject.end_with(15)
    assert server.process.wait(PATIENCE_SECONDS) == 0
    assert "has ended" in server.process.stderr.read()


def test_it_follows_a_process_that_runs_its_program_anew(subject, server):
    def waiting():
        return server.metrics()['tasks{state="waiting"}']

    at_first = waiting()
    assert subject.still_answers(b"x")
    assert subject.still_answers()
    eventually(waiting, lambda count: count == at_first + BATCH)


def test_misuse_is_refused_with_the_remedy(subject, server):
    complaints = {
        (subject.pid, "--listen", server.address): "Address already in use",
        (subject.pid, "--listen", "127.0.0.1:70000"): "is not an address",
        (subject.pid, "--listen", "localhost"): "is not an address",
        ("core",): "the id of one running process",
    }
    for arguments, complaint in complaints.items():
        result = run("serve", *arguments)
        assert (result.returncode, complaint in result.stderr) == (2, True), result.stderr


@pytest.mark.unsanitized
def test_other_commands_do_not_load_the_http_library():
    assert "microhttpd" not in subprocess.check_output(["ldd", AWAITSCOPE], text=True)


def test_names_that_never_repeat_do_not_make_ever_more_series(start, growing):
    subject, seen = start(growing, "inboxes"), set()
    with serving(subject.pid) as server:
        for step in range(18):
            assert subject.still_answers()
            done = time.time()
            metrics = eventually(
                server.metrics,
                lambda m, done=done: (
                    m["capture_timestamp_seconds"] - m["capture_duration_seconds"] > done
                ),
            )
            reasons = {name: n for name, n in metrics.items() if name.startswith("tasks_by_wait")}
            assert sum(reasons.values()) == metrics['tasks{state="waiting"}'], step
            seen |= set(reasons)
    assert 'tasks_by_wait{reason="channel receive"}' in seen
    assert 150 < len(seen) <= 201
