"""Builds C programs on the executor, with the descriptions of their frames."""

import functools
import hashlib
import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

from awaitscope_cli import BUILT
from toolchains import BUILT_SUBJECTS, REPOSITORY, SUBJECTS, require_file, require_program

HAND_LOWERED = SUBJECTS / "hand_lowered"
INCLUDES = [REPOSITORY / "runtime-hooks/include", REPOSITORY / "runtime-hooks/executor/include"]
ARCHIVES = [
    BUILT / "runtime-hooks/executor/libawaitscope-executor.a",
    BUILT / "runtime-hooks/libawaitscope-hooks.a",
]

# The layout of by_hand.h.
FRAME_SIZE, CALL_OFFSET, OPERATION_OFFSET = 368, 32, 200
LOCALS = [
    {"name": "argument", "type": "long", "offset": 8},
    {"name": "counter", "type": "long", "offset": 24},
]
TYPES = [
    {
        "name": "call",
        "kind": "keyed",
        "size": 24,
        "fields": [
            {"name": "type", "type": "void *", "offset": 0, "role": "key"},
            {"name": "frame", "type": "void *", "offset": 8, "role": "frame"},
        ],
    },
    {
        "name": "branch",
        "kind": "struct",
        "size": 48,
        "fields": [{"name": "call", "type": "call", "offset": 0, "role": "awaits"}],
    },
    {
        "name": "branches",
        "kind": "slice",
        "size": 16,
        "fields": [
            {"name": "items", "type": "branch *", "offset": 0, "role": "items"},
            {"name": "count", "type": "size_t", "offset": 8, "role": "count"},
        ],
    },
]
LINKS = {
    "AWAIT_CALL": ("call", CALL_OFFSET),
    "AWAIT_EMBEDDED": ("{}_frame", FRAME_SIZE),
    "TIMEOUT": ("branch", OPERATION_OFFSET),
    "SELECT": ("branches", OPERATION_OFFSET),
    "ALL": ("branches", OPERATION_OFFSET),
}
AWAITS = "SUSPEND_WHILE|AWAIT|YIELD|SLEEP|ACQUIRE|WAIT|JOIN|SEND|RECEIVE|IO|" + "|".join(LINKS)


def _await_state(line: int, macro: str, operand: str) -> dict[str, Any]:
    state: dict[str, Any] = {"value": line, "kind": "await", "line": line}
    if macro in LINKS:
        link, offset = LINKS[macro]
        field = {"name": "child", "type": link.format(operand), "offset": offset}
        state["fields"] = [{**field, "role": "awaits", "artificial": True}]
    return state


def _describe(source: Path) -> str:
    """The description of a source that is written with the macros of by_hand.h."""
    coroutines: list[dict[str, Any]] = []
    for line, text in enumerate(source.read_text().splitlines(), start=1):
        if found := re.match(r"(?:NESTING_)?COROUTINE\((\w+)(?:, (\d+))?\)", text):
            coroutines.append(
                {
                    "name": found[1],
                    "line": line,
                    "size": FRAME_SIZE * int(found[2] or 1),
                    "resume": found[1],
                    "keys": [f"{found[1]}_type"],
                    "state": {"offset": 0, "size": 4},
                    "fields": LOCALS,
                    "states": [{"value": 0, "kind": "start"}, {"value": 1, "kind": "done"}],
                }
            )
        elif found := re.match(rf"\s+({AWAITS})\((\w*)", text):
            coroutines[-1]["states"].append(_await_state(line, found[1], found[2]))
    return json.dumps({"version": 1, "file": str(source), "types": TYPES, "coroutines": coroutines})


def compile_with_executor(compiler: str, *arguments: str | Path) -> None:
    command = [require_program(compiler), "-O2", "-g", "-pthread"]
    command += [f"-I{include}" for include in INCLUDES]
    subprocess.run([*command, *arguments, *ARCHIVES], check=True)


@functools.cache
def build(source: str | Path, compiler: str = "gcc", *flags: str) -> Path:
    """Builds a file of tests/subjects/hand_lowered, or an absolute path."""
    path = HAND_LOWERED / source
    # Each worker of pytest has its own, so that none replaces a program that another runs.
    variant = repr((BUILT, compiler, flags, os.environ.get("PYTEST_XDIST_WORKER")))
    folder = BUILT_SUBJECTS / f"{path.stem}-{hashlib.sha256(variant.encode()).hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    description = path.with_suffix(".frames.yaml")
    if not description.exists():
        description = folder / "frames.json"
        description.write_text(_describe(path))
    frames, program = folder / "frames.o", folder / path.stem
    dwarfgen = require_file(BUILT / "awaitscope-dwarfgen")
    subprocess.run([dwarfgen, description, "-o", frames], check=True)
    compile_with_executor(compiler, *flags, path, frames, "-o", program)
    return program
