"""The shipped profiles, and one for each rule with the core that those describe."""

import os
import shutil
import tempfile
from pathlib import Path

from models import EXAMPLES, PROFILED, build
from subject_process import Subject
from test_runtime_profiles import FRAME, ROOTS
from toolchains import REPOSITORY

LINKS = [
    "awaits: [child, {list: other, next: next}], owns: next",
    "parent: parent, holds: {mutex: tree}, wait: [{mutex: child, holder: parent}, {task_id: 11}]",
    "key: number, coroutines: [{key: 40, at: other, states: [{value: 37, kind: yield, line: 1}]}]",
]
TASKS = [
    "id: number, running_if: this == tree, wait: {timer: number, unit: s, now: wild_count}",
    "calls: {array: stack, order: outermost-first}, name: (char *)this",
    "packed: {base: stack, length: 16, align: 8}",
    "start: (node *)this",
]
TYPES = "[{name: node, size: 16, fields: [{name: link, type: node *, offset: 8}]}]"


def write_seeds(folder: Path) -> None:
    for file in [*EXAMPLES.glob("*/*.yaml"), *REPOSITORY.glob("engine/profiles/*.yaml")]:
        shutil.copy(file, folder)
    for number, root in enumerate(ROOTS):
        (folder / str(number)).write_text(
            f"version: 1\nroots: [{{{root}}}]\ntask: {{{TASKS[number % len(TASKS)]}}}\n"
            f"frames: [{{{FRAME}, {LINKS[number % len(LINKS)]}}}]\ntypes: {TYPES}\n"
        )
    directory = Path(tempfile.mkdtemp(dir=folder.parent))
    with Subject(build(PROFILED / "machines.c"), directory=directory) as subject:
        (directory / "kept").hardlink_to(subject.wait_until_ready().kernel_core())
    os.environ["FUZZ_CORE"] = str(directory / "kept")
