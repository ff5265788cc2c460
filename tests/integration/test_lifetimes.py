"""Frames that have not started or have finished are told apart, and dead ones are left out."""

import subprocess

import pytest

from awaitscope_cli import dump
from deployed import tool
from mallocs import MALLOCS, library_of, preloading
from marks import assert_stacks, marked_place, places
from toolchains import CLANG_BUILD, GCC_BUILD, LIBCXX_BUILD, require_program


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


def assert_no_dead_frame_is_verified(report, subject):
    assert_survivors_are_listed(report, subject)
    verified = {task["id"] for task in report["tasks"] if not task["unverified"]}
    assert verified <= set(subject.facts["live"])


def test_glibcs_heaps_of_huge_pages_lose_no_frame(start):
    tuned = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=2"}
    subject = start(CLANG_BUILD.compile("lifetimes.cpp"), "destroyed", env=tuned)
    assert_no_dead_frame_is_verified(dump(subject.pid, "--all"), subject)


def test_pool_with_a_vector_of_free_blocks_is_read(start, build):
    subject = start(build.compile("lifetimes.cpp"), "pooled")
    report = dump(subject.pid, "--all")
    assert_survivors_are_listed(report, subject)
    assert_only_survivors_are_listed(report, subject)


def live_and_core_reports(subject):
    return [dump(subject.pid, "--all"), dump(subject.kernel_core(), "--all")]


@pytest.mark.parametrize("allocator", MALLOCS)
def test_other_mallocs_are_read(start, dialect_build, allocator):
    program = dialect_build.compile("lifetimes.cpp")
    subject = start(program, "destroyed", env=preloading(allocator))
    for report in live_and_core_reports(subject):
        assert_survivors_are_listed(report, subject)
        assert_only_survivors_are_listed(report, subject)


# With GCC, jemalloc's operator delete would hand its blocks to glibc's free, which aborts.
@pytest.mark.parametrize(
    ("build", "allocator"),
    [*((CLANG_BUILD, each) for each in MALLOCS), (GCC_BUILD, "tcmalloc"), (GCC_BUILD, "mimalloc")],
    ids=str,
)
def test_allocator_that_a_library_brings_in(start, tmp_path, build, allocator):
    """The program is in C, so the allocator replaces operator new, and malloc stays glibc's."""
    code, library = build.compile("lifetimes.cpp", "-c", "-fPIC"), tmp_path / "libmortal.so"
    tool("g++-12", "-shared", code, "-Wl,--no-as-needed", library_of(allocator), "-o", library)
    tool("gcc-12", library, "-o", tmp_path / "host")
    subject = start(tmp_path / "host", "destroyed")
    for report in live_and_core_reports(subject):
        assert_survivors_are_listed(report, subject)
        assert_only_survivors_are_listed(report, subject)


@pytest.mark.parametrize("scenario", ["merged", "ebbed", "burst", "extinct"])
@pytest.mark.parametrize("allocator", MALLOCS)
def test_heap_that_is_mostly_free_is_read(start, allocator, scenario):
    subject = start(CLANG_BUILD.compile("lifetimes.cpp"), scenario, env=preloading(allocator))
    assert_only_survivors_are_listed(dump(subject.pid, "--all"), subject)


def test_jemalloc_that_unmaps_what_is_free_is_read(start):
    env = preloading("jemalloc") | {"MALLOC_CONF": "retain:false,dirty_decay_ms:0"}
    subject = start(CLANG_BUILD.compile("lifetimes.cpp"), "merged", env=env)
    assert_only_survivors_are_listed(dump(subject.pid, "--all"), subject)


def test_linked_allocator_of_a_program_that_takes_the_address_of_malloc(start, tmp_path):
    source, program = tmp_path / "hook.c", tmp_path / "lifetimes"
    source.write_text("#include <stdlib.h>\nvoid *hook(void) { return malloc; }")
    code = CLANG_BUILD.compile("lifetimes.cpp", "-c", "-fPIC")
    tool(
        "gcc-12",
        "-fno-pie",
        "-no-pie",
        source,
        code,
        library_of("jemalloc"),
        "-lstdc++",
        "-o",
        program,
    )
    subject = start(program, "destroyed")
    assert_only_survivors_are_listed(dump(subject.pid, "--all"), subject)


@pytest.mark.parametrize("linking", ["-static", "-pie"])
def test_musls_malloc_is_read(start, tmp_path, linking):
    objects = [
        CLANG_BUILD.compile("lifetimes.cpp", "-c", "-fno-exceptions"),
        CLANG_BUILD.compile("without_libstdcxx.cpp", "-c", "-fPIC"),
    ]
    program = tmp_path / "lifetimes"
    subprocess.run([require_program("musl-gcc"), linking, *objects, "-o", program], check=True)
    subject = start(program, "destroyed")
    for report in live_and_core_reports(subject):
        assert_survivors_are_listed(report, subject)
        assert_only_survivors_are_listed(report, subject)


@pytest.mark.parametrize("allocator", MALLOCS)
def test_dead_frame_in_an_empty_vector_is_not_verified(start, allocator):
    subject = start(CLANG_BUILD.compile("lifetimes.cpp"), "reused", env=preloading(allocator))
    tasks = dump(subject.pid, "--all")["tasks"]
    verified = [task["id"] for task in tasks if not task["unverified"]]
    assert sorted(verified) == sorted(subject.facts["live"])


def test_dead_frame_in_an_unwritten_buffer_is_told_by_its_lack_of_a_child(start):
    subject = start(CLANG_BUILD.compile("lifetimes.cpp"), "buffered", env=preloading("jemalloc"))
    for report in live_and_core_reports(subject):
        (verified,) = [stack for stack in report["stacks"] if not stack["unverified"]]
        assert (verified["count"], len(verified["frames"])) == (30, 2)


POOL_BUILDS = pytest.mark.parametrize("build", [GCC_BUILD, CLANG_BUILD, LIBCXX_BUILD], ids=str)


@POOL_BUILDS
@pytest.mark.parametrize(
    "pool", ["pool_resource", "synchronized_pool_resource", "new_delete_resource", "free_list"]
)
def test_pools_are_read(start, build, pool):
    subject = start(build.compile("pools.cpp"), pool)
    for report in live_and_core_reports(subject):
        assert_survivors_are_listed(report, subject)
        assert_only_survivors_are_listed(report, subject)


@POOL_BUILDS
@pytest.mark.parametrize("pool", ["monotonic_buffer_resource", "small_cache"])
def test_dead_frames_in_a_pool_that_shows_nothing_are_never_verified(start, build, pool):
    subject = start(build.compile("pools.cpp"), pool)
    report = dump(subject.pid, "--all")
    assert_no_dead_frame_is_verified(report, subject)
    if build.toolchain.is_gcc:
        assert_only_survivors_are_listed(report, subject)


def test_each_frame_is_judged_by_its_own_resource(start):
    resources = ("pool_resource", "monotonic_buffer_resource", "new_delete_resource")
    subject = start(CLANG_BUILD.compile("pools.cpp"), *resources)
    tasks = dump(subject.pid, "--all")["tasks"]
    verified = [task["id"] for task in tasks if not task["unverified"]]
    assert sorted(verified) == sorted(subject.facts["live"][:10] + subject.facts["live"][20:])


def test_cached_frame_whose_tag_changed_nothing_is_not_listed(start, build, tmp_path):
    profile = tmp_path / "pool.yaml"
    profile.write_text("{version: 1, promises: [{types: [Lazy::promise_type], pool: size-tag}]}")
    subject = start(build.compile("tagged_pool.cpp"))
    tasks = dump(subject.pid, "--all", "--profile", profile)["tasks"]
    assert [(task["id"], task["unverified"]) for task in tasks] == [(subject.fact("live"), False)]
