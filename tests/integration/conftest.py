"""Fixtures that start subjects and capture them, and the rule that CI skips nothing."""

import contextlib
import os
import re

import pytest

pytest.register_assert_rewrite("deployed", "marks")

from async_c import ASYNC_SUBJECTS, GCC_O2
from subject_process import Subject
from toolchains import CLANG_BUILD, GCC_BUILD, LIBCXX_BUILD, MATRIX

# A login shell may name a public server, which no test is to ask.
os.environ.pop("DEBUGINFOD_URLS", None)

CAPTURES = {
    "live": lambda subject: subject.pid,
    "gcore": Subject.gcore,
    "kernel_core": Subject.kernel_core,
}

OTHER_BUILDS = re.compile(r"O0|O3|clang14|newest|libcxx|sanitized|\bdebug\b|fat_lto|v0_mangling")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"CI may skip nothing. {report.longrepr[2]}"


def pytest_collection_modifyitems(items):
    """Marks what is run again under the sanitizers: each test, on its plainest optimized builds."""
    for item in items:
        call = getattr(item, "callspec", None)
        # gcore's cores have the same reader as the kernel's, and take the longest to make.
        is_repeat = call and (OTHER_BUILDS.search(call.id) or call.params.get("capture") == "gcore")
        if not is_repeat and not item.get_closest_marker("unsanitized"):
            item.add_marker("representative")


@pytest.fixture(params=[*MATRIX, LIBCXX_BUILD], ids=str)
def build(request):
    """Every toolchain at every level."""
    return request.param


@pytest.fixture(params=[GCC_BUILD, CLANG_BUILD], ids=str)
def dialect_build(request):
    """One optimized build for each compiler family."""
    return request.param


@pytest.fixture(params=CAPTURES)
def capture(request):
    """Turns a subject into a TARGET argument, in each of the ways there are."""
    return CAPTURES[request.param]


@pytest.fixture
def spawn(tmp_path):
    """Starts a subject, and ends it with the test."""
    with contextlib.ExitStack() as subjects:
        yield lambda *command, env=None: subjects.enter_context(
            Subject(*command, directory=tmp_path, env=env)
        )


@pytest.fixture
def start(spawn):
    """Like `spawn`, and waits until the subject is ready."""
    return lambda *command, env=None: spawn(*command, env=env).wait_until_ready()


@pytest.fixture(scope="session")
def growing(tmp_path_factory):
    """The subject of the tests of save, diff and serve."""
    return GCC_O2.lower(ASYNC_SUBJECTS / "growing.c", tmp_path_factory.mktemp("growing"))
