"""Scores awaitscope's await lines on generated programs: `line_accuracy.py 1 20 [--only gcc12]`.

A state of a function counts once, however many tasks are in it. An awaiter is wrong if its class
is, or if a yield is taken for an await or the reverse.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from aarch64_programs import CROSS_BUILDS, SYSROOT, EmulatedSubject
from awaitscope_cli import dump
from program_generator import awaiters_on, generate
from subject_process import Subject
from toolchains import BUILT_SUBJECTS, GCC_12, MATRIX, Build, Unavailable

TRUTH_BUILD = Build(GCC_12, "O0")


class Site(NamedTuple):
    seed: int
    function: str
    state: int | None
    expected: int
    got: int | None
    program: Path

    def __str__(self):
        where = f"seed {self.seed} {self.function} state {self.state}"
        return f"{where}: expected line {self.expected}, got {self.got} in {self.program}"


@dataclass
class Score:
    sites: set = field(default_factory=set)
    wrong_stacks: list = field(default_factory=list)
    wrong_awaiters: set = field(default_factory=set)

    @property
    def right(self):
        return [site for site in self.sites if site.got == site.expected]

    @property
    def unknown(self):
        return [site for site in self.sites if site.got is None]

    @property
    def wrong(self):
        return [site for site in self.sites if site.got not in (None, site.expected)]

    @property
    def known_share(self):
        return 1 - len(self.unknown) / len(self.sites)


def write_source(seed):
    source = BUILT_SUBJECTS / "generated" / f"seed{seed}.cpp"
    source.parent.mkdir(parents=True, exist_ok=True)
    text = generate(seed)
    # Another worker's program must not become older than its source.
    if not source.exists() or source.read_text() != text:
        # Another worker may be compiling this file, so it is replaced in one step.
        draft = source.with_suffix(f".{os.getpid()}")
        draft.write_text(text)
        draft.replace(source)
    return source


def runs_of(subject):
    return [json.loads(run) for run in subject.facts["run"]]


def true_stacks(source, subject):
    """The stack of (function, line) pairs under each of the subject's root frames, by address."""
    with Subject(TRUTH_BUILD.compile(source, "-DTRUTH"), directory=subject.directory) as witness:
        truths = runs_of(witness.wait_until_ready())
    stacks = {}
    for run, truth in zip(runs_of(subject), truths, strict=True):
        assert run["dice"] == truth["dice"], "the two builds followed different schedules"
        pairs = zip(run["roots"], truth["stacks"], strict=True)
        stacks |= {root: stack for root, stack in pairs if stack}
    return stacks


def older_than_its_source(program, directory):
    """A copy of a program, for which awaitscope has the binary alone to go by."""
    copy = Path(shutil.copy(program, directory))
    os.utime(copy, (0, 0))
    return copy


def score_seed(score, seed, build, capture, with_source=True):
    source = write_source(seed)
    program = build.compile(source)
    is_emulated = build in CROSS_BUILDS
    with (
        tempfile.TemporaryDirectory() as directory,
        (EmulatedSubject if is_emulated else Subject)(
            program if with_source else older_than_its_source(program, directory),
            directory=Path(directory),
        ) as subject,
    ):
        truth = true_stacks(source, subject.wait_until_ready())
        target = (subject.kernel_core(), *SYSROOT) if is_emulated else (capture(subject),)
        tasks = dump(*target, "--all")["tasks"]

    lines = source.read_text().splitlines()
    listed = {task["id"]: task["branches"] for task in tasks if task["state"] != "finished"}
    for root in truth.keys() | listed.keys():
        branches = [branch["frames"] for branch in listed.get(root, [])]
        got = [[frame["function"] for frame in frames] for frames in branches]
        expected = [[function for function, _ in truth[root]]] if root in truth else []
        if got != expected:
            score.wrong_stacks.append(f"seed {seed}: expected {expected}, got {got} in {program}")
            continue
        for frame, (function, line) in zip(branches[0], truth[root], strict=True):
            score.sites.add(Site(seed, function, frame["state"], line, frame["line"], program))
            if frame["awaits"] and frame["awaits"] not in awaiters_on(lines, line):
                score.wrong_awaiters.add(f"seed {seed} line {line}: {frame['awaits']} in {program}")
            if frame["line"] and (frame["kind"] == "yield") != ("co_yield" in lines[line - 1]):
                score.wrong_awaiters.add(f"seed {seed} line {line}: {frame['kind']} in {program}")


def score_build(build, seeds, capture=lambda subject: subject.pid, with_source=True):
    score = Score()
    for seed in seeds:
        score_seed(score, seed, build, capture, with_source)
    return score


def print_score(build, score):
    print(
        f"{build!s:16} right {len(score.right):5}  wrong {len(score.wrong):4}  "
        f"unknown {len(score.unknown):4}  wrong stacks {len(score.wrong_stacks):4}  "
        f"wrong awaiters {len(score.wrong_awaiters):4}"
    )
    for label, sites in (("wrong", score.wrong), ("unknown", score.unknown)):
        for site in sorted(sites, key=lambda site: (site.seed, site.expected)):
            print(f"  {label}: {site}")
    for complaint in sorted(set(score.wrong_stacks))[:10]:
        print(f"  wrong stack: {complaint}")
    for complaint in sorted(score.wrong_awaiters):
        print(f"  wrong awaiter: {complaint}")
    sys.stdout.flush()


def compiles(seed, build):
    """Clang 14 crashes on some of the programs."""
    try:
        build.compile(write_source(seed))
    except subprocess.CalledProcessError:
        print(f"{build!s:16} cannot compile seed {seed}")
        return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first_seed", type=int)
    parser.add_argument("last_seed", type=int)
    parser.add_argument("--only", default="", help="builds whose name contains this, such as O2")
    parser.add_argument("--without-source", action="store_true", help="as on a production machine")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.last_seed + 1)
    for build in [*MATRIX, *CROSS_BUILDS]:
        if arguments.only in str(build):
            try:
                usable = [seed for seed in seeds if compiles(seed, build)]
                score = score_build(build, usable, with_source=not arguments.without_source)
                print_score(build, score)
            except Unavailable as reason:
                print(f"{build!s:16} skipped: {reason}")


if __name__ == "__main__":
    main()
