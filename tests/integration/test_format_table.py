"""Each command lists just the formats that it takes, and refuses others before it reads."""

import re

import pytest

from awaitscope_cli import run, text

NO_PROCESS = 2**31 - 1
PROFILES = {"folded", "pprof", "svg"}
FORMATS = {
    "dump": {"text", "json", *PROFILES},
    "why": {"text", "json", "dot", *PROFILES},
    "diff": {"text", "json"},
    "trace": {"text", "json", "perfetto", *PROFILES},
}


def names(listing):
    return set(re.findall(r"\w+", listing)) - {"or"}


@pytest.mark.parametrize("command", FORMATS)
def test_help_lists_the_formats_of_the_command(command):
    listing = re.search(r"--format=NAME([^(]*)\(", text(command, "--help"))[1]
    assert names(listing) == FORMATS[command]


@pytest.mark.parametrize("command", FORMATS)
def test_any_other_format_is_refused_before_the_target_is_opened(command):
    targets = [NO_PROCESS] * (2 if command == "diff" else 1)
    for name in {"xml"}.union(*FORMATS.values()):
        result = run(command, *targets, "--format", name.upper())
        assert result.returncode == 2
        if name in FORMATS[command]:
            assert "there is no process" in result.stderr
        else:
            assert names(result.stderr.partition("use --format")[2]) == FORMATS[command]
