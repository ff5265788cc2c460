"""What a user's profile adds to a dump, and how a faulty one is refused."""

import json
import re

import pytest

from awaitscope_cli import dump, run, text
from marks import assert_stacks
from test_errors import assert_refused
from toolchains import GCC_BUILD, REPOSITORY

PROFILE = """\
version: 1
name: jobs
library_namespaces: [jobs]
promises:
  - types: [jobs::Job::promise_type]
    parent: submitter
waits:
  - reason: Plätze in der Schlange
    match: [QueueSlot]
"""
REASON = "Plätze in der Schlange"
PROFILE_AS_JSON = json.dumps(
    {
        "version": 1,
        "library_namespaces": ["jobs"],
        "promises": [{"types": ["jobs::Job::promise_type"], "parent": "submitter"}],
        "waits": [{"reason": REASON, "match": ["QueueSlot"]}],
    },
    indent="\t",
)

QUEUED = {"jobs::reserve_slot < office::enqueue": 1, "office::look_alike": 1}
UNLINKED = QUEUED | {"office::print": 1, "office::order_print": 1}
LINKED = QUEUED | {"office::print < office::order_print": 1}


@pytest.fixture
def subject(start):
    return start(GCC_BUILD.compile("job_library.cpp"))


@pytest.fixture
def profile(tmp_path):
    """Writes a profile, and returns the options that add it."""

    def write(content, name="jobs.yaml"):
        file = tmp_path / name
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return "--profile", file

    return write


def library_functions(report):
    frames = [frame for stack in report["stacks"] for frame in stack["frames"]]
    return {frame["function"] for frame in frames if frame["library"]}


def wait_reasons(report):
    waiting = [stack for stack in report["stacks"] if stack["wait"]]
    return {stack["frames"][0]["function"]: stack["wait"] for stack in waiting}


def assert_explained(report):
    assert_stacks(report, LINKED)
    assert library_functions(report) == {"jobs::reserve_slot"}
    assert wait_reasons(report) == {"jobs::reserve_slot": REASON}


def test_profile_adds_a_link_a_library_and_a_wait_reason(start, dialect_build, capture, profile):
    target = capture(start(dialect_build.compile("job_library.cpp")))
    plain = dump(target)
    assert_stacks(plain, UNLINKED)
    assert (library_functions(plain), wait_reasons(plain)) == (set(), {})
    assert_explained(dump(target, *profile(PROFILE)))


def test_text_folds_library_frames_and_keeps_their_reason(subject, profile):
    command = ["dump", subject.pid, *profile(PROFILE), "--with", REASON]
    folded = text(*command)
    assert f"1 task [{REASON}]\n  office::enqueue " in folded
    assert "jobs::reserve_slot" not in folded
    assert "jobs::reserve_slot" in text(*command, "--full")


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("library_namespaces: [job]", set()),
        (
            "library_paths: [subjects/job_library]",
            {frame for stack in UNLINKED for frame in stack.split(" < ")},
        ),
    ],
    ids=["part of a namespace", "part of a path"],
)
def test_namespaces_match_whole_and_paths_in_part(subject, profile, rule, expected):
    assert library_functions(dump(subject.pid, *profile(f"version: 1\n{rule}"))) == expected


def test_waits_apply_everywhere_in_a_profile_without_namespaces(subject, profile):
    report = dump(subject.pid, *profile(PROFILE.replace("library_namespaces: [jobs]\n", "")))
    assert wait_reasons(report) == {"jobs::reserve_slot": REASON, "office::look_alike": REASON}


def test_later_profile_overrides_an_earlier_one(subject, profile):
    later = profile(PROFILE.replace(REASON, "queue"), "later.yaml")
    report = dump(subject.pid, *profile(PROFILE), *later)
    assert wait_reasons(report) == {"jobs::reserve_slot": "queue"}


def test_example_in_the_docs_works(subject, profile):
    page = (REPOSITORY / "docs/reference/profiles.md").read_text()
    (example,) = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    report = dump(subject.pid, *profile(example))
    assert_stacks(report, LINKED)
    assert wait_reasons(report) == {"jobs::reserve_slot": "queue slot"}


SPELLINGS = {
    "BOM": PROFILE.encode("utf-8-sig"),
    "CRLF": PROFILE.replace("\n", "\r\n"),
    "UTF-16LE": f"\ufeff{PROFILE}".encode("utf-16-le"),
    "UTF-16BE": f"\ufeff{PROFILE}".encode("utf-16-be"),
    "JSON": PROFILE_AS_JSON,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_other_spellings_read_alike(subject, profile, spelling):
    assert_explained(dump(subject.pid, *profile(SPELLINGS[spelling])))


@pytest.mark.parametrize(
    ("content", "details"),
    [
        (PROFILE.replace("parent:", "parnet:"), ["parnet", ".yaml:6:"]),
        (PROFILE.replace("waits:", "wiats:"), ["wiats", ".yaml:7:"]),
        (PROFILE.replace("parent: submitter", "pool: slab"), ["slab", ".yaml:6:"]),
        (PROFILE.replace("[jobs]", "{jobs: 1}"), ["library_namespaces", ".yaml:3:"]),
        (PROFILE.replace("version: 1", "version: 2"), ["version 2"]),
        (PROFILE.replace("version: 1", "version: 1.9"), ["version 1.9"]),
        (PROFILE.replace("version: 1\n", ""), ["`version` is missing"]),
        ("# Nothing yet.\n", ["empty"]),
    ],
    ids=[
        "misspelt inner key",
        "misspelt outer key",
        "unknown pool",
        "keys for a list",
        "later version",
        "fractional version",
        "no version",
        "empty",
    ],
)
def test_faulty_profile_is_refused_with_place_and_cause(subject, profile, content, details):
    option, file = profile(content)
    result = run("dump", subject.pid, option, file)
    for detail in details:
        assert_refused(result, detail)
    assert_refused(result, str(file))


def test_missing_profile_is_named(subject, tmp_path):
    file = tmp_path / "absent.yaml"
    assert_refused(run("dump", subject.pid, "--profile", file), f"{file}: No such file")
