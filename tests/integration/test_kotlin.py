"""Kotlin coroutines from heap dumps, against the subjects' marks and against DebugProbes."""

import functools
import gzip
import os
import random
import re
import shlex
import shutil
import subprocess
import time
import zipfile
from collections import Counter

import pytest

from awaitscope_cli import dump, run, text, tree, why
from kotlin_programs import (
    JDK,
    LIBRARIES,
    QUICK_START,
    SOURCES,
    compiled_jar,
    heap_dump,
    marked_lines,
    probe_options,
    running_scene,
)

pytestmark = pytest.mark.xdist_group("kotlin")

HOUR_MS = 3_600_000


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A scene's dump, with the garbage in it."""
    directory = tmp_path_factory.mktemp("kotlin")

    @functools.cache
    def take(name, *arguments, main="shop.StageKt"):
        with running_scene(directory, name, *arguments, main=main) as jvm:
            return heap_dump(jvm, f"{name}.hprof", "-all")

    yield take
    shutil.rmtree(directory)


def marks_of(frames):
    """The program's own frames as `mark < mark`. A line with no mark shows as itself."""
    marks = {place: mark for mark, place in marked_lines().items()}
    return " < ".join(
        marks.get((frame["file"], frame["line"]), str(frame["line"]))
        for frame in frames
        if not frame["library"] and frame["file"] != "Stage.kt"
    )


def frames_of(task):
    (branch,) = task["branches"]
    return branch["frames"]


def tasks_of(target, *options):
    return dump(target, "--all", *options)["tasks"]


def named(tasks, name):
    (task,) = (task for task in tasks if task["name"] == name)
    return task


def census(tasks):
    return Counter((task["name"], marks_of(frames_of(task))) for task in tasks)


WAITS = Counter(
    {
        ("session", "nap < checkout < run < session"): 1,
        ("inliner", "inliner"): 1,
        ("restocker", "nap < restock < restocker"): 1,
        ("reserver", "reserve < reserver"): 3,
        ("limited", "nap < has-permit < limiter"): 2,
        ("limited", "wants-permit < limiter"): 1,
        ("consumer", "consumer"): 1,
        ("producer", "producer"): 1,
        ("joiner", "joiner"): 1,
        ("gated", "gated"): 1,
        ("scoper", "in-timeout < in-context < in-scope < scoped < scoper"): 1,
        ("parent", "family < parent"): 1,
        ("elder", "nap < elder"): 1,
        ("younger", "nap < younger"): 1,
        ("chooser", "choose < chooser"): 1,
        ("piper", "nap < maps < emits < pipeline < piper"): 1,
        ("watcher", "watcher"): 1,
        ("gatherer", "gatherer"): 1,
        ("part", "nap < part"): 2,
        ("departed", ""): 1,
        ("orphan", "orphan"): 1,
        ("caller", "caller"): 1,
        ("promised", "promised"): 1,
        ("reader", "nap < reader"): 1,
        ("reporter", "reporter"): 1,
        ("scheduled", "nap < scheduled"): 1,
        ("actor", "actor"): 1,
        ("default", "nap < default"): 1,
    }
)


def test_every_coroutine_is_at_its_marked_awaits(scene):
    result = run("dump", scene("waits"))
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith(f"shop.StageKt (heap dump): {WAITS.total()} tasks")
    assert census(tasks_of(scene("waits"))) == WAITS
    assert not any(s["unverified"] or s["incomplete"] for s in dump(scene("waits"))["stacks"])


def test_functions_have_their_source_names(scene):
    frames = frames_of(named(tasks_of(scene("waits")), "session"))
    assert [frame["function"] for frame in frames] == [
        "shop.WaitsKt.nap",
        "shop.Session.checkout",
        "shop.Session.run",
        "shop.WaitsKt.waits.sleeper.{lambda}",
    ]


def test_each_wait_names_its_object(scene):
    tasks = tasks_of(scene("waits"))
    names = {task["id"]: task["name"] for task in tasks}

    def waits(task):
        parts = (
            (wait["kind"], wait.get("name") or names.get(wait.get("task")) or wait.get("reason"))
            for wait in task["waits"]
        )
        return task["name"], task["waits_for"], *sorted(parts, key=str)

    assert {task["state"] for task in tasks} == {"waiting"}
    assert set(map(waits, tasks)) >= {
        ("session", "any", ("timer", None)),
        ("reserver", "any", ("mutex", "stock")),
        ("limited", "any", ("semaphore", "permits")),
        ("consumer", "any", ("channel receive", "orders")),
        ("producer", "any", ("channel send", "receipts")),
        ("joiner", "any", ("join", "session")),
        ("gated", "any", ("event", "opened")),
        ("watcher", "any", ("event", "price")),
        ("scoper", "any", ("channel receive", "alarms"), ("timer", None)),
        ("parent", "all", ("join", "elder"), ("join", "younger")),
        ("gatherer", "all", ("join", "part"), ("join", "part")),
        ("departed", "any", ("join", "orphan")),
        ("caller", "any", ("other", "callback")),
        ("promised", "any", ("other", "future")),
        ("reporter", "any", ("channel send", "news")),
        ("scheduled", "any", ("timer", None)),
    }
    assert round(named(tasks, "session")["waits"][0]["time_left_ms"] / HOUR_MS) == 1
    assert round(named(tasks, "scoper")["waits"][1]["time_left_ms"] / HOUR_MS) == 2


def test_a_select_waits_for_any_clause(scene):
    task = named(tasks_of(scene("waits")), "chooser")
    assert task["waits_for"] == "any"
    kinds = {wait["kind"] for wait in task["waits"]}
    assert kinds == {"channel send", "channel receive", "join", "timer"}


def test_mutexes_and_semaphores_have_their_holders(scene):
    report = dump(scene("waits"), "--all")
    stacks = {task["id"]: marks_of(frames_of(task)) for task in report["tasks"]}
    holds = {
        resource["name"]: [(stacks[h["task"]], marks_of([h["site"]])) for h in resource["holders"]]
        for resource in report["resources"]
        if resource["holders"]
    }
    assert holds == {
        "stock": [("nap < restock < restocker", "takes-stock")],
        "permits": 2 * [("nap < has-permit < limiter", "wants-permit")],
    }


def test_the_context_is_that_of_the_innermost_scope(scene):
    tasks = tasks_of(scene("waits"))
    assert named(tasks, "default")["context"] == {"dispatcher": "Dispatchers.Default"}
    scoped, plain = (named(tasks, name)["context"] for name in ("scoper", "session"))
    assert scoped["Tenant"] == "Tenant(id=7)"
    assert scoped["dispatcher"].startswith("Lane@")
    assert scoped["dispatcher"] != plain["dispatcher"]


def test_the_tree_is_that_of_the_jobs(scene):
    names = {task["id"]: task["name"] for task in tasks_of(scene("waits"))}
    families = []
    for node in tree(scene("waits"), "--all")["nodes"]:
        if node.get("generation") == 0:
            families.append([])
        if "task" in node:
            families[-1].append(names[node["task"]])
    assert {(parent, *sorted(children)) for parent, *children in families if children} == {
        ("parent", "elder", "younger"),
        ("gatherer", "part", "part"),
        ("departed", "orphan"),
    }


def test_locals_are_read_only_on_request(scene):
    frames = frames_of(named(tasks_of(scene("waits"), "--locals"), "session"))
    found = {local["name"]: local["value"] for local in frames[1]["locals"]}
    assert found.pop("spent", "<optimized out>") == "<optimized out>"
    assert found == {
        "this": "Session(number=3)",
        "sku": "1207",
        "note": '"café \\x1b\\"€😀"',
        "total": "5000001207",
        "ratio": "603.5",
        "item": 'Item(sku=1207, label="pen")',
        "size": "LARGE",
        "boxed": "1207",
        "nothing": "null",
    }
    assert "café" not in text("dump", "--all", "--full", scene("waits"))


def test_only_live_coroutines_of_the_standard_library_are_listed(scene):
    tasks = tasks_of(scene("builders"))
    assert census(tasks) == {
        (None, "countFrom < counting"): 1,
        (None, "parkIn < bare"): 2,
        ("survivor", "nap < survivor"): 1,
        ("raw", "parkRaw < raw"): 1,
        ("lazy", "None"): 1,
    }
    kinds = Counter(frames_of(task)[0]["kind"] for task in tasks)
    assert kinds == {"yield": 1, "start": 1, "await": 4}
    assert why(scene("builders")) == []


def test_chains_go_on_through_continuations_that_pass_their_result_on(scene):
    assert census(tasks_of(scene("relays"))) == {
        ("wrapped", "wrapped < wraps"): 1,
        ("request", "nap < last-step < second-step < second-step < first-step < request"): 1,
        (
            "raw request",
            "parkRaw < raw-step < second-step < second-step < first-step < raw-request",
        ): 1,
        ("watched", "nap < watched"): 1,
        ("bystander", "nap < bystander"): 1,
        ("generator", "generator"): 1,
    }
    assert [finding["kind"] for finding in why(scene("relays"))] == ["deadlock"]


def test_running_coroutines_go_on_into_their_threads(scene):
    tasks = tasks_of(scene("threads"))
    assert {(task["name"], task["state"], marks_of(frames_of(task))) for task in tasks} == {
        ("hog", "running", "blockHere < hog < hogger"),
        ("woken", "ready", "woken"),
        ("queued", "ready", "None"),
        ("blocking", "waiting", "nap < blocking"),
        (None, "running", "blockHere < bottom < descend < descend < descend"),
    }
    (finding,) = why(scene("threads"))
    assert finding["kind"] == "blocked-executor"
    assert marks_of(finding["stacks"][0]["frames"]) == "blockHere < hog < hogger"


def test_a_deep_recursion_is_one_chain(scene):
    (stack,) = dump(scene("deep", "20000"))["stacks"]
    assert marks_of(stack["frames"]) == "blockHere < bottom" + 20000 * " < descend"


def test_a_suspending_main_is_a_task(scene):
    (task,) = tasks_of(scene("main", main="shop.SuspendingMainKt"))
    assert marks_of(frames_of(task)) == "nap < suspending-main"


def test_why_finds_the_deadlocks_that_no_timeout_breaks(scene):
    findings = why(scene("deadlocks"))
    assert {finding["certainty"] for finding in findings} == {"proven"}
    assert Counter(
        (f["kind"], f["tasks_behind"], *sorted(marks_of(s["frames"]) for s in f["stacks"]))
        for f in findings
    ) == {
        ("deadlock", 5, "audit < auditor", "post < poster"): 1,
        ("deadlock", 0, "deposit < depositor", "withdraw < withdrawer"): 1,
        ("deadlock", 0, "child", "holdOverChild < holder"): 1,
        ("deadlock", 0, "reenter < reenterer"): 1,
        ("lost-wakeup", 0, ""): 1,
    }
    sites = [h["site"] for f in findings for party in f["parties"] for h in party["holds"]]
    assert {marks_of([site]) for site in sites if site} >= {
        "takes-ledger",
        "takes-journal",
        "takes-drawer",
        "takes-door",
    }
    assert why(scene("waits")) == []


def test_why_sees_that_nothing_is_left_to_send(scene):
    (finding,) = why(scene("standstill"))
    assert (finding["kind"], finding["certainty"]) == ("lost-wakeup", "proven")
    assert marks_of(finding["stacks"][0]["frames"]) == "standstill"


def test_a_busy_program_has_each_coroutine_once_and_nothing_stuck(tmp_path):
    with running_scene(tmp_path, "churn") as jvm:
        heaps = [heap_dump(jvm, f"{number}.hprof") for number in range(2)]
    for heap in heaps:
        assert Counter(task["name"] for task in tasks_of(heap))["trader"] == 32
        assert all(finding["certainty"] != "proven" for finding in why(heap))


def test_a_saved_dump_gives_the_same_reports(scene, tmp_path):
    text("save", scene("deadlocks"), "-o", tmp_path / "saved")
    assert dump(tmp_path / "saved")["stacks"] == dump(scene("deadlocks"))["stacks"]
    assert why(tmp_path / "saved") == why(scene("deadlocks"))


def test_stacks_agree_with_debug_probes_where_it_has_true_lines(tmp_path):
    listing = tmp_path / "probes.txt"
    options = (*QUICK_START, *probe_options(listing))
    with running_scene(tmp_path, "waits", options=options) as jvm:
        assert jvm.still_answers()
        tasks = tasks_of(heap_dump(jvm, "probed.hprof"))
    assert census(tasks) == WAITS

    # DebugProbes has no line for inlined code but one past the end of the file. In a flow it leaves
    # out the emitter, and it forgets a coroutine that only waits for its children.
    length = len(next(s for s in SOURCES if s.name == "Waits.kt").read_text().splitlines())
    inlined = {"inliner", "reserve", "wants-permit", "choose", "maps"}
    lines = {marked_lines()[mark][1] for mark in inlined}
    ours = Counter(
        tuple(
            None if frame["line"] in lines else frame["line"]
            for frame in frames_of(task)
            if not frame["library"]
        )
        for task in tasks
        if task["name"] != "departed"
    )
    theirs = Counter(
        tuple(
            None if int(line) > length else int(line)
            for line in re.findall(r"at shop\..*\(\w+\.kt:(\d+)\)", block)
        )
        for block in listing.read_text().split("\nCoroutine ")[1:]
    )
    assert ours == theirs


def test_a_pid_gets_the_command_that_makes_a_dump_and_that_may_be_gzipped(tmp_path):
    with running_scene(tmp_path, "waits") as jvm:
        result = run("dump", jvm.pid)
        assert result.returncode == 2
        program, pid, verb, _ = shlex.split(re.search(r"jcmd .*", result.stderr)[0])
        assert pid == str(jvm.pid)
        packed = tmp_path / "heap.gz"
        subprocess.run([JDK / "bin" / program, pid, verb, "-gz=1", packed], check=True)
    assert gzip.decompress(packed.read_bytes()).startswith(b"JAVA PROFILE")
    assert census(tasks_of(packed)) == WAITS


def compiled_classes():
    with zipfile.ZipFile(compiled_jar()) as jar:
        return {name: jar.read(name) for name in jar.namelist()}


def rebuilt_classes():
    """With the same fields and code, and every line of Waits.kt one further down."""
    classes = compiled_classes()
    old = classes["shop/WaitsKt.class"]
    classes["shop/WaitsKt.class"] = old.replace(b"*L\n1#1,", b"*L\n2#1,")
    assert classes["shop/WaitsKt.class"] != old
    return classes


def write_jar(path, files, prefix="", compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as jar:
        for name, content in files.items():
            jar.writestr(prefix + name, content)
    return path


def assert_no_line_in_waits(target, cause, *options):
    result = run("dump", target, *options)
    assert result.returncode == 0
    assert cause in result.stderr
    assert "--classpath" in result.stderr
    frames = frames_of(named(tasks_of(target, *options), "restocker"))
    assert [(frame["function"], frame["line"]) for frame in frames[:2]] == [
        ("shop.WaitsKt.nap", None),
        ("shop.WaitsKt.restock", None),
    ]


def test_a_missing_or_rebuilt_class_has_no_lines(scene, tmp_path):
    assert_no_line_in_waits(scene("waits"), "cannot be read", "--classpath", tmp_path / "none.jar")
    rebuilt = write_jar(tmp_path / "rebuilt.jar", rebuilt_classes())
    assert_no_line_in_waits(scene("waits"), "another build", "--classpath", rebuilt)
    both = f"{rebuilt}:{compiled_jar()}"
    assert census(tasks_of(scene("waits"), "--classpath", both)) == WAITS


def test_the_class_path_may_be_jars_of_any_packing(scene, tmp_path):
    (tmp_path / "lib").mkdir()
    shutil.copy(compiled_jar(), tmp_path / "lib")
    script = tmp_path / "script"
    script.write_bytes(b"#!/bin/sh\n" + compiled_jar().read_bytes())
    nested = {"shop.jar": compiled_jar().read_bytes()}
    for class_path in (
        tmp_path / "lib/*",
        script,
        write_jar(tmp_path / "boot.jar", compiled_classes(), "BOOT-INF/classes/"),
        write_jar(tmp_path / "nested.jar", nested, "BOOT-INF/lib/", zipfile.ZIP_STORED),
    ):
        assert census(tasks_of(scene("waits"), "--classpath", class_path)) == WAITS, class_path


def test_a_directory_is_trusted_until_it_is_written_again(tmp_path):
    classes = tmp_path / "my classes"
    shutil.unpack_archive(compiled_jar(), classes, "zip")
    with running_scene(tmp_path, "waits", classes=classes) as jvm:
        rebuilt_at = time.time()
        heap = heap_dump(jvm, "heap.hprof")
    assert census(tasks_of(heap)) == WAITS
    assert run("dump", heap, "--classpath", classes).stderr == ""

    root = tmp_path / "root"
    moved = root / classes.relative_to("/")
    moved.parent.mkdir(parents=True)
    classes.rename(moved)
    assert_no_line_in_waits(heap, "cannot be read")
    assert census(tasks_of(heap, "--sysroot", root)) == WAITS

    os.utime(moved / "shop/WaitsKt.class", (rebuilt_at, rebuilt_at))
    assert_no_line_in_waits(heap, "written after the JVM began", "--sysroot", root)
    assert census(tasks_of(heap, "--classpath", moved)) == WAITS
    assert "right only if it is of the same build" in run("dump", heap, "--classpath", moved).stderr


def relocated(content):
    """A class file as a fat jar has it, with Kotlin's packages moved under `fat`."""
    sizes = {5: 9, 6: 9, 7: 3, 8: 3, 15: 4, 16: 3}
    parts, at, left = [content[:10]], 10, int.from_bytes(content[8:10], "big") - 1
    while left:
        tag = content[at]
        end = at + (3 + int.from_bytes(content[at + 1 : at + 3], "big") if tag == 1 else 0)
        if tag == 1:
            name = re.sub(rb"(^|L)(kotlinx?([/.]))", rb"\1fat\3\2", content[at + 3 : end])
            parts.append(b"\1" + len(name).to_bytes(2, "big") + name)
        else:
            end += sizes.get(tag, 5)
            parts.append(content[at:end])
        at, left = end, left - (2 if tag in (5, 6) else 1)
    return b"".join(parts) + content[at:]


def test_a_fat_jar_may_have_moved_the_libraries(tmp_path):
    files = {}
    for library in (compiled_jar(), *LIBRARIES):
        with zipfile.ZipFile(library) as jar:
            for name in jar.namelist():
                if name.endswith(".class") and not name.startswith("META-INF"):
                    files[re.sub("^kotlin", "fat/kotlin", name)] = relocated(jar.read(name))
    fat = write_jar(tmp_path / "fat.jar", files, compression=zipfile.ZIP_STORED)
    with running_scene(tmp_path, "everything", classes=fat) as jvm:
        heap = heap_dump(jvm, "heap.hprof")
    assert "fat.kotlinx.coroutines" in text("dump", "--full", heap)
    assert census(tasks_of(heap)) >= WAITS
    assert sum(finding["kind"] == "deadlock" for finding in why(heap)) == 4


def test_code_from_a_store_of_packages_is_library_code(tmp_path):
    store = tmp_path / ".m2/repository"
    store.mkdir(parents=True)
    with running_scene(tmp_path, "builders", classes=shutil.copy(compiled_jar(), store)) as jvm:
        frames = frames_of(named(tasks_of(heap_dump(jvm, "heap.hprof")), "survivor"))
    assert [(frame["file"], frame["library"]) for frame in frames] == [
        ("Waits.kt", True),
        ("Builders.kt", True),
    ]


def test_a_library_of_another_layout_is_reported(scene, tmp_path):
    strange = tmp_path / "strange.hprof"
    strange.write_bytes(scene("waits").read_bytes().replace(b"uCont", b"vCont"))
    result = run("dump", strange)
    assert result.returncode == 0
    assert "is not laid out as expected" in result.stderr
    strange.write_bytes(strange.read_bytes().replace(b"BaseContinuationImpl", 20 * b"a"))
    result = run("dump", strange)
    assert result.returncode == 2
    assert "obfuscated" in result.stderr


def test_a_truncated_dump_is_refused(scene, tmp_path):
    whole, cut = scene("waits").read_bytes(), tmp_path / "cut.hprof"
    packed = gzip.compress(whole, 1)
    sizes = (20, 31, 5000, len(whole) // 2, len(whole) - 9, len(whole) - 1)
    for content in (*(whole[:size] for size in sizes), packed[: len(packed) // 2]):
        cut.write_bytes(content)
        result = run("dump", cut)
        assert (result.returncode, result.stdout) == (2, "")
        assert "truncated" in result.stderr
        assert "jcmd" in result.stderr


def test_a_corrupt_dump_gives_a_report_or_an_error(scene, tmp_path):
    whole, spoilt = scene("deadlocks").read_bytes(), tmp_path / "spoilt.hprof"
    statuses = set()
    for seed in range(12):
        chance, content = random.Random(seed), bytearray(whole)
        for _ in range(2**seed):
            content[chance.randrange(31, len(content))] = chance.randrange(256)
        spoilt.write_bytes(content)
        result = run("why", spoilt)
        assert result.returncode in (0, 1, 2)
        assert result.returncode != 2 or str(spoilt) in result.stderr
        assert "Sanitizer" not in result.stderr
        statuses.add(result.returncode)
    assert statuses >= {1, 2}
