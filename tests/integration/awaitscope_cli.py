"""Runs the program under test, which the environment variable AWAITSCOPE may name."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from subject_process import PATIENCE_SECONDS
from toolchains import REPOSITORY

AWAITSCOPE = Path(os.environ.get("AWAITSCOPE", REPOSITORY / "build/default/awaitscope")).absolute()
# Subjects link the libraries as users get them, also when the program under test is sanitized.
BUILT = AWAITSCOPE.parent
BUILT = BUILT.with_name("default") if BUILT.name == "sanitize" else BUILT


def run(
    *arguments: object, program: Path = AWAITSCOPE, **options: Any
) -> subprocess.CompletedProcess[str]:
    command = [str(program), *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False, **options
    )


def text(*arguments: object) -> str:
    """The output of a command that must succeed."""
    result = run(*arguments)
    assert result.returncode == 0, f"{result.args} ended with {result.returncode}: {result.stderr}"
    return result.stdout


def dump(target: object, *options: object) -> Any:
    return json.loads(text("dump", target, "--format", "json", *options))


def tree(target: object, *options: object) -> Any:
    return json.loads(text("tree", target, "--format", "json", *options))


def why(target: object, *options: object) -> Any:
    """The findings, which the exit status must bear out."""
    result = run("why", target, "--format", "json", *options)
    assert result.returncode in (0, 1), result.stderr
    findings = json.loads(result.stdout)["findings"]
    assert result.returncode == bool(findings)
    return findings
